"""Walking a folder tree, for raw files and for poses alike."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def walk(
    top: Path, may_enter: Callable[[Path], bool], on_error: Callable[[Path, OSError], None]
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of what is no folder in it, in order.

    Links are followed, but not in circles. Hidden names are skipped, such as the `._` twins that macOS leaves.
    """

    def below(folder: Path, real: Path, above: frozenset[Path]) -> Iterator[tuple[Path, list[str]]]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted((e.name, e.is_dir(), e.is_symlink()) for e in listing if not e.name.startswith("."))
        except OSError as error:
            on_error(folder, error)
            return
        yield folder, [name for name, is_folder, _ in entries if not is_folder]
        for name, is_folder, is_link in entries:
            if is_folder and may_enter(child := folder / name):
                target = child.resolve() if is_link else real / name
                if not is_link or not (target in above or real.is_relative_to(target)):
                    yield from below(child, target, above | {real})

    return below(top, top.resolve(), frozenset())
