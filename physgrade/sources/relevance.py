"""Which runs the selected cells may need, as far as that can be told without reading them."""

import re
from collections.abc import Iterable, Mapping

from physgrade.planning import Selection
from physgrade.scoring.names import ACCELERATORS, BASELINE_METHOD, GENERATED, REAL, parts_of, setup_of, tidy
from physgrade.sources.holdings import Holdings
from physgrade.sources.layout import place_of

# A sweep's folder of any other name, such as `rerun.makovian.a1x`, may hold any method.
_METHODS = (BASELINE_METHOD, *ACCELERATORS)


def relevant_runs(
    runs: Iterable[str], earlier: Mapping[str, Holdings], selection: Selection, trusts_sweep_names: bool
) -> set[str]:
    """`earlier` has what the runs held when they were last read.

    A sweep's folder names are only a hint of what the records say, worth trusting where it saves downloads.
    """
    places = {run: place_of(run) for run in runs}
    if not selection.globs:
        return set(places)

    def may_be_selected(run: str) -> bool:
        place, parts = places[run], earlier[run].parts if run in earlier else ()
        if any(selection.holds(part.cell) for part in parts):
            return True
        if place.is_in_tree:
            return selection.holds(place.cell)
        return not (trusts_sweep_names and place.method) or _may_match(place.method, selection.globs)

    selected = set(filter(may_be_selected, places))
    if all(places[run].side == REAL for run in selected):
        return set(places)  # The folders' names mislead, or the selection is a slip that the plan will report.
    selected |= {run for run, place in places.items() if place.method and place.method not in _METHODS}
    needed, lacking = set(selected), set()
    for place in (places[run] for run in selected if places[run].side != REAL):
        at_hand = [run for run in (place.twin, place.lender) if run and run in places]
        needed.update(at_hand[:1] if place.is_in_tree else at_hand)
        if not at_hand:
            lacking.add(setup_of(place.cell) if place.is_in_tree else None)
    # Ground truth that is not in its usual place may be in any run of real footage, or in one file with the baseline.
    for run, place in places.items() if lacking else ():
        is_baseline_alone = parts_of(place.cell)["method"] == BASELINE_METHOD and place.twin not in places
        may_lend = place.side != GENERATED or is_baseline_alone
        if may_lend and (None in lacking or not place.is_in_tree or setup_of(place.cell) in lacking):
            needed.add(run)
    return needed


def _may_match(method: str, globs: Iterable[str]) -> bool:
    """Whether a glob may match a cell of this method, judged by its text up to the first wildcard."""
    starts = [re.split(r"[*?\[]", f"{tidy(glob).strip('/')}/")[0] for glob in globs]
    return any(start.startswith(f"{method}/") or f"{method}/".startswith(start) for start in starts)
