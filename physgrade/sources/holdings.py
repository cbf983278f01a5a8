"""What reading a run found in it. It is small, and enough to plan with until the run's files change."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from physgrade.scoring.axes import JERK_ROW
from physgrade.scoring.names import GENERATED, Side
from physgrade.scoring.table import ClipTable
from physgrade.sources.layout import place_of
from physgrade.sources.run_summary import Reader
from physgrade.store.files import hash_of


@dataclass(frozen=True)
class Counts:
    n_clips: int = 0  # the rows of the table
    n_measured: int = 0  # of these, the clips with a value or a trace
    n_traced: int = 0
    n_with_jerk: int = 0

    @classmethod
    def of(cls, table: ClipTable) -> Self:
        measured = ~np.isnan(table.values) | np.array([traces.lengths > 0 for traces in table.traces])
        return cls(
            len(table), int(measured.any(axis=0).sum()), table.n_traced, int(np.isfinite(table.values[JERK_ROW]).sum())
        )


@dataclass(frozen=True)
class Part:
    """One side of one cell, as far as one run holds it: a cached table, or else an error."""

    run: str
    cell: str
    side: Side
    is_guess: bool = False  # neither the records nor the folder's path give the whole cell
    error: str | None = None
    key: str = ""  # of the table; it changes whenever the raw files do
    counts: Counts = field(default_factory=Counts)
    reader: Reader = field(default_factory=Reader)
    has_summary: bool = False
    results_key: str | None = None  # to recognise a copy of its results.jsonl
    moved_from: str | None = None  # the key of the table as it was read, before its cell was known

    def moved_to(self, cell: str) -> "Part":
        if cell == self.cell or self.error:
            return replace(self, cell=cell)
        return replace(self, cell=cell, key=hash_of(self.key, cell)[:32], moved_from=self.key)

    def failed(self, error: str) -> "Part":
        return Part(self.run, self.cell, self.side, self.is_guess, error)


@dataclass(frozen=True)
class Holdings:
    run: str
    key: str  # of the run as it was read; "" if reading it again might go better
    parts: tuple[Part, ...] = ()
    error: str | None = None  # of the run as a whole; its parts are then only those that could be made out
    is_foreign: bool = False  # its results.jsonl is some other program's

    @classmethod
    def unread(cls, run: str, error: str) -> Self:
        return cls(run, "", error=error)

    def after(self, earlier: "Holdings | None") -> "Holdings":
        """A run that cannot be read fails what it held before. Otherwise those cells would only seem to be gone."""
        if not self.error or (self.is_foreign and not (earlier and earlier.parts)):
            return self
        parts = [*(earlier.parts if earlier else ()), *self.parts]
        place = place_of(self.run)
        if any(not part.is_guess for part in parts):
            parts = [part for part in parts if not part.is_guess or not part.error]
        elif not parts:
            parts = [Part(self.run, place.cell, place.side or GENERATED, is_guess=not place.is_in_tree)]
        failed = {(part.cell, part.side): part.failed(self.error) for part in parts}
        return replace(self, parts=tuple(failed.values()), is_foreign=False)
