"""What the terminal shows of a what-if."""

from collections import Counter

from physgrade.analysis.compare.comparison import REAL_FOOTAGE, Measure
from physgrade.analysis.compare.text import difference_text
from physgrade.analysis.whatif.effects import Flip, GroupFlip, LevelChanges, WhatIf
from physgrade.cli.change_tables import arrow, cells_table, first_of
from physgrade.cli.documents import Footnotes, Table, plain
from physgrade.cli.report import MOST_ROWS
from physgrade.scoring.axes import LEVELS, SEVERE, VERDICTS
from physgrade.wording import counted, p_text, share

_CALIBRATE = "To fit the thresholds to the pose reader, run: physgrade calibrate"


def text_of(found: WhatIf, baseline: str) -> str:
    if not found.cells:
        return plain([], [f"Thresholds {found.thresholds} would change no score.", *found.notes])
    footnotes = Footnotes()
    tables = [_levels_table("Generated clips", found.levels)]
    if any(map(any, found.gt_levels.table)):
        tables.append(_levels_table("Real footage", found.gt_levels))
    tables.append(cells_table("Cells that would move most", found.cells, footnotes))
    against = REAL_FOOTAGE if found.flips is None else baseline
    tables += [_group_flips_table(found.group_flips, against, footnotes)] if found.group_flips else []
    tables += [_flips_table(found.flips, baseline, footnotes)] if found.flips else []
    if found.group_flips is None:
        flips = f"No conclusion was checked: that needs scores of {baseline} (--baseline)."
    else:
        how_many = counted(len(found.group_flips), "conclusion") if found.group_flips else "No conclusion"
        flips = f"{how_many} against {against} would flip"
        flips += f", and {len(found.flips):,} in the details." if found.flips else "."
    totals = {"Events": found.n_events, "beyond the ground truth": found.n_beyond_gt, "too smooth": found.n_too_smooth}
    unreliable = Counter(
        arrow(*(", ".join(axes) or "none" for axes in both)) for both in found.unreliable_axes.values()
    )
    summary = [
        f"Thresholds {found.thresholds} would rescore {counted(len(found.cells), 'cell')}. {flips}",
        "; ".join(f"{name}: {old:,} -> {new:,}" for name, (old, new) in totals.items()) + ".",
        *(f"Unreliable axes: {change}, in {counted(count, 'cell')}." for change, count in unreliable.items()),
        *([_CALIBRATE] if any(then for _, then in found.unreliable_axes.values()) else []),
        *found.notes,
        "Nothing was written.",
    ]
    return f"{plain(tables, footnotes.lines)}\n\n{plain([], summary)}"


def _levels_table(subject: str, changes: LevelChanges) -> Table:
    counts = changes.table
    total, same = sum(map(sum, counts)), sum(row[level] for level, row in enumerate(counts))
    severe = sum(map(sum, counts[SEVERE - 1 :])), sum(sum(row[SEVERE - 1 :]) for row in counts)
    title = f"{subject}: {total - same:,} of {total:,} would change level"
    title += f"; severe or broken {arrow(*(share(count, total) for count in severe))}"
    for count, state in ((changes.newly_unscored, "unscored"), (changes.newly_scored, "scored")):
        title += f"; {count:,} more would be {state}" if count else ""
    rows = [
        [f"{level} {verdict}", *(f"{count:,}" if count else "." for count in row)]
        for level, verdict, row in zip(LEVELS, VERDICTS, counts, strict=True)
    ]
    return Table(title, ["now", *(f"to {level}" for level in LEVELS)], rows, left=(0,))


def _group_flips_table(flips: list[GroupFlip], against: str, footnotes: Footnotes) -> Table:
    def change(flip: GroupFlip, measure: Measure) -> str:
        return arrow(*(difference_text(entry.differences.get(measure)) for entry in (flip.old, flip.new)))

    rows = [
        [
            flip.group,
            flip.new.name,
            arrow(flip.old.conclusion, flip.new.conclusion),
            change(flip, "flagged"),
            change(flip, "severe"),
            footnotes.marks(flip.new.caveats),
        ]
        for flip in flips[:MOST_ROWS]
    ]
    title = first_of(f"Conclusions against {against} that would flip", len(flips))
    return Table(
        title, ["robot", "method", "conclusion", "flagged, in points", "severe, in points", ""], rows, (0, 1, 2, 5)
    )


def _flips_table(flips: list[Flip], baseline: str, footnotes: Footnotes) -> Table:
    rows = [
        [
            flip.name,
            flip.axis or "overall",
            arrow(flip.old.conclusion, flip.new.conclusion),
            arrow(difference_text(flip.old.net_worse), difference_text(flip.new.net_worse)),
            arrow(p_text(flip.old.p_holm), p_text(flip.new.p_holm)),
            footnotes.marks(flip.caveats),
        ]
        for flip in flips[:MOST_ROWS]
    ]
    title = first_of(f"Conclusions on levels against {baseline} that would flip, by cell and axis", len(flips))
    return Table(
        title, ["method or cell", "axis", "conclusion", "net worse %", "p (Holm)", "caveats"], rows, (0, 1, 2, 5)
    )
