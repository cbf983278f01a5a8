"""What the terminal shows of a calibration."""

from collections import Counter

from physgrade.analysis.calibrate.report import Calibration, Estimate, GroupReport, UnusedRow
from physgrade.cli.change_tables import first_of, percent_change
from physgrade.cli.documents import Footnotes, Table, plain
from physgrade.cli.report import MOST_ROWS, command
from physgrade.store.output import OutputFolder
from physgrade.wording import counted


def text_of(found: Calibration, out: OutputFolder) -> str:
    footnotes = Footnotes()
    tables = [_shares_table(found.groups, footnotes)]
    notes = ["Severe is level 4 or 5. A real clip is held out from whatever was fitted to real footage."]
    if any(group.trials for group in found.groups):
        tables.append(_agreement_table(found.groups))
        notes.append("Agreement is on five folds of whole episodes, with 95% intervals. Kappa has quadratic weights.")
    if found.unused_rows:
        tables.append(_unused_table(found.unused_rows))
    notes += [*footnotes.lines, *found.notes]
    if found.n_label_rows:
        reasons = Counter(row.reason for row in found.unused_rows)
        left_out = "".join(f" Left out because {reason}: {count:,}." for reason, count in reasons.most_common())
        notes.append(
            f"Used {found.n_label_rows - len(found.unused_rows):,} of {counted(found.n_label_rows, 'row')}.{left_out}"
        )
    if n_changes := sum(len(group.changes) for group in found.groups):
        advice = command("whatif", out, "--thresholds", "FILE")
        last = f"The file changes {counted(n_changes, 'setting')}. Save it, and try it with: {advice}"
    else:
        last = "The file changes nothing: it has your present settings."
    return f"{plain(tables, notes)}\n{last}"


def _shares_table(groups: list[GroupReport], footnotes: Footnotes) -> Table:
    rows = [
        [
            group.name,
            f"{group.n_real_clips:,}",
            *map(percent_change, vars(group.before).values(), vars(group.after).values()),
            footnotes.marks(group.notes),
        ]
        for group in groups
    ]
    header = [
        "robot/view/model",
        "real clips",
        "real severe",
        "real flagged",
        "generated severe",
        "generated flagged",
        "",
    ]
    return Table("Before and after", header, rows, left=(0, 6))


def _agreement_table(groups: list[GroupReport]) -> Table:
    rows = []
    for group in groups:
        for trial in group.trials:
            labels = [
                group.name,
                f"  {counted(trial.n_ratings, f'{trial.unit} rating')}",
                f"  {counted(trial.n_episodes, 'episode')}",
            ]
            ways = {
                "present": trial.present,
                "fitted, proposed" if trial.helps else "fitted": trial.fitted,
                "commonest class": trial.commonest,
            }
            for label, (way, agreement) in zip(labels, ways.items(), strict=True):
                rows.append([label, way, *map(_estimate_text, vars(agreement).values())])
    header = ["robot/view/model", "thresholds", "accuracy", "balanced accuracy", "weighted kappa"]
    return Table("Agreement with the ratings, out of fold", header, rows, left=(0, 1))


def _unused_table(unused: list[UnusedRow]) -> Table:
    rows = [[str(row.line), row.video, row.reason] for row in unused[:MOST_ROWS]]
    return Table(first_of("Rows that were left out", len(unused)), ["line", "video", "why"], rows, left=(1, 2))


def _estimate_text(estimate: Estimate) -> str:
    return f"{estimate.value:z.2f} [{estimate.low:z.2f}, {estimate.high:z.2f}]"
