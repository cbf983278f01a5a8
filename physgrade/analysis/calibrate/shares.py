"""The severe and flagged shares of a group's footage, under the present thresholds and the proposed ones."""

from physgrade.analysis.calibrate.footage import Group
from physgrade.analysis.calibrate.real import severity_held_out
from physgrade.analysis.calibrate.report import GroupReport, Proposal, Shares
from physgrade.scoring.axes import SEVERE
from physgrade.scoring.flagged import flag, flag_held_out, mean_share
from physgrade.scoring.table import Ints
from physgrade.scoring.thresholds import Thresholds


def report_of(group: Group, proposal: Proposal, proposed: Thresholds, is_fitted_to_real: bool) -> GroupReport:
    real, generated, present = group.real, group.generated, group.thresholds
    before = Shares(
        real_severe=_pct_severe(real.severity(present)) if real else None,
        real_flagged=mean_share(real.flags.pct) if real else None,
        generated_severe=_pct_severe(generated.severity(present)),
        generated_flagged=mean_share(generated.flags.pct),
    )

    real_severe, real_flagged, generated_flagged = None, before.real_flagged, before.generated_flagged
    if real:
        real_severe = _pct_severe(severity_held_out(real, present) if is_fitted_to_real else real.severity(proposed))
    # Until its cuts change, each cell keeps those of its own ground truth, which are not the group's.
    if any(change.section == "segments" for change in proposal.changes):
        rule = proposed.segments
        cuts = group.cuts | {name: cut for name, cut in rule["cuts"].items() if name in rule["axes"]}
        generated_flagged = mean_share(flag(generated.segments, cuts).pct)
        if real:
            # The present thresholds do not give the newly frozen cuts, so these are fitted again without each fold.
            real_flagged = mean_share(
                flag_held_out(real.segments, cuts, present if is_fitted_to_real else proposed).pct
            )

    return GroupReport(
        name=group.name,
        cells=group.cells,
        n_real_clips=int((real.severity(present) > 0).sum()) if real else 0,
        n_generated_clips=int((generated.severity(present) > 0).sum()),
        before=before,
        after=Shares(real_severe, real_flagged, _pct_severe(generated.severity(proposed)), generated_flagged),
        **vars(proposal),
    )


def _pct_severe(severity: Ints) -> float | None:
    scored = severity[severity > 0]
    return round(100 * float((scored >= SEVERE).mean()), 4) if len(scored) else None
