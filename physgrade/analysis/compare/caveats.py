"""Why a row of a comparison cannot be taken at face value. The texts hold no counts, so that rows can share them."""

from collections import Counter

import numpy as np

from physgrade import wording
from physgrade.analysis.cells import ScoredCell
from physgrade.analysis.compare.comparison import Measure
from physgrade.analysis.compare.conclusions import Judgement
from physgrade.analysis.compare.pairs import Pairs
from physgrade.wording import counted, listed

TOO_SMOOTH = "more clips are too smooth than the baseline's: they may be frozen, which is clean on every axis"
_RATE_IS_UNKNOWN = (
    "the frame rate is unknown: jerk compares only if both sides and the real footage share one. "
    "The thresholds file can state it, as records.fps"
)
_REAL_IS_GONE = "the real footage is no longer in the store; `physgrade score --force` restores it"
_NAMES: dict[Measure, str] = {
    "flagged": "flagged segments",
    "severe": "severe clips",
    "levels": "levels",
    "broken": "broken clips",
    "too_smooth": "too-smooth clips",
}


def of_cell(pairs: Pairs) -> list[str]:
    cell, baseline = pairs.cell, pairs.baseline
    if not cell:
        return ["not compared: the cell failed, and has no scores"]
    if not baseline:
        return ["not compared: the baseline has no scores for this cell"]
    if not pairs.rules:
        return ["not compared: its records and the baseline's are of different shapes, whose numbers do not compare"]
    contrast, lost_axes, n_pairs = pairs.contrast, pairs.dropped_axes, pairs.contrast.n_pairs()
    has_fewer_flags = np.isnan(contrast.ours.flagged[contrast.ours.levels[0] > 0]).any()
    found = {
        f"its scores are stale: {cell.stale}": cell.stale,
        f"the baseline's scores are stale: {baseline.stale}": baseline.stale,
        "its thresholds differ from the baseline's, so both sides are judged here by the baseline's": (
            cell.signature["thresholds"] != baseline.signature["thresholds"]
        ),
        "the frame rates differ: jerk is left out of those pairs, and the other axes may be affected": (
            pairs.rates_differ
        ),
        _RATE_IS_UNKNOWN: pairs.rate_is_unknown,
        "in some pairs the two clips were measured on different numbers of frames": pairs.lengths_differ,
        "its clips and the baseline's were not measured alike (see reader_id)": pairs.readers_differ,
        "the pairing is ambiguous for some clips, which are left out: a cell has their episode more than once": any(
            clip.kind == "ambiguous" for clip in pairs.left_out
        ),
        "not compared: no clip has a partner": not n_pairs,
        "some clips are samples of one episode, and count as one piece of evidence": contrast.n_episodes() < n_pairs,
        "some pairs are judged without the flagged share, which one of their clips lacks": (
            has_fewer_flags and (cell.row["pct_flagged"], baseline.row["pct_flagged"]) != (None, None)
        ),
        f"some pairs are judged without {' or '.join(lost_axes)}, for lack of a level that compares": lost_axes,
        TOO_SMOOTH: np.nansum(contrast.changes("too_smooth")) > 0,
        _REAL_IS_GONE: pairs.rules.lender.row["band_source"] and not pairs.rules.lender.real,
    }
    texts = [text for text, holds in found.items() if holds]
    own = wording.caveats(cell.row)
    theirs = [f"in the baseline, {text}" for text in wording.caveats(baseline.row) if text not in own]
    return texts + [text for text in own if text != wording.MOSTLY_TOO_SMOOTH or TOO_SMOOTH not in texts] + theirs


def of_baseline(cell: ScoredCell | None) -> list[str]:
    """Where no other method's cell is held against it."""
    if not cell:
        return ["the cell failed, and has no scores"]
    found = {
        f"its scores are stale: {cell.stale}": cell.stale,
        _REAL_IS_GONE: cell.row["band_source"] and not cell.real,
        "it has no real footage": not cell.row["band_source"],
    }
    return [text for text, holds in found.items() if holds] + wording.caveats(cell.row)


def of_method(cells: list[list[str]], n_absent: int = 0) -> list[str]:
    """From each cell's caveats. `n_absent` counts the baseline's cells that the method does not have."""
    counts = Counter(caveat for caveats in cells for caveat in caveats)
    texts = [
        caveat if count == len(cells) else f"in {count} of {counted(len(cells), 'cell')}, {caveat}"
        for caveat, count in counts.items()
    ]
    absent = f"it lacks {n_absent} of the baseline's cells, so its row does not rank it against other methods"
    return [*texts, absent] if n_absent else texts


def of_withheld(judgement: Judgement, axis: str | None = None) -> list[str]:
    on_axis = f" on {axis}" if axis else ""
    text = f"it looks better{on_axis}, but not if the clips that it lost, whole or in part, were broken"
    return [f"{text}; its interval reaches that far"] if judgement.is_withheld else []


def of_mixed(judgement: Judgement, axis: str | None) -> list[str]:
    if judgement.conclusion != "mixed":
        return []
    better, worse = (listed(_NAMES[measure] for measure in side) for side in (judgement.better, judgement.worse))
    return [f"mixed{f' on {axis}' if axis else ''}: it is better by {better}, but worse by {worse}"]
