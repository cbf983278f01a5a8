"""From a source's runs to its cells. A run is one folder of raw files, as the scorer wrote it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from physgrade.errors import SetupError, cause_of
from physgrade.planning import Selection
from physgrade.scoring.names import BASELINE_METHOD, REAL, RESULTS, SUMMARY, dataset_path, setup_of
from physgrade.sources.cells import CellInputs, cells_of
from physgrade.sources.diagnosis import why_no_runs
from physgrade.sources.folder import FolderSource
from physgrade.sources.holdings import Holdings, Part
from physgrade.sources.inputs import Listing, RawRun, Source
from physgrade.sources.layout import GIVEN_GT
from physgrade.sources.ledger import Ledger
from physgrade.sources.relevance import relevant_runs
from physgrade.store.output import OutputFolder
from physgrade.store.table_cache import TableCache
from physgrade.values import Value
from physgrade.wording import counted

_LEFT_OUT = "was not read, since no selected cell seemed to need it. Score again without --cells."


class Runs(Value, frozen=True):
    """A source's runs, before any is fetched."""

    name: str  # of the source
    listing: Listing
    ledger: Ledger
    unchanged: dict[str, Holdings]
    unread: dict[str, RawRun]  # new or changed, and perhaps needed by a selected cell


class Cells(NamedTuple):
    inputs: dict[str, CellInputs]
    warnings: list[str]


def list_runs(source: Source, name: str, out: OutputFolder, selection: Selection) -> Runs:
    """Raises SetupError if the source has none."""
    listing = source.list_runs()
    if not listing.runs.keys() - listing.lenders:
        raise SetupError("\n".join([why_no_runs(name, source.some_paths()), *listing.warnings]))
    ledger = Ledger(out)
    lost = ledger.lost_tables()
    unchanged = {
        run: held
        for run, held in ledger.runs.items()
        if run in listing.runs and held.key == listing.runs[run].key and lost.isdisjoint(p.key for p in held.parts)
    }
    relevant = relevant_runs(listing.runs, ledger.runs, selection, not isinstance(source, FolderSource))
    unread = {run: raw for run, raw in listing.runs.items() if run in relevant and run not in unchanged}
    return Runs(name, listing, ledger, unchanged, unread)


def cells_in(runs: Runs, fetched: Mapping[str, Holdings | Exception], out: OutputFolder) -> Cells:
    """`fetched` has the outcome for each of the unread runs. Every table that the result names is in the cache."""

    def newly_held(run: str) -> Holdings:
        outcome = fetched.get(run)
        if not isinstance(outcome, Holdings):
            outcome = Holdings.unread(run, f"{run}: {cause_of(outcome)}" if outcome else f"{run} {_LEFT_OUT}")
        held, raw = outcome.after(runs.ledger.runs.get(run)), runs.listing.runs[run]
        # A part without a table still gets its key, which shows whether its files are those that were scored.
        return replace(
            held, parts=tuple(replace(part, key=part.key or raw.table_key(part.cell)) for part in held.parts)
        )

    held = {run: runs.unchanged.get(run) or newly_held(run) for run in runs.listing.runs}
    runs.ledger.save(held)
    cells = cells_of(held.values(), runs.listing.lenders)
    _require_cells_to_score(runs.name, cells, held)
    with out.writing():
        for part in {part for inputs in cells.values() for part in inputs.parts if part.moved_from}:
            _cache_under_its_cell(part, TableCache(out.tables))
    return Cells(cells, list(dict.fromkeys(_warnings(cells, held, runs.listing))))


def _require_cells_to_score(source: str, cells: dict[str, CellInputs], held: dict[str, Holdings]) -> None:
    if len(cells) > 1 and GIVEN_GT in held:
        raise SetupError(f"--gt is for one cell, but {source} has {len(cells)}. Leave it out, or drop it with --no-gt.")
    if cells:
        return
    if real := next((run for run in held.values() if run.parts and run.run != GIVEN_GT), None):
        raise SetupError(
            real.error
            or f"{source} holds only real footage, such as {real.run or '.'}/{RESULTS}, and no generated clips to "
            "grade. Name the folder that has both."
        )
    raise SetupError(f"{source} has no runs: {next(run.error for run in held.values() if run.is_foreign)}")


def _cache_under_its_cell(part: Part, cache: TableCache) -> None:
    """The table was made before its cell was known, and its videos bear the name that was guessed."""
    if cache.load(part.key) is None and (table := cache.load(f"{part.moved_from}")):
        guess, cell = f"{dataset_path(table.cell)}/", f"{dataset_path(part.cell)}/"
        videos = [cell + video.removeprefix(guess) if video.startswith(guess) else video for video in table.videos]
        cache.save(part.key, replace(table, cell=part.cell, videos=videos))


def _warnings(cells: dict[str, CellInputs], held: dict[str, Holdings], listing: Listing) -> Iterable[str]:
    yield from (f"{run.run}/{RESULTS} was left out: it is not about clips." for run in held.values() if run.is_foreign)
    for inputs in cells.values():
        generated, real = inputs.generated, inputs.real
        if inputs.error or not real:
            continue
        if real.run == GIVEN_GT and not generated.is_guess and setup_of(real.cell) != setup_of(inputs.cell):
            yield f"--gt holds the footage of another setup: {real.cell}."
        if real.has_summary and not generated.has_summary:
            yield f"{generated.run} has no {SUMMARY}, which the scorer writes last. It may be unfinished."
        # No file contradicts a ground truth that was cut before it was first read, but so few clips suggest it.
        if not real.has_summary and 10 * (n_real := real.counts.n_measured) <= generated.counts.n_measured:
            yield (
                f"{real.run or '.'}/{RESULTS} has only {counted(n_real, 'real clip')} to set the jerk band, "
                "for at least ten times as many generated ones. Check that it is whole."
            )
    if bare := next((inputs for inputs in cells.values() if not inputs.real and not inputs.error), None):
        yield from islice(_footage_passed_over(bare, cells, held, listing), 1)


def _footage_passed_over(
    bare: CellInputs, cells: dict[str, CellInputs], held: dict[str, Holdings], listing: Listing
) -> Iterable[str]:
    """Real footage that the user may have meant for a cell that has none."""
    used = {inputs.real.run for inputs in cells.values() if inputs.real} | listing.lenders
    for part in (part for run in held.values() for part in run.parts if part.side == REAL and not part.error):
        if part.run not in used:
            yield f"{bare.cell} has no ground truth. The real footage in {part.run} is that of {part.cell}, and unused."
        elif part.is_guess and bare.generated.is_guess:
            yield (
                f"{bare.cell} has no ground truth. To lend it the real footage in {part.run}, "
                f"keep that in a folder named {BASELINE_METHOD} beside it."
            )
