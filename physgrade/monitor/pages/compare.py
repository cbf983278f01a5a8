"""Each method against the baseline, with its differences drawn as intervals."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from fastapi import APIRouter, HTTPException, Response

from physgrade.analysis.compare import text
from physgrade.analysis.compare.choice import by_method
from physgrade.analysis.compare.comparison import Comparison, Estimate
from physgrade.analysis.compare.folder import compare_stored
from physgrade.errors import SetupError
from physgrade.monitor.filtering import fitting
from physgrade.monitor.paging import page_of
from physgrade.monitor.rendering import render
from physgrade.monitor.site import ThisSite, version_of
from physgrade.scoring.axes import AXIS_NAMES
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellRecord

LEFT_OUT_A_PAGE = 50
_MOST_STEPS = 4

router = APIRouter()


@dataclass(frozen=True)
class Scale:
    """For the intervals of one column. It always holds zero."""

    ticks: list[float]

    @classmethod
    def of(cls, estimates: Iterable[Estimate | None]) -> Self:
        known = [estimate for estimate in estimates if estimate]
        low, high = min([-0.01, *(one.low for one in known)]), max([0.01, *(one.high for one in known)])
        step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if (high - low) / step <= _MOST_STEPS)
        return cls([step * tick for tick in range(math.floor(low / step), math.ceil(high / step) + 1)])

    def at(self, value: float) -> str:
        """As a share of the column's width, for CSS."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"


@router.get("/compare")
def compare(
    site: ThisSite,
    baseline: str = BASELINE_METHOD,
    cells: str = "",
    detail: bool = False,
    axis: str | None = None,
    method: str | None = None,
    page: int = 1,
) -> Response:
    if axis and axis not in AXIS_NAMES:
        raise HTTPException(400, f"There is no axis called {axis}. Choose one of: {', '.join(AXIS_NAMES)}.")
    status, axis, detail = site.status(), axis or None, bool(detail or axis or method)
    context = {
        "site": site,
        "baseline": baseline,
        "cells": cells,
        "axis": axis,
        "method": method,
        "detail": detail,
        "methods": list(by_method(_present(status.cells if status else []))),
        "chosen": {"baseline": None if baseline == BASELINE_METHOD else baseline, "cells": cells},
        "text": text,
    }
    try:
        comparison = comparison_of(site.out, baseline, cells.strip(), version_of(status), detail)
    except SetupError as error:
        return render("compare.html", comparison=None, error=str(error), **context)
    if not detail or comparison.is_against_real:
        scales = {m: Scale.of(entry.differences.get(m) for entry in comparison.entries) for m in comparison.measures}
        caveats = [group.caveats for group in comparison.groups] + [entry.caveats for entry in comparison.entries]
        return render("compare_groups.html", comparison=comparison, scales=scales, notes=_numbered(caveats), **context)
    cell_rows = [row for row in comparison.cells if row.method == method]
    shown = comparison.methods + cell_rows
    return render(
        "compare_detail.html",
        comparison=comparison,
        cell_rows=cell_rows,
        left_out=page_of([clip for row in cell_rows for clip in row.left_out], page, LEFT_OUT_A_PAGE),
        scale=Scale.of(row.tallies[axis].net_worse for row in shown),
        notes=_numbered(row.caveats for row in shown),
        **context,
    )


def comparison_of(out: OutputFolder, baseline: str, query: str, version: str, with_details: bool) -> Comparison:
    """`query` chooses cells as the overview's filter does. A page waits for the same work if it is under way."""
    with _lock_for(key := (out, baseline, query, version, with_details)):
        return _kept_comparison(*key)


@lru_cache(8)
def _lock_for(_key: object) -> threading.Lock:
    return threading.Lock()


@lru_cache(8)
def _kept_comparison(out: OutputFolder, baseline: str, query: str, _version: str, with_details: bool) -> Comparison:
    names = fitting(_present(history.latest_run(out).cells), query) if query else []
    if query and not names:
        raise SetupError(f"No cell fits {query}. Try a method or a robot, such as bimanual.")
    return compare_stored(out, baseline, names, with_details)


def _present(cells: Iterable[CellRecord]) -> list[str]:
    return [cell.cell for cell in cells if cell.state != "missing"]


def _numbered(caveats: Iterable[list[str]]) -> dict[str, int]:
    distinct = dict.fromkeys(caveat for texts in caveats for caveat in texts)
    return {caveat: number for number, caveat in enumerate(distinct, 1)}
