"""Where the root of a folder's tree or sweep is, so that a part of one names its runs as the whole does."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from physgrade.errors import InputError
from physgrade.scoring.formats.clip import cell_named_by, path_in
from physgrade.scoring.formats.jsonl import read_records
from physgrade.scoring.names import BASELINE_METHOD, GENERATED, REAL, RESULTS, dataset_path, parts_of


@dataclass(frozen=True)
class TreeRoot:
    top: Path  # the source, or the nearest folder above it that shows the sides of its runs
    above: tuple[str, ...] = ()  # the folders from the root down to `top`: none for a whole tree, `svg1` for that part

    @classmethod
    def of(cls, source: Path, runs: list[Path]) -> Self:
        top = source
        if source.name in (GENERATED, REAL) and any(source in (run, run.parent) for run in runs):
            top = source.parent
        elif runs == [source]:
            is_named_by_two = source.parent.name in (GENERATED, REAL) or source.name == "diffusion"
            return cls(source.parent.parent if is_named_by_two else source.parent)
        return cls(top, _path_above(top, [run.parent for run in runs if run.name == GENERATED]))

    def name_of(self, run: Path) -> str:
        return "/".join([*self.above, *(name.lstrip(".") for name in run.parts[len(self.top.parts) :])])

    def folder_of(self, name: str) -> Path | None:
        """Only a part that still stands in its tree can reach the rest of it."""
        names, depth = tuple(name.split("/")), len(self.above)
        if names[:depth] == self.above:
            return self.top.joinpath(*names[depth:])
        return self.top.parents[depth - 1] / name if self.top.parts[-depth:] == self.above else None


def _path_above(top: Path, cell_folders: list[Path]) -> tuple[str, ...]:
    below = [folder.parts[len(top.parts) :] for folder in cell_folders]
    if any(parts_of("/".join(parts))["split"] for parts in below):
        return ()
    on_disk = _path_above_on_disk(top, cell_folders)
    if on_disk and (top.parents[len(on_disk) - 1] / BASELINE_METHOD).is_dir():  # it stands in a tree
        return on_disk
    for folder, parts in zip(cell_folders, below, strict=True):
        named = tuple(filter(None, (_cell_named_in(folder / GENERATED) or "").split("/")))
        if len(named) > len(parts) and named[len(named) - len(parts) :] == parts:
            return named[: len(named) - len(parts)]
    # The records may be the very thing that is broken, and a cell should not change its name for that.
    return on_disk or ((top.name.lstrip("."),) if () in below else ())


def _path_above_on_disk(top: Path, cell_folders: list[Path]) -> tuple[str, ...]:
    for folder in cell_folders:
        if parts_of(folder.as_posix())["split"]:
            return tuple(dataset_path(folder.as_posix()).split("/"))[: len(top.parts) - len(folder.parts) or None]
    return ()


def _cell_named_in(folder: Path) -> str | None:
    """The cell in the path of the folder's first record."""
    if not (folder / RESULTS).is_file():
        return None
    with suppress(OSError, InputError), (folder / RESULTS).open("rb") as file:
        for _, record in read_records(file, RESULTS):
            return cell_named_by(record, path_in(record))
    return None
