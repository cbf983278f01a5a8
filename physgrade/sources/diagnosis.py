"""Saying what a source without runs does hold, and what to do with that."""

import shlex
from collections.abc import Iterable
from itertools import islice
from pathlib import Path, PurePosixPath

from physgrade.scoring.formats.jsonl import LFS_POINTER
from physgrade.scoring.names import RESULTS

_MOST_PATHS, _MOST_OPENED = 2000, 20
_VIDEOS = {".mp4", ".mov", ".avi", ".mkv", ".webm", ".gif"}
_POSES = {".npz", ".npy", ".parquet", ".csv", ".h5", ".hdf5"}
_ARCHIVES = {".zip", ".tar", ".tgz", ".gz", ".zst"}
_OUR_OUTPUTS = ("scored.jsonl", "score_summary.json")


def why_no_runs(source: str, paths: Iterable[str]) -> str:
    """`paths` are those of the source's files, from its root. Only the first ones are looked at."""
    files = [PurePosixPath(path) for path in islice(paths, _MOST_PATHS)]
    return f"{source} has no runs: no folder in it holds a scorer's {RESULTS}.\n{_advice(source, files)}"


def _advice(source: str, files: list[PurePosixPath]) -> str:
    def of_kind(suffixes: set[str]) -> list[PurePosixPath]:
        return [file for file in files if file.suffix.lower() in suffixes]

    videos, poses, archives, lines = map(of_kind, (_VIDEOS, _POSES, _ARCHIVES, {".jsonl"}))
    if any(file.name in _OUR_OUTPUTS for file in files):
        return f"It holds scores already. To read them, run: physgrade status --out {shlex.quote(source)}"
    some = [file for kind in (videos, poses, archives, lines) for file in kind[:_MOST_OPENED]]
    if pointer := next((file for file in some if _is_lfs_pointer(Path(source, file))), None):
        return (
            f"It holds Git LFS pointers in place of files, such as {pointer}. Run `git lfs pull` in it, and try again."
        )
    folder, advice = shlex.quote(source) if Path(source).is_dir() else "FOLDER", []
    if videos:
        advice.append(
            f"It holds videos, such as {videos[0]}. A pose reader has to measure them first, on a GPU "
            "(docs/from-videos.md has each step):\n"
            f"    kinescore score --model READER.pt --threshold READER.json --videos {folder} --out RUN\n"
            "    physgrade score RUN\n"
            "If that was done, the runs are kept apart from the videos: name the folder, dataset or bucket with them."
        )
    if poses:
        advice.append(
            f"It holds what may be poses, such as {poses[0]}. Measure them first:\n"
            f"    physgrade measure {folder} --robot ROBOT.urdf --out raw\n"
            "    physgrade score raw"
        )
    elif lines:
        advice.append(f"It holds {lines[0]}. If those are a scorer's records, name the file {RESULTS}.")
    if archives:
        advice.append(f"It holds archives, such as {archives[0]}. If the runs are in them, unpack them first.")
    if advice:
        return "\n".join(advice)
    if files:
        return f"It holds only other files, such as {files[0]}. Name the folder, dataset or bucket that has the runs."
    return "It holds no files at all. Check the name, and that its disk is mounted or its upload has finished."


def _is_lfs_pointer(path: Path) -> bool:
    """The Hub never gives a pointer, and its paths are no files here."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(LFS_POINTER)) == LFS_POINTER
    except OSError:
        pass
    return False
