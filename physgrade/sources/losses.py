"""Refusing to replace a cell's scores with ones from much less input, which a half-finished copy would cause."""

from dataclasses import dataclass
from typing import Any, Self

from physgrade.sources.agreement import is_over_a_tenth
from physgrade.sources.cells import CellInputs
from physgrade.sources.holdings import Counts
from physgrade.sources.layout import GIVEN_GT
from physgrade.store.output import OutputFolder
from physgrade.store.records import StoredScores
from physgrade.store.table_cache import TableCache


@dataclass(frozen=True)
class _LastInputs:
    generated: Counts
    real: Counts | None
    had_own_ground_truth: bool

    @classmethod
    def from_tables(cls, inputs: CellInputs, scores: StoredScores, out: OutputFolder) -> Self | None:
        cache = TableCache(out.tables)
        generated, real = cache.load(scores.table), cache.load(scores.gt_table) if scores.gt_table else None
        if generated is None or (scores.gt_table and real is None):
            return None
        return cls(Counts.of(generated), Counts.of(real) if real else None, bool(real and real.cell == inputs.cell))

    @classmethod
    def from_summary(cls, cell: str, out: OutputFolder) -> Self | None:
        """For a folder that has lost its cache. A summary says only whether any clip had traces."""

        def counts(rollup: dict[str, Any]) -> Counts:
            n_with_jerk = sum(rollup["severity_histogram_by_metric"]["jerk"].values())
            n_traced = int(rollup["pct_with_violation"] is not None)
            return Counts(n_measured=int(rollup["n_clips"]), n_traced=n_traced, n_with_jerk=n_with_jerk)

        try:
            summary = out.summary(cell) or {}
            real = summary["gt_control"]
            return cls(counts(summary), counts(real) if real else None, summary["band_source"] == cell)
        except (KeyError, TypeError, ValueError):
            return None


def loss_in(inputs: CellInputs, scores: StoredScores | None, out: OutputFolder) -> str | None:
    """The error of a cell that has lost too much since the scores in the output folder were made."""
    if scores and (scores.table, scores.gt_table) == (inputs.table, inputs.gt_table):
        return None
    last = (scores and _LastInputs.from_tables(inputs, scores, out)) or _LastInputs.from_summary(inputs.cell, out)
    if last and (lost := _what_is_lost(last, inputs)):
        return (
            f"it has lost {lost} since it was last scored. Restore the files; "
            "or, if the change is intended, accept it with `physgrade score --replace`."
        )
    return None


def _what_is_lost(last: _LastInputs, inputs: CellInputs) -> str | None:
    sides = [("clips", last.generated, inputs.generated.counts)]
    if last.real:
        if not inputs.real:
            return "its ground truth"
        if last.had_own_ground_truth and inputs.real.cell != inputs.cell and inputs.real.run != GIVEN_GT:
            return f"its own ground truth, and would borrow that of {inputs.real.cell},"
        sides.append(("real clips", last.real, inputs.real.counts))
    for name, old, new in sides:
        if is_over_a_tenth(lost := old.n_measured - new.n_measured, old.n_measured):
            return f"{lost} of its {old.n_measured} {name}"
        if is_over_a_tenth(lost := old.n_traced - new.n_traced, old.n_traced):
            return f"the traces of {lost} of its {old.n_traced} {name}" if new.n_traced else f"the traces of its {name}"
    # Real jerk sets the band, so without it every clip would lose that axis, and look cleaner.
    if last.real and inputs.real:
        had = last.real.n_with_jerk
        if is_over_a_tenth(lost := had - inputs.real.counts.n_with_jerk, had):
            return f"the jerk of {lost} of its {had} real clips"
    return None
