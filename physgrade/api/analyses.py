"""Questions put to an output folder. They write nothing, and need no Prefect."""

from collections.abc import Sequence
from pathlib import Path

from physgrade.analysis.calibrate.folder import calibrate_stored
from physgrade.analysis.calibrate.report import Calibration
from physgrade.analysis.compare.comparison import Comparison
from physgrade.analysis.compare.folder import compare_stored
from physgrade.analysis.diff.changes import Diff
from physgrade.analysis.diff.folder import diff_stored
from physgrade.analysis.whatif.effects import WhatIf
from physgrade.analysis.whatif.folder import whatif_stored
from physgrade.api.arguments import AnyPath, as_globs
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.store.output import OutputFolder
from physgrade.store.settings import load_thresholds


def compare(out: AnyPath = "scores", *, baseline: str = BASELINE_METHOD, cells: str | Sequence[str] = ()) -> Comparison:
    """Holds each method against the baseline on the same episodes, as `physgrade compare` does.

    Args:
        out: The output folder.
        baseline: The method that the others are held against.
        cells: Only the cells that match one of these globs.

    Example:
        >>> comparison = physgrade.compare("scores")
        >>> [(entry.name, entry.conclusion) for entry in comparison.groups[0].entries]
        >>> comparison.found_worse, comparison.unchecked  # what --fail-on-worse asks
        >>> comparison.plot("figure.pdf")
    """
    return compare_stored(OutputFolder(Path(out)), baseline, as_globs(cells))


def diff(out: AnyPath = "scores", *, old: int | None = None, new: int | None = None) -> Diff:
    """Says which clips moved between two runs, and why, as `physgrade diff` does.

    Args:
        out: The output folder.
        old: The earlier run's number. Left out, it is the run before `new`.
        new: The later run's number. With neither, they are the last two runs that differ.

    Example:
        >>> physgrade.diff("scores").n_moved
    """
    return diff_stored(OutputFolder(Path(out)), old, new)


def whatif(out: AnyPath = "scores", *, thresholds: AnyPath, baseline: str = BASELINE_METHOD) -> WhatIf:
    """Shows what other thresholds would do to the stored scores, as `physgrade whatif` does.

    Args:
        out: The output folder.
        thresholds: The thresholds file to try.
        baseline: The method against which conclusions are checked.

    Example:
        >>> [cell.cell for cell in physgrade.whatif("scores", thresholds="stricter.toml").cells]
    """
    return whatif_stored(OutputFolder(Path(out)), load_thresholds(Path(thresholds).expanduser()), baseline)


def calibrate(out: AnyPath = "scores", *, labels: AnyPath | None = None) -> Calibration:
    """Proposes thresholds from real footage, or from people's ratings, as `physgrade calibrate` does.

    Args:
        out: The output folder.
        labels: A CSV file of ratings, with the columns video and rating, and for segments start_frame and end_frame.

    Example:
        >>> found = physgrade.calibrate("scores")
        >>> Path("calibrated.toml").write_text(found.thresholds, "utf-8")
        >>> [(group.name, group.before.real_severe, group.after.real_severe) for group in found.groups]
    """
    return calibrate_stored(OutputFolder(Path(out)), None if labels is None else Path(labels).expanduser())
