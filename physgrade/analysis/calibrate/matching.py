"""Finding the clip that a row of the labels file means."""

from collections import defaultdict


def clips_named(names: set[str], videos: list[str]) -> dict[str, list[int]]:
    """For each name, the places in `videos` that it fits.

    A name is a video's path, an end of it, or a longer path that ends in it. Letter case counts only to break a tie.
    """
    folded = [video.casefold() for video in videos]
    wanted = {name.casefold().lstrip("/") for name in names}
    by_path, by_end = defaultdict(list), defaultdict(list)
    depths = {name.count("/") + 1 for name in wanted}
    for place, video in enumerate(folded):
        by_path[video].append(place)
        parts = video.split("/")
        for depth in depths:
            if depth < len(parts) and (end := "/".join(parts[-depth:])) in wanted:
                by_end[end].append(place)

    found = {}
    for name in names:
        parts = name.casefold().lstrip("/").split("/")
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        places = (
            by_path.get(whole := "/".join(parts)) or by_end.get(whole) or next(filter(None, map(by_path.get, ends)), [])
        )
        if len(places) > 1:
            places = [p for p in places if videos[p].endswith(name) or name.endswith(videos[p])] or places
        found[name] = places
    return found
