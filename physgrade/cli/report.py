"""What the terminal shows of a run: its cells, then where the files are, and failures last."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from physgrade.cli.documents import Footnotes
from physgrade.cli.flags import DEFAULT_OUT
from physgrade.cli.terminal import note, say, table
from physgrade.scoring.axes import LEVELS
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellRecord, Push, RunRecord
from physgrade.store.regressions import lines_of
from physgrade.wording import absent_axes_notes, caveats, counted, percent, share, without_codes

MOST_ROWS = 24
_LEGEND = (
    "1 to 5: clips at each level, from clean to broken. Severe: the share of clips at 4 or 5.",
    "Flagged: the share of a clip's segments above the jerk or rigidity cut. Real: the same of real footage.",
)
_NO_FLAGGED_SHARE = (
    "A flagged share needs per-frame traces, and either enough real footage or cuts in the thresholds file."
)


def report_run(record: RunRecord, rows: Mapping[str, Mapping[str, Any]], out: OutputFolder) -> None:
    for warning in record.warnings:
        note(warning)
    selected = [cell for cell in record.cells if cell.selected]
    if good := [rows[cell.cell] for cell in selected if cell.state in ("scored", "reused")]:
        say(_cells_table(good) + "\n")
    say(f"{record.counts_text}. The files are in {shown_path(out.root)}; browse them with: {command('ui', out)}")
    if left := sum(cell.stale and not cell.selected for cell in record.cells):
        say(f"Not selected, and stale: {counted(left, 'cell')}.")
    if record.push:
        say(push_line(record.push))
    if record.regressions:
        say("\n".join(["", *lines_of(record.regressions)]))
    report_setbacks([cell for cell in selected if cell.error], out, was_pushing=bool(record.push))


def report_setbacks(cells: list[CellRecord], out: OutputFolder, was_pushing: bool) -> None:
    if cells:
        say()
    for cell in sorted(cells, key=lambda cell: cell.state == "failed"):
        kept = " Its last good scores are kept, marked stale." if cell.stale else ""
        state = "failed" if cell.state == "failed" else "is missing"
        say(f"{cell.cell} {state}: {without_codes(str(cell.error))}{kept}")
    if failed := [cell.cell for cell in cells if cell.state == "failed"]:
        again = command("score", out, *(["--cells", failed[0]] if len(failed) == 1 else []))
        say(f"Then run{', with the same push flags' if was_pushing else ''}: {again}")


def push_line(push: Push) -> str:
    if push.error:
        return f"The push to {push.repo} failed. {push.error} The scores are kept, and the next --push sends them."
    if push.n_files:
        return f"Pushed {counted(push.n_files, 'file')} to {push.repo} ({push.ref}) as {push.revision}: {push.url}"
    return f"Nothing to push: {push.repo} ({push.ref}) has these results at {push.revision}."


def command(name: str, out: OutputFolder, *more: str) -> str:
    """One that can be pasted into a shell in the current folder."""
    where = [] if out.root == DEFAULT_OUT.resolve() else ["--out", shown_path(out.root)]
    return shlex.join(["physgrade", name, *where, *more])


def shown_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _cells_table(rows: list[Mapping[str, Any]]) -> str:
    worst = sorted(rows, key=lambda row: (-row["n_severe"] / row["n_clips"], -(row["pct_flagged"] or 0)))[:MOST_ROWS]
    shown = rows if len(rows) <= MOST_ROWS else worst
    footnotes = Footnotes()
    shares = "severe", "real severe", "flagged", "real flagged"
    header = ["cell", "clips", "unscored", *map(str, LEVELS), *shares, "main failure", ""]
    lines = [
        [
            row["cell"],
            row["n_clips"],
            row["n_unscored"],
            *(row[f"n_level_{level}"] for level in LEVELS),
            share(row["n_severe"], row["n_clips"]),
            share(row["gt_n_severe"], row["gt_n_clips"]),
            percent(row["pct_flagged"], decimals=1),
            percent(row["gt_pct_flagged"], decimals=1),
            row["main_failure"] or "-",
            footnotes.marks(caveats(row)),
        ]
        for row in shown
    ]
    unflagged = [_NO_FLAGGED_SHARE] if any(row["pct_flagged"] is None for row in shown) else []
    notes = [*_LEGEND, *unflagged, *absent_axes_notes(rows), *footnotes.lines]
    if hidden := len(rows) - len(shown):
        marked = sum(bool(caveats(row)) for row in rows) - sum(bool(caveats(row)) for row in shown)
        more = f", {marked} of them with a caveat" if marked else ""
        notes.append(f"These are the worst {len(shown)} cells. The monitor has the other {hidden}{more}.")
    return "\n".join([table(header, lines, left=(0, len(header) - 2, len(header) - 1)), "", *notes])
