"""The flagged share: the percentage of a clip's segments that lie above what real footage reaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from physgrade.scoring.axes import SEGMENT_AXIS_NAMES
from physgrade.scoring.segments import Segments
from physgrade.scoring.table import Bools, Floats
from physgrade.scoring.thresholds import Thresholds

Cuts = dict[str, float]  # by axis, of the axes in use
FOLDS = 5


@dataclass(frozen=True)
class Flags:
    segments: Segments
    is_flagged: Bools  # for each segment
    pct: Floats  # for each clip; NaN if it has no share

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(
            Segments.join([part.segments for part in parts]),
            np.concatenate([part.is_flagged for part in parts]),
            np.concatenate([part.pct for part in parts]),
        )

    def ranges(self) -> list[list[list[int]] | None]:
        """For each clip, the first and last frame of its flagged segments. None if it has no share."""
        segments, flagged = self.segments, self.is_flagged
        frames = np.column_stack([segments.first_frame[flagged], segments.last_frame[flagged]]).tolist()
        stops = np.cumsum(np.bincount(segments.clip[flagged], minlength=len(self.pct))).tolist()
        return [
            None if is_unknown else frames[start:stop]
            for start, stop, is_unknown in zip([0, *stops], stops, np.isnan(self.pct).tolist(), strict=False)
        ]


def cuts_of(real: Segments | None, thresholds: Thresholds) -> Cuts:
    """Those that the thresholds give, and for the other axes those that enough real segments set."""
    rule, cuts = thresholds.segments, {}
    for name in rule["axes"]:
        if name in rule["cuts"]:
            cuts[name] = rule["cuts"][name]
        elif real and len(values := finite_values(real, name)) >= rule["min_gt_segments"]:
            cuts[name] = float(np.percentile(values, rule["percentile"]))
    return cuts


def flag(segments: Segments, cuts: Cuts) -> Flags:
    return _flags(segments, {name: np.full(len(segments.clip), cut) for name, cut in cuts.items()})


def flag_held_out(real: Segments, cuts: Cuts, thresholds: Thresholds) -> Flags:
    """Judges each real clip by cuts that were fitted without it. Otherwise their share would be 5% by construction."""
    folds, by_segment = real.clip % FOLDS, {}
    for name, cut in cuts.items():
        by_fold = np.full(FOLDS, cut)
        if name not in thresholds.segments["cuts"]:
            for fold in range(FOLDS):
                others = finite_values(real, name, folds != fold)
                by_fold[fold] = np.percentile(others, thresholds.segments["percentile"]) if len(others) else np.nan
        by_segment[name] = by_fold[folds]
    return _flags(real, by_segment)


def mean_share(pct: Floats) -> float | None:
    """Over the clips that have one."""
    known = pct[~np.isnan(pct)]
    return round(float(known.mean()), 4) if len(known) else None


def finite_values(segments: Segments, name: str, among: Bools | bool = True) -> Floats:
    values = segments.values[SEGMENT_AXIS_NAMES.index(name)]
    return np.asarray(values[~np.isnan(values) & among])


def _flags(segments: Segments, cuts: dict[str, Floats]) -> Flags:
    """`cuts` holds, for each axis in use, every segment's cut. A segment's is NaN if none could be fitted."""
    n_clips = segments.is_measured.shape[1]
    is_flagged, has_value = np.zeros((2, len(segments.clip)), bool)
    has_share = np.full(n_clips, bool(cuts))
    for name, cut in cuts.items():
        row = SEGMENT_AXIS_NAMES.index(name)
        is_flagged |= segments.values[row] > cut
        has_value |= ~np.isnan(segments.values[row])
        has_share &= segments.is_measured[row]
        has_share[segments.clip[np.isnan(cut)]] = False
    is_flagged &= has_share[segments.clip]
    n_flagged, n_judged = (np.bincount(segments.clip[chosen], minlength=n_clips) for chosen in (is_flagged, has_value))
    pct = np.divide(100 * n_flagged, n_judged, out=np.full(n_clips, np.nan), where=has_share)
    return Flags(segments, is_flagged, pct.round(4))
