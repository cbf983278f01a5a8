"""Each method against the baseline, as an interval plot."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fastapi import APIRouter, HTTPException, Response

from physgrade.analysis.compare.comparison import EXPLANATION, Comparison, Row, Tally
from physgrade.analysis.compare.folder import compare_stored
from physgrade.errors import SetupError
from physgrade.monitor.paging import page_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite, version_of
from physgrade.scoring.axes import AXIS_NAMES
from physgrade.scoring.names import BASELINE_METHOD, parts_of
from physgrade.store.output import OutputFolder

LEFT_OUT_A_PAGE = 50

router = APIRouter()


@dataclass(frozen=True)
class IntervalPlot:
    """One scale for all the rows on the page. It always holds zero."""

    rows: list[Row]
    axis: str | None  # None for the severity

    def tally(self, row: Row) -> Tally:
        return row.axes[self.axis] if self.axis else row.overall

    @cached_property
    def ticks(self) -> list[float]:
        estimates = [net for row in self.rows if (net := self.tally(row).net_worse)]
        low, high = min([-0.01, *(net.low for net in estimates)]), max([0.01, *(net.high for net in estimates)])
        step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if (high - low) / step <= 6)
        return [step * tick for tick in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def position(self, value: float) -> float:
        """In percent of the plot's width."""
        return 100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@router.get("/compare")
def compare(
    site: ThisSite,
    baseline: str = BASELINE_METHOD,
    cells: str = "",
    axis: str | None = None,
    method: str | None = None,
    page: int = 1,
) -> Response:
    if axis and axis not in AXIS_NAMES:
        raise HTTPException(400, f"There is no axis called {axis}. Choose one of: {', '.join(AXIS_NAMES)}.")
    status = site.status()
    methods = sorted({str(parts_of(cell.cell)["method"]) for cell in status.cells}) if status else []
    choices = {"baseline": baseline, "cells": cells, "axis": axis or None, "method": method, "methods": methods}
    try:
        comparison = comparison_of(site.out, baseline, cells.strip(), version_of(status))
    except SetupError as error:
        return render("compare.html", comparison=None, error=str(error), **choices)
    cell_rows = [row for row in comparison.cells if row.method == method]
    shown = comparison.methods + cell_rows
    caveats = dict.fromkeys(caveat for row in shown for caveat in row.caveats)
    return render(
        "compare.html",
        comparison=comparison,
        cell_rows=cell_rows,
        left_out=page_of([clip for row in cell_rows for clip in row.left_out], page, LEFT_OUT_A_PAGE),
        plot=IntervalPlot(shown, axis),
        notes={caveat: number for number, caveat in enumerate(caveats, 1)},
        chosen={"baseline": None if baseline == BASELINE_METHOD else baseline, "cells": cells},
        explanation=EXPLANATION,
        **choices,
    )


@lru_cache(8)
def comparison_of(out: OutputFolder, baseline: str, glob: str, _version: str) -> Comparison:
    return compare_stored(out, baseline, [glob] if glob else [])
