"""The thresholds that change what a table holds. They are applied late, so that a stored table suits any of them."""

from dataclasses import replace

import numpy as np

from physgrade.scoring.formats.kiva import with_cuts_applied
from physgrade.scoring.table import ClipTable
from physgrade.scoring.thresholds import Thresholds


def prepared(table: ClipTable, thresholds: Thresholds) -> ClipTable:
    """Takes a table as it was read. One that was prepared already would be spoilt."""
    if rate := thresholds.sections["records"]["fps"]:
        table = replace(table, fps=np.where(np.isnan(table.fps), rate / table.strides, table.fps))
    return with_cuts_applied(table, thresholds)
