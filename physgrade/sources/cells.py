"""The cells that a source's runs add up to: for each, one table of generated clips and at most one of real footage."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from physgrade.errors import InputError
from physgrade.scoring.names import (
    BASELINE_METHOD,
    GENERATED,
    REAL,
    REAL_WORDS,
    RESULTS,
    SUMMARY,
    is_variant,
    parts_of,
    setup_of,
    under_method,
)
from physgrade.sources.agreement import is_over_a_tenth
from physgrade.sources.holdings import Holdings, Part
from physgrade.sources.layout import GIVEN_GT, place_of
from physgrade.wording import counted

_Claims = dict[str, list[Part]]


@dataclass(frozen=True)
class CellInputs:
    """With an error, the cell fails before it is scored, and the tables are not to be used."""

    cell: str
    generated: Part
    real: Part | None = None
    error: str | None = None

    @property
    def table(self) -> str:
        return self.generated.key

    @property
    def gt_table(self) -> str | None:
        return self.real.key if self.real else None

    @property
    def parts(self) -> list[Part]:
        return [self.generated, self.real] if self.real else [self.generated]


def cells_of(runs: Iterable[Holdings], lenders: frozenset[str] = frozenset()) -> dict[str, CellInputs]:
    """`lenders` names the runs outside the source, of which only the real footage is wanted."""
    parts = _with_cells_from_their_series([part for run in runs for part in run.parts])
    generated = [part for part in parts if part.side == GENERATED and part.run not in lenders]
    footage = _RealFootage(parts, generated)
    claims: _Claims = defaultdict(list)
    for part in generated:
        claims[part.cell].append(part)
    return {cell: _cell(cell, claims, footage.of(cell)) for cell in sorted(claims)}


def _with_cells_from_their_series(parts: list[Part]) -> list[Part]:
    """Where a sweep's run names no cell, its folder gives the method, and the runs beside it give the rest."""
    setups: dict[str | None, set[str]] = defaultdict(set)
    for part in parts:
        if not part.is_guess:
            setups[place_of(part.run).series].add(setup_of(part.cell))

    def completed(part: Part) -> Part:
        place = place_of(part.run)
        if not (part.is_guess and place.series and (found := sorted(setups[place.series]))):
            return part
        method = part.cell.partition("/")[0]
        if len(found) > 1:
            return part.failed(
                part.error
                or f"{part.run}/{RESULTS} names no cell, and the runs with its split and tag name several: "
                f"{method}{found[0]} and {method}{found[1]}. Give the runs of each a tag of their own."
            )
        return replace(part.moved_to(method + found[0]), is_guess=False)

    return list(map(completed, parts))


class _RealFootage:
    """Finds the runs that offer a cell its ground truth."""

    def __init__(self, parts: list[Part], generated: list[Part]) -> None:
        self._given: list[Part] = []
        self._own: _Claims = defaultdict(list)
        self._last_resort: _Claims = defaultdict(list)
        self._generated_in: _Claims = defaultdict(list)  # by run
        self._unplaced: list[Part] = []  # of damaged runs that might hold any cell's footage
        for part in generated:
            self._generated_in[part.run].append(part)
            if part.error and not place_of(part.run).side:  # The damaged file may have held both sides.
                self._last_resort[part.cell] = [replace(part, side=REAL)]
                if part.is_guess:
                    error = f"it has no ground truth, unless that is in a run that cannot be read: {part.error}"
                    self._unplaced.append(replace(part, side=REAL, error=error))
        real = [part for part in parts if part.side == REAL]
        n_real = Counter(part.run for part in real)
        for part in real:
            if part.run == GIVEN_GT:
                self._given.append(part)
            elif n_real[part.run] == 1 and (cell := self._cell_beside(part)):
                self._own[cell].append(part.moved_to(cell) if part.is_guess else part)
                self._last_resort[part.cell] = [part]
            else:
                self._own[part.cell].append(part)

    def _cell_beside(self, real: Part) -> str | None:
        """Footage kept with one cell's clips is that cell's, even if it is a copy of another method's."""
        beside = self._generated_in.get(real.run) or self._generated_in.get(place_of(real.run).twin or "/", [])
        if len(beside) == 1 and (
            real.is_guess or beside[0].is_guess or setup_of(real.cell) == setup_of(beside[0].cell)
        ):
            return beside[0].cell
        return None

    def of(self, cell: str) -> list[Part]:
        if self._given:
            fitting = [part for part in self._given if setup_of(part.cell) == setup_of(cell)] or self._given
            return [part.moved_to(cell) if part.is_guess else part for part in fitting]
        baselines = _baselines_of(cell)
        for lender in (cell, *baselines, *(under_method(cell, method) for method in REAL_WORDS)):
            if found := self._own.get(lender):
                return found
        for lender in baselines:
            if found := self._last_resort.get(lender):
                return found
        return self._unplaced[:1] if parts_of(cell)["split"] else []


def _baselines_of(cell: str) -> list[str]:
    """A cell that is only named after its folders may have its method first, as `mine/arm`, or last, as `arm/mine`."""
    above, slash, _ = cell.rpartition("/")
    beside = [] if parts_of(cell)["split"] else [above + slash + BASELINE_METHOD]
    return [under_method(cell, BASELINE_METHOD), *beside]


def _cell(cell: str, claims: _Claims, real: list[Part]) -> CellInputs:
    generated = claims[cell]
    inputs = CellInputs(cell, generated[0], real[0] if real else None)
    try:
        _require_one_sound_run(generated, "its clips")
        if not is_variant(cell, baseline := under_method(cell, BASELINE_METHOD)):
            for original in claims.get(baseline, []):
                _require_no_copy(inputs.generated, original, "this method's")
        if inputs.real:
            _require_one_sound_run(real, "its ground truth")
            _require_to_belong_together(inputs.generated, inputs.real)
    except InputError as error:
        own_folders = re.compile(rf"(?<!\S){re.escape(cell)}/(?=(?:{GENERATED}|{REAL})/[\w.]+[ ,:])")
        return replace(inputs, error=own_folders.sub("", str(error)))
    return inputs


def _require_one_sound_run(parts: list[Part], what: str) -> None:
    runs = sorted({part.run or "." for part in parts})
    if len(runs) > 1:
        raise InputError(
            f"{len(runs)} runs hold {what}: {' and '.join(runs[:5])}. Keep one, and move the others out of the source."
        )
    if error := next((part.error for part in parts if part.error), None):
        raise InputError(error)
    if len(parts) > 1:
        raise InputError(
            f"{runs[0]}/{RESULTS} offers {what} under both {parts[0].cell} and {parts[1].cell}. Keep one of the two."
        )


def _require_no_copy(part: Part, other: Part, what_belongs: str) -> None:
    """Records that name no cell or side do not show that they are in the wrong folder, but their bytes can."""
    is_copy = part.run != other.run and part.results_key and part.results_key == other.results_key
    if is_copy and part.counts.n_clips > 1:
        raise InputError(f"{part.run}/{RESULTS} is a copy of {other.run}/{RESULTS}. Put {what_belongs} there.")


def _require_to_belong_together(generated: Part, real: Part) -> None:
    if generated.reader.differs_from(real.reader):
        raise InputError(
            f"its clips were measured by the reader {generated.reader}, and its ground truth in {real.run} by "
            f"{real.reader}. Their numbers do not compare: measure both with one reader. If the weights are the same "
            f"and have only moved, state their `checkpoint_sha256` in each {SUMMARY}."
        )
    _require_no_copy(real, generated, "the real footage's")
    for part, other in ((generated, real), (real, generated)):
        ours, theirs = part.counts.n_clips, other.counts.n_clips
        # A run that had to be placed by its folder holds clips of its own choosing, in any number.
        if other.has_summary and not (part.has_summary or part.moved_from) and is_over_a_tenth(theirs - ours, theirs):
            raise InputError(
                f"{part.run}/{RESULTS} seems unfinished: it has {counted(ours, 'clip')} where {other.run} has "
                f"{theirs}, and no {SUMMARY}, which the scorer writes last. "
                f'If it is whole, add one that holds {{"n_clips": {ours}}}.'
            )
