"""What a target needs besides the scores: a dataset card, and a rule that uploads large files ahead of the commit."""

from pathlib import Path

from pathspec import GitIgnoreSpec

from physgrade.publish.published import ATTRIBUTES, CARD, Published
from physgrade.store.output import CATALOG_FOLDER, CELLS, REAL_CLIPS, scored_path, summary_path

LFS_RULE = "scored.jsonl filter=lfs diff=lfs merge=lfs -text"
# Files without such a rule travel inside the commit's request, which has a minute to arrive.
LARGE_PUSH_BYTES = 10 * 2**20


def card_for(published: Published, source_name: str) -> dict[str, bytes]:
    """Empty if the target has an up-to-date card, or is also someone else's dataset."""
    if published.blobs([CARD]):
        return _card_with_real_clips(published)
    if not _holds_only_our_files(published):
        return {}
    return {CARD: Path(__file__).with_name("card.md").read_text("utf-8").replace("{source}", source_name).encode()}


def lfs_rule_for(published: Published, files: dict[str, Path]) -> dict[str, bytes]:
    """The new .gitattributes if those files are too large to be sent under the present one; else empty."""
    scores = {path: file.stat().st_size for path, file in files.items() if path.endswith(scored_path(""))}
    if sum(scores.values()) <= LARGE_PUSH_BYTES:
        return {}
    rules = [line.split() for line in published.content(ATTRIBUTES).decode(errors="replace").splitlines()]
    marked = set(GitIgnoreSpec.from_lines(rule[0] for rule in rules if "filter=lfs" in rule[1:]).match_files(scores))
    inline_bytes = sum(size for path, size in scores.items() if path not in marked)
    return with_lfs_rule(published) if inline_bytes > LARGE_PUSH_BYTES else {}


def with_lfs_rule(published: Published) -> dict[str, bytes]:
    lines = published.content(ATTRIBUTES).splitlines()
    return {} if LFS_RULE.encode() in lines else {ATTRIBUTES: b"\n".join([*lines, LFS_RULE.encode(), b""])}


def _card_with_real_clips(published: Published) -> dict[str, bytes]:
    """The push that brings that table to a target of format 1 lists it in the card, whose other lines stay."""
    if published.blobs([f"{CATALOG_FOLDER}/{REAL_CLIPS}"]):
        return {}
    card, listed = published.content(CARD), _config("cells", CELLS)
    if listed not in card or REAL_CLIPS.encode() in card:
        return {}
    return {CARD: card.replace(listed, listed + _config("real_clips", REAL_CLIPS), 1)}


def _config(name: str, file: str) -> bytes:
    return f"  - config_name: {name}\n    data_files: {CATALOG_FOLDER}/{file}\n".encode()


def _holds_only_our_files(published: Published) -> bool:
    """The listing is read a page at a time, and only as far as the first file of someone else."""
    ours = {ATTRIBUTES, *(path for cell in published.signatures for path in (scored_path(cell), summary_path(cell)))}
    return all(
        entry["type"] != "file" or entry["path"] in ours or entry["path"].startswith(f"{CATALOG_FOLDER}/")
        for entry in published.repo.entries("", published.commit, recursive=True)
    )
