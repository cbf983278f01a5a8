"""Calibrating on what an output folder has stored."""

from pathlib import Path

from physgrade.analysis.calibrate.footage import Group, groups_of, pct_severe
from physgrade.analysis.calibrate.labels import read_labels
from physgrade.analysis.calibrate.rated import join_labels
from physgrade.analysis.calibrate.real import propose_from_real, severity_held_out
from physgrade.analysis.calibrate.report import Calibration, GroupReport, Proposal, Shares, UnusedRow
from physgrade.analysis.calibrate.text import thresholds_text
from physgrade.analysis.stored import current_cells
from physgrade.errors import SetupError
from physgrade.scoring.flagged import flag, flag_held_out, mean_share
from physgrade.scoring.thresholds import Thresholds
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.output import OutputFolder
from physgrade.store.records import Change, RunRecord
from physgrade.store.settings import Settings, last_valid_thresholds, load_thresholds
from physgrade.wording import counted


def calibrate_stored(out: OutputFolder, labels_file: Path | None = None) -> Calibration:
    labels = read_labels(labels_file) if labels_file else None
    status, cells = current_cells(out)
    notes = list(status.notes)
    if outdated := sum(cell.stale and cell.change != Change.THRESHOLDS for cell in status.cells):
        notes.append(f"Stale, and so taken as they were when last scored: {counted(outdated, 'cell')}.")
    present = _present_thresholds(out, status.run, notes)
    groups = groups_of(filter(None, cells.values()), present)

    unused: list[UnusedRow] = []
    if labels:
        # scikit-learn takes a second to import, and only this branch needs it.
        from physgrade.analysis.calibrate.fitting import propose_from_ratings

        rated, unused = join_labels(labels, groups)
        if len(unused) == len(labels):
            first = next(row for row, label in zip(unused, labels, strict=True) if label.level)
            raise SetupError(
                f"No row of {labels_file} can be used. Line {first.line} has {first.video!r:.200}, and {first.reason}. "
                f"A `video` is a clip's path, such as {groups[0].generated.videos[0]}, or an end that fits one clip."
            )
        proposals = [propose_from_ratings(group) for group in rated]
    else:
        proposals = [propose_from_real(group) for group in groups]

    pairs = list(zip(groups, proposals, strict=True))
    text = thresholds_text(present, [(group, proposal.changes) for group, proposal in pairs])
    proposed = ThresholdsFile.parse(text, "Your thresholds file, with the new sections added,")
    reports = [_report(group, proposal, proposed.for_cell(group.cells[0]), not labels) for group, proposal in pairs]
    return Calibration(text, reports, len(labels) if labels else None, unused, notes)


def _present_thresholds(out: OutputFolder, run: RunRecord, notes: list[str]) -> ThresholdsFile:
    path = settings.thresholds if (settings := Settings.remembered(out)) else run.thresholds_file
    # `physgrade calibrate > thresholds.toml` empties that file before the command starts.
    if path and path.is_file() and not path.stat().st_size and (last := last_valid_thresholds(out, path)):
        notes.append(f"{path} is empty, so the present settings were taken from the last run's copy of it.")
        return last
    return load_thresholds(path)


def _report(group: Group, proposal: Proposal, proposed: Thresholds, is_fitted_to_real: bool) -> GroupReport:
    real, generated, present = group.real, group.generated, group.thresholds
    real_before = real_after = flagged_before = flagged_after = None
    cuts_changed = any(change.section == "segments" for change in proposal.changes)
    cuts = group.cuts | {
        name: cut for name, cut in proposed.segments["cuts"].items() if name in proposed.segments["axes"]
    }
    if real:
        real_before = pct_severe(real.severity(present))
        real_after = pct_severe(severity_held_out(real, present) if is_fitted_to_real else real.severity(proposed))
        flagged_before = flagged_after = mean_share(real.flags.pct)
        if cuts_changed:
            # Under the present thresholds a cut that is not given is fitted again without each fold.
            flagged_after = mean_share(
                flag_held_out(real.segments, cuts, present if is_fitted_to_real else proposed).pct
            )
    severity = generated.severity(present)
    generated_flags = flag(generated.segments, cuts) if cuts_changed else generated.flags
    return GroupReport(
        name=group.name,
        cells=group.cells,
        n_real_clips=int((real.severity(present) > 0).sum()) if real else 0,
        n_generated_clips=int((severity > 0).sum()),
        before=Shares(real_before, flagged_before, pct_severe(severity), mean_share(generated.flags.pct)),
        after=Shares(
            real_after, flagged_after, pct_severe(generated.severity(proposed)), mean_share(generated_flags.pct)
        ),
        **vars(proposal),
    )
