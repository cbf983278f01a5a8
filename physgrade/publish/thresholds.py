"""A target has one set of thresholds, and only a folder that has had them may change them."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping

from physgrade.errors import SetupError
from physgrade.publish.published import Published
from physgrade.scoring.thresholds import Sections, Thresholds, toml_value
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.files import write_atomically
from physgrade.store.output import thresholds_path
from physgrade.store.publications import Publication
from physgrade.store.records import Signature
from physgrade.store.settings import load_thresholds
from physgrade.wording import counted

_MOST_KEYS = 3


def require_no_other_thresholds(
    published: Published,
    known: Publication,
    before: Mapping[str, Signature],
    ours: ThresholdsFile,
    new_cells: Collection[str] = (),
) -> None:
    """Refuses unless our thresholds are the published ones, or were changed from them in this folder.

    `before` has the scores that the folder held when the run began.
    """
    if (theirs := _in_force(published)) is None or theirs.hash in known.own_thresholds:
        return
    # Format 1 did not keep the thresholds file, so there only the cells with current scores say what it was.
    cells = {*published.signatures, *new_cells} if published.provenance.thresholds else _witnesses(published)
    changed = [cell for cell in _differing(theirs, ours, cells) if not _was_ours(cell, published, known.held, before)]
    if not changed or _is_new_tuning(theirs, ours, changed, published):
        return
    copy = published.out.store / "published-thresholds" / f"{theirs.hash}.toml"
    with published.out.writing():
        write_atomically(copy, values_text(theirs).encode())
    raise SetupError(
        f"{published.repo.name} was scored with other thresholds than this run's, in {counted(len(changed), 'cell')}: "
        f"{_difference(theirs.for_cell(changed[0]), ours.for_cell(changed[0]))}.\n"
        f"To take the published thresholds, copy this file over yours, or add: --thresholds {shlex.quote(str(copy))}\n"
        "To publish yours in their place, add --replace."
    )


def text_to_publish(published: Published, known: Publication, ours: ThresholdsFile, cells: Collection[str]) -> str:
    """Someone else's file stays if it means the same for every cell, or two folders would take turns to commit."""
    if published.provenance.thresholds and (theirs := _in_force(published)):
        is_ours = theirs.hash in known.own_thresholds
        if not is_ours and not _differing(theirs, ours, {*published.signatures, *cells}):
            return theirs.text
    return values_text(ours)


def values_text(thresholds: ThresholdsFile) -> str:
    """A file with the same values and overrides. The comments are left out, since they may be private."""
    lines = [thresholds.base.to_toml()]
    for glob, sections in thresholds.overrides.items():
        lines.append(f"[cells.{toml_value(glob)}]")
        lines += [f"{name} = {toml_value(section)}" for name, section in sections.items()]
    return "\n".join([*lines, ""])


def _in_force(published: Published) -> ThresholdsFile | None:
    """None if the target has no scores. Without provenance, the file is pieced together from each cell's values."""
    if not published.signatures:
        return None
    if text := published.provenance.thresholds:
        return ThresholdsFile.parse(text, f"the thresholds of {published.repo.name}")
    hashes = {cell: published.signatures[cell].thresholds for cell in _witnesses(published)}
    values = {found: _published_values(published, found) for found in set(hashes.values())}
    [(commonest, _)] = Counter(hashes.values()).most_common(1)
    base = values[commonest]
    overrides = {cell: _changes(base, values[found]) for cell, found in hashes.items() if found != commonest}
    return ThresholdsFile("", base, overrides)


def _changes(old: Thresholds, new: Thresholds) -> Sections:
    changes = {
        name: {key: value for key, value in section.items() if value != old.sections[name][key]}
        for name, section in new.sections.items()
    }
    return {name: section for name, section in changes.items() if section}


def _witnesses(published: Published) -> list[str]:
    current = [cell for cell in published.signatures if published.cells[cell].state == "current"]
    return current or list(published.signatures)


def _published_values(published: Published, wanted: str) -> Thresholds:
    path = thresholds_path(wanted)
    values = ThresholdsFile.parse(published.content(path).decode(errors="replace"), f"{published.repo.name}/{path}")
    if values.base.hash != wanted:
        raise SetupError(
            f"{published.repo.name} has lost {path}, which says how its scores were made. "
            "Restore it from the dataset's history, or add --replace to publish your thresholds."
        )
    return values.base


def _differing(theirs: ThresholdsFile, ours: ThresholdsFile, cells: Collection[str]) -> list[str]:
    return sorted(cell for cell in cells if theirs.for_cell(cell).hash != ours.for_cell(cell).hash)


def _was_ours(cell: str, published: Published, *our_scores: Mapping[str, Signature]) -> bool:
    entry = published.cells.get(cell)
    return bool(entry and entry.state == "current" and entry.signature in (ours.get(cell) for ours in our_scores))


def _is_new_tuning(theirs: ThresholdsFile, ours: ThresholdsFile, cells: list[str], published: Published) -> bool:
    """Whether the target has never had our values, and its own are the defaults or were once used in this folder."""
    defaults = {load_thresholds(None).hash}
    old, new = ({file.for_cell(cell).hash for cell in cells} for file in (theirs, ours))
    has_had_theirs = all((published.out.root / thresholds_path(found)).exists() for found in old - defaults)
    return has_had_theirs and not new & defaults and not published.blobs(map(thresholds_path, new))


def _difference(theirs: Thresholds, ours: Thresholds) -> str:
    keys = [
        f"{name}.{key} is {toml_value(value)} there and {toml_value(ours.sections[name][key])} here"
        for name, section in _changes(ours, theirs).items()
        for key, value in section.items()
    ]
    more = f"; and {len(keys) - _MOST_KEYS} more" if len(keys) > _MOST_KEYS else ""
    return "; ".join(keys[:_MOST_KEYS]) + more
