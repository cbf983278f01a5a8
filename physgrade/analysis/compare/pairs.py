"""Pairing a cell's clips with the baseline's, and judging both sides by the same rules."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from physgrade.analysis.cells import Clips, ScoredCell, with_severity
from physgrade.analysis.compare.comparison import LeftOut
from physgrade.analysis.compare.judging import Rules
from physgrade.analysis.compare.sides import Contrast, Side
from physgrade.scoring.axes import AXIS_NAMES, JERK, JERK_ROW, LEVELS
from physgrade.scoring.names import are_known_to_differ
from physgrade.scoring.severity import Band
from physgrade.scoring.table import Bools, Ints
from physgrade.scoring.thresholds import Thresholds

_SAME_LENGTH = 0.9  # the least ratio of two clips' scored frames


@dataclass(frozen=True)
class Pairs:
    cell: ScoredCell | None  # None if it has no scores
    baseline: ScoredCell | None
    rules: Rules | None  # None if the two do not compare
    whole: Side  # all the cell's clips
    contrast: Contrast  # a column for each scored clip of the baseline, measured only where both clips are
    n_lost: Ints  # for each row of levels, the baseline's clips that have one where the method has none
    left_out: list[LeftOut]
    dropped_axes: tuple[str, ...] = ()  # on which, in some pair, only one side has a level
    rates_differ: bool = False
    rate_is_unknown: bool = False
    lengths_differ: bool = False
    readers_differ: bool = False


def pair(cell: ScoredCell | None, baseline: ScoredCell | None) -> Pairs:
    if not cell or not baseline:
        return _without_pairs(cell, baseline, "the other cell has no scores")
    if cell.row["record_shape"] != baseline.row["record_shape"]:
        return _without_pairs(cell, baseline, "the two cells' records are of different shapes")
    rules = Rules(baseline, cell if cell.band.jerk_mps3 and not baseline.band.jerk_mps3 else baseline)
    whole, theirs, thresholds = rules.side_of(cell), rules.side_of(baseline), rules.thresholds
    ambiguous = cell.repeated_keys | baseline.repeated_keys
    position = {key: clip for clip, key in enumerate(cell.clips.keys) if key not in ambiguous}
    partners = np.array([position.get(key, -1) for key in baseline.clips.keys], np.int64)
    has_partner = partners >= 0

    our_axes, their_axes = whole.levels[1:, partners] * has_partner, theirs.levels[1:]
    in_either = (our_axes > 0) | (their_axes > 0)
    rates_differ = has_partner & _rates_differ(cell.clips, partners, baseline.clips, thresholds)
    our_axes[JERK_ROW, rates_differ] = 0
    our_axes[cell.cuts_differ(baseline)] = 0
    in_both = (our_axes > 0) & (their_axes > 0)
    is_pair, has_jerk = np.asarray(in_both.any(axis=0)), in_both[JERK_ROW]
    has_flags = is_pair & ~np.isnan(whole.flagged[partners] + theirs.flagged)
    has_flags &= ~(rates_differ & (JERK.name in baseline.cuts))

    def paired(side: Side, clips: Ints | slice, axes: Ints) -> Side:
        return theirs.with_values(
            with_severity(axes * in_both, thresholds),
            np.where(has_flags, side.flagged[clips], np.nan),
            np.where(has_jerk, side.too_smooth[clips], np.nan),
        )

    ours, partners_side = paired(whole, partners, our_axes), paired(theirs, slice(None), their_axes)
    frames, their_frames = cell.clips.n_frames_scored[partners], baseline.clips.n_frames_scored
    is_short, is_long = frames < _SAME_LENGTH * their_frames, their_frames < _SAME_LENGTH * frames
    readers_differ = are_known_to_differ(cell.row["reader_id"], baseline.row["reader_id"])
    doubted_levels = with_severity(their_axes * (~in_both | is_short | readers_differ), thresholds) > 0
    doubted_flags = ~np.isnan(theirs.flagged) & (~has_flags | is_short | readers_differ)
    is_used = np.zeros(len(cell.clips.videos), bool)
    is_used[partners[is_pair]] = True
    return Pairs(
        cell,
        baseline,
        rules,
        whole,
        _contrast(ours, partners_side, theirs, doubted_levels, doubted_flags),
        n_lost=((theirs.levels > 0) & (ours.levels == 0)).sum(axis=1),
        left_out=_left_out(cell, is_used, baseline, ambiguous) + _left_out(baseline, is_pair, cell, ambiguous),
        dropped_axes=tuple(compress(AXIS_NAMES, map(np.any, in_either & ~in_both & is_pair))),
        rates_differ=bool(rates_differ.any()),
        rate_is_unknown=bool(np.isnan(cell.clips.fps[partners] + baseline.clips.fps)[is_pair].any())
        or bool(has_jerk.any() and rules.lender.band.fps is None),
        lengths_differ=bool((is_short | is_long)[is_pair].any()),
        readers_differ=readers_differ,
    )


def _contrast(ours: Side, partners: Side, theirs: Side, doubted_levels: Bools, doubted_flags: Bools) -> Contrast:
    """`theirs` is the baseline's whole side. At worst, our clips are broken and all flagged wherever in doubt."""
    if not doubted_levels.any() and not doubted_flags.any():
        return Contrast(ours, partners)
    our_worst = ours.with_values(
        np.where(doubted_levels, LEVELS[-1], ours.levels), np.where(doubted_flags, 1, ours.flagged), ours.too_smooth
    )
    their_best = theirs.with_values(
        np.where(doubted_levels, theirs.levels, partners.levels), theirs.flagged, partners.too_smooth
    )
    return Contrast(ours, partners, Contrast(our_worst, their_best))


def _rates_differ(clips: Clips, partners: Ints, baseline: Clips, thresholds: Thresholds) -> Bools:
    differ = np.zeros(len(partners), bool)
    for rate in set(baseline.fps[~np.isnan(baseline.fps)].tolist()):
        differ |= (baseline.fps == rate) & Band(fps=rate).is_off_rate(clips.fps[partners], thresholds)
    return differ


def _left_out(cell: ScoredCell, is_used: Bools, other: ScoredCell, ambiguous: set[str]) -> list[LeftOut]:
    clips, unused = _unscored(cell), np.flatnonzero(~is_used).tolist()
    reasons = {}
    if unused:
        reasons = dict.fromkeys(other.unscored_keys, "its partner is unscored")
        reasons |= dict.fromkeys(other.clips.keys, "no axis is measured both in it and in its partner")
    for clip in unused:
        video, key = cell.clips.videos[clip], cell.clips.keys[clip]
        if key in ambiguous:
            clips.append(LeftOut(video, cell.name, "ambiguous", f"several clips of one cell are {key}"))
        else:
            clips.append(LeftOut(video, cell.name, "unpaired", reasons.get(key, "the other cell has no such episode")))
    return clips


def _unscored(cell: ScoredCell) -> list[LeftOut]:
    return [LeftOut(video, cell.name, "unscored", reason) for video, reason in cell.unscored.items()]


def _without_pairs(cell: ScoredCell | None, baseline: ScoredCell | None, reason: str) -> Pairs:
    left_out = []
    for side in filter(None, (cell, baseline)):
        left_out += _unscored(side) + [LeftOut(video, side.name, "unpaired", reason) for video in side.clips.videos]
    whole, theirs = (Rules(side, side).side_of(side) if side else Side.joined([]) for side in (cell, baseline))
    nothing, is_lost = Side.unmeasured(theirs.cells[0]), theirs.levels > 0
    contrast = _contrast(nothing, nothing, theirs, is_lost, ~np.isnan(theirs.flagged))
    return Pairs(cell, baseline, None, whole, contrast, is_lost.sum(axis=1), left_out)
