"""Reading an output folder for compare, diff and whatif. Nothing here writes, waits for a run or loads Prefect."""

from tasks.analysis.compare import compare_stored
from tasks.analysis.diff import diff_stored

__all__ = ["compare_stored", "diff_stored"]
