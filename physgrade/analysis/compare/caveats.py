"""Why a row of a comparison cannot be taken at face value. The texts hold no counts, so that rows can share them."""

from collections import Counter

from physgrade import wording
from physgrade.analysis.compare.comparison import Row
from physgrade.analysis.compare.pairs import Pairs
from physgrade.wording import counted

TOO_SMOOTH = "more clips are too smooth than the baseline's: they may be frozen, which is clean on every axis"


def of_cell(pairs: Pairs) -> list[str]:
    cell, baseline = pairs.cell, pairs.baseline
    if not cell:
        return ["not compared: the cell failed, and has no scores"]
    if not baseline:
        return ["not compared: the baseline has no scores for this cell"]
    if not pairs.reference:
        return ["not compared: its records and the baseline's are of different shapes, whose numbers do not compare"]
    is_pair = pairs.levels[0] > 0
    lost_axes = pairs.dropped_axes
    found = {
        f"its scores are stale: {cell.stale}": cell.stale,
        f"the baseline's scores are stale: {baseline.stale}": baseline.stale,
        "its thresholds differ from the baseline's, so both sides are judged here by the baseline's": (
            cell.signature["thresholds"] != baseline.signature["thresholds"]
        ),
        "the frame rates differ: jerk is left out of those pairs, and the other axes may be affected": (
            pairs.rates_differ
        ),
        "the frame rate is unknown: jerk compares only if both sides and the real footage share one": (
            pairs.rate_is_unknown
        ),
        "in some pairs the two clips were measured on different numbers of frames": pairs.lengths_differ,
        "its clips and the baseline's were not measured alike (see reader_id)": pairs.readers_differ,
        "the pairing is ambiguous for some clips, which are left out: a cell has their episode more than once": any(
            clip.kind == "ambiguous" for clip in pairs.left_out
        ),
        "not compared: no clip has a partner": not is_pair.any(),
        f"some pairs are judged without {' or '.join(lost_axes)}, for lack of a level that compares": lost_axes,
        TOO_SMOOTH: pairs.n_too_smooth and pairs.n_too_smooth[0] > pairs.n_too_smooth[1],
        "the real footage is no longer in the store; `physgrade score --force` restores it": (
            pairs.reference.row["band_source"] and not pairs.reference.real
        ),
    }
    texts = [text for text, holds in found.items() if holds]
    own = wording.caveats(cell.row)
    theirs = [f"in the baseline, {text}" for text in wording.caveats(baseline.row) if text not in own]
    return texts + [text for text in own if text != wording.MOSTLY_TOO_SMOOTH or TOO_SMOOTH not in texts] + theirs


def of_method(cells: list[Row], n_absent: int) -> list[str]:
    """`n_absent` counts the baseline's cells that the method does not have."""
    counts = Counter(caveat for row in cells for caveat in row.caveats)
    texts = [
        caveat if count == len(cells) else f"in {count} of {counted(len(cells), 'cell')}, {caveat}"
        for caveat, count in counts.items()
    ]
    absent = f"it lacks {n_absent} of the baseline's cells, so its row does not rank it against other methods"
    return [*texts, absent] if n_absent else texts


def withheld(axis: str | None) -> str:
    on_axis = f" on {axis}" if axis else ""
    return f"inconclusive: it is better{on_axis}, but not if the clips that it lost, whole or in part, were broken"
