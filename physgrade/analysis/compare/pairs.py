"""Pairing a cell's clips with the baseline's, and judging both sides by one measure."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from physgrade.analysis.cells import Clips, ScoredCell, with_severity
from physgrade.analysis.compare.comparison import LeftOut
from physgrade.errors import SetupError
from physgrade.scoring.axes import AXES, AXIS_NAMES, JERK_ROW, LEVELS
from physgrade.scoring.names import are_known_to_differ
from physgrade.scoring.severity import Band
from physgrade.scoring.table import Bools, Ints
from physgrade.scoring.thresholds import Thresholds

_SAME_LENGTH = 0.9  # the least ratio of two clips' scored frames


@dataclass(frozen=True)
class Pairs:
    """Levels have a row for severity and then one for each axis, and a column for each scored clip of the baseline."""

    cell: ScoredCell | None  # None if it has no scores
    baseline: ScoredCell | None
    reference: ScoredCell | None  # the one whose band and ground truth are used
    levels: Ints  # 0 unless both sides have one
    baseline_levels: Ints
    lost_levels: Ints  # the baseline's, where the method has none; otherwise 0
    signs_at_worst: Ints  # 1 for worse and -1 for better, had whatever the method lacks been broken
    real_levels: Ints  # a column for each real clip
    left_out: list[LeftOut]
    n_too_smooth: tuple[int, int] | None = None  # the method's and the baseline's
    dropped_axes: tuple[str, ...] = ()  # on which, in some pair, only one side has a level
    rates_differ: bool = False
    rate_is_unknown: bool = False
    lengths_differ: bool = False
    readers_differ: bool = False

    @property
    def all_levels(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        return self.levels, self.baseline_levels, self.lost_levels, self.signs_at_worst, self.real_levels


def pair(cell: ScoredCell | None, baseline: ScoredCell | None) -> Pairs:
    if not cell or not baseline:
        return _without_pairs(cell, baseline, "the other cell has no scores")
    if cell.row["record_shape"] != baseline.row["record_shape"]:
        return _without_pairs(cell, baseline, "the two cells' records are of different shapes")
    if (thresholds := baseline.thresholds) is None:
        raise SetupError(
            f"The thresholds of {baseline.name} are not in physgrade/thresholds/{baseline.signature['thresholds']}.toml"
            " any more. Run `physgrade score` again."
        )
    reference = cell if cell.band.jerk_mps3 and not baseline.band.jerk_mps3 else baseline
    ambiguous = cell.repeated_keys | baseline.repeated_keys
    position = {key: clip for clip, key in enumerate(cell.clips.keys) if key not in ambiguous}
    partners = np.array([position.get(key, -1) for key in baseline.clips.keys], np.int64)
    has_partner = partners >= 0

    ours, too_smooth = cell.clips.judged(reference.band, thresholds)
    theirs, baseline_too_smooth = baseline.clips.judged(reference.band, thresholds)
    ours = ours[:, partners] * has_partner
    in_either = (ours > 0) | (theirs > 0)
    fps, baseline_fps = cell.clips.fps[partners], baseline.clips.fps
    rates_differ = has_partner & _rates_differ(cell.clips, partners, baseline.clips, thresholds)
    ours[JERK_ROW, rates_differ] = 0
    ours[cell.cuts_differ(baseline)] = 0

    in_both = (ours > 0) & (theirs > 0)
    is_pair, has_jerk = np.asarray(in_both.any(axis=0)), in_both[JERK_ROW]
    is_used = np.zeros(len(cell.clips.videos), bool)
    is_used[partners[is_pair]] = True
    real = (reference.real or Clips("")).judged(reference.band, thresholds)[0]
    levels, baseline_levels = with_severity(ours * in_both), with_severity(theirs * in_both)

    frames, baseline_frames = cell.clips.n_frames_scored[partners], baseline.clips.n_frames_scored
    is_short, is_long = frames < _SAME_LENGTH * baseline_frames, baseline_frames < _SAME_LENGTH * frames
    readers_differ = are_known_to_differ(cell.row["reader_id"], baseline.row["reader_id"])
    in_doubt = with_severity(theirs * (~in_both | is_short | readers_differ)) > 0
    return Pairs(
        cell,
        baseline,
        reference,
        levels=levels,
        baseline_levels=baseline_levels,
        lost_levels=np.concatenate([[theirs.max(axis=0) * ~is_pair], theirs * ~in_both]),
        signs_at_worst=np.where(in_doubt, _if_broken(with_severity(theirs)), np.sign(levels - baseline_levels)),
        dropped_axes=tuple(compress(AXIS_NAMES, map(np.any, in_either & ~in_both & is_pair))),
        lengths_differ=bool((is_short | is_long)[is_pair].any()),
        readers_differ=readers_differ,
        real_levels=with_severity(real * in_both.any(axis=1, keepdims=True)),
        n_too_smooth=(int(too_smooth[partners][has_jerk].sum()), int(baseline_too_smooth[has_jerk].sum()))
        if has_jerk.any()
        else None,
        rates_differ=bool(rates_differ.any()),
        rate_is_unknown=bool(np.isnan(fps + baseline_fps)[is_pair].any())
        or bool(has_jerk.any() and reference.band.fps is None),
        left_out=_left_out(cell, is_used, baseline, ambiguous) + _left_out(baseline, is_pair, cell, ambiguous),
    )


def _if_broken(baseline_levels: Ints) -> Ints:
    """The sign of a broken clip against each of these."""
    return np.sign(LEVELS[-1] - baseline_levels) * (baseline_levels > 0)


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
    no_clips = np.zeros((1 + len(AXES), 0), np.int64)
    lost = with_severity(baseline.levels) if baseline else no_clips
    none = np.zeros_like(lost)
    return Pairs(cell, baseline, None, none, none, lost, _if_broken(lost), no_clips, left_out)
