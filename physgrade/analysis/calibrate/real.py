"""Calibration without labels: real footage freezes the cuts, and loosens a ladder that it trips."""

import math

import numpy as np

from physgrade.analysis.calibrate.footage import Footage, Group
from physgrade.analysis.calibrate.report import Change, Proposal
from physgrade.scoring.axes import AXES, SEGMENT_AXES, SEVERE, Axis
from physgrade.scoring.flagged import FOLDS, finite_values
from physgrade.scoring.severity import FLOAT32_SLACK, levels_of
from physgrade.scoring.table import Floats, Ints
from physgrade.scoring.thresholds import Thresholds
from physgrade.wording import counted, share

NOTICEABLE = 3
TOLERATED = 0.05  # the share of real clips that may reach that level on an axis
_ENOUGH_CLIPS = round(1 / TOLERATED)


def propose_from_real(group: Group) -> Proposal:
    if group.real is None:
        return Proposal(notes=["It has no real footage, so nothing was fitted."])
    proposal = Proposal()
    for axis, inputs in zip(AXES, group.real.ladder_inputs, strict=True):
        if axis.name in group.thresholds.severity_axes:
            _check_ladder(proposal, axis, inputs[~np.isnan(inputs)], group.thresholds.edges(axis))
    for axis in SEGMENT_AXES:
        if axis.name in group.thresholds.segments["axes"]:
            _freeze_cut(proposal, axis, group, group.real)
    return proposal


def severity_held_out(real: Footage, present: Thresholds) -> Ints:
    """Each real clip's severity under ladders that were loosened without it."""
    folds, severity = np.arange(len(real.videos)) % FOLDS, np.zeros(len(real.videos), np.int64)
    for fold in range(FOLDS):
        ladders = {}
        for axis in SEGMENT_AXES:
            others, edges = real.ladder_inputs[AXES.index(axis), folds != fold], present.edges(axis)
            ladders[axis.name] = {"edges": scaled(edges, _loosening(others[~np.isnan(others)], edges))}
        severity[folds == fold] = real.severity(Thresholds(present.sections | ladders))[folds == fold]
    return severity


def scaled(edges: list[float], scale: float) -> list[float]:
    return edges if scale == 1 else [float(f"{edge * scale:.8g}") for edge in edges]


def _loosening(inputs: Floats, edges: list[float]) -> float:
    """The least scale, in hundredths and from 1 up, under which no more clips than are tolerated are noticeable."""
    if not len(inputs):
        return 1
    highest_to_pass = float(np.sort(inputs)[-1 - int(TOLERATED * len(inputs))])
    return max(1, (math.floor(100 * highest_to_pass * FLOAT32_SLACK / edges[NOTICEABLE - 2]) + 1) / 100)


def _check_ladder(proposal: Proposal, axis: Axis, inputs: Floats, edges: list[float]) -> None:
    levels, clips = levels_of(inputs, edges), counted(len(inputs), "real clip")
    if axis not in SEGMENT_AXES:
        if (n_severe := int((levels >= SEVERE).sum())) > TOLERATED * len(inputs):
            proposal.notes.append(
                f"{share(n_severe, len(inputs))} of {clips} are severe on {axis.name}, whose ladder only ratings can "
                "fit. Check the reader and the robot's limits, or leave the axis out of `axes` under [severity]."
            )
    elif (scale := _loosening(inputs, edges)) > 1:
        tripped = share(int((levels >= NOTICEABLE).sum()), len(inputs))
        basis = (
            f"The {axis.name} ladder is {scale:g} times the one before, under which {tripped} of {clips} "
            f"reached level {NOTICEABLE}. Now at most {TOLERATED:.0%} do."
        )
        proposal.changes.append(Change(axis.name, "edges", scaled(edges, scale), basis))
        if len(inputs) < _ENOUGH_CLIPS:
            proposal.notes.append(f"With under {_ENOUGH_CLIPS} real clips, the worst one sets the {axis.name} ladder.")


def _freeze_cut(proposal: Proposal, axis: Axis, group: Group, real: Footage) -> None:
    rule, values = group.thresholds.segments, finite_values(real.segments, axis.name)
    if axis.name in rule["cuts"]:
        proposal.notes.append(f"Your {axis.name} cut is kept. To fit it again, remove it from the thresholds file.")
    elif axis.name not in group.cuts:
        proposal.notes.append(
            f"No {axis.name} cut was fitted. That needs {counted(rule['min_gt_segments'], 'real segment')}, "
            f"and the traces give {len(values):,}."
        )
    else:
        n_clips = int(real.segments.is_measured[SEGMENT_AXES.index(axis)].sum())
        basis = (
            f"The {axis.name} cut, in {axis.unit}, is percentile {rule['percentile']:g} of "
            f"{counted(len(values), 'segment')} of {counted(n_clips, 'real clip')}."
        )
        judged = np.concatenate([values, finite_values(group.generated.segments, axis.name)])
        proposal.changes.append(Change("segments", f"cuts.{axis.name}", _short(group.cuts[axis.name], judged), basis))


def _short(cut: float, values: Floats) -> float:
    """The cut in as few digits, from 6 up, as leave every value on its side of it."""
    n_above = (values > cut).sum()
    return next(short for digits in range(6, 18) if (values > (short := float(f"{cut:.{digits}g}"))).sum() == n_above)
