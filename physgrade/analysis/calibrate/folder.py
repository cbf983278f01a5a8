"""Calibrating on what an output folder has stored."""

from dataclasses import replace
from pathlib import Path

from physgrade.analysis.calibrate.footage import groups_of
from physgrade.analysis.calibrate.labels import read_labels
from physgrade.analysis.calibrate.rated import join_labels
from physgrade.analysis.calibrate.real import propose_from_real
from physgrade.analysis.calibrate.report import Calibration, UnusedRow
from physgrade.analysis.calibrate.shares import report_of
from physgrade.analysis.calibrate.text import thresholds_text
from physgrade.analysis.stored import current_cells
from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.output import OutputFolder
from physgrade.store.records import Change
from physgrade.store.settings import Settings, last_valid_thresholds, load_thresholds
from physgrade.store.status import Status
from physgrade.wording import counted


def calibrate_stored(out: OutputFolder, labels_file: Path | None = None) -> Calibration:
    labels = read_labels(labels_file) if labels_file else None
    status, cells = current_cells(out)
    present, notes = _present_thresholds(out, status)
    if outdated := sum(cell.stale and cell.change != Change.THRESHOLDS for cell in status.cells):
        notes.append(f"Stale, and so taken as they were when last scored: {counted(outdated, 'cell')}.")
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
    reports = [report_of(group, proposal, proposed.for_cell(group.cells[0]), not labels) for group, proposal in pairs]
    return Calibration(text, reports, len(labels) if labels else None, unused, notes)


def _present_thresholds(out: OutputFolder, status: Status) -> tuple[ThresholdsFile, list[str]]:
    """They come with the notes on the folder as a whole."""
    path = settings.thresholds if (settings := Settings.remembered(out)) else status.run.thresholds_file
    # In `physgrade calibrate > thresholds.toml`, the shell empties that file before the command starts.
    if path and path.is_file() and not path.stat().st_size and (last := last_valid_thresholds(out, path)):
        emptied = (
            f"{path} was empty, as it is if the output goes there. Its settings were taken from the last run's copy, "
            "without any edits that you made since."
        )
        return last, [*replace(status, thresholds_error=None).notes, emptied]
    return load_thresholds(path), status.notes
