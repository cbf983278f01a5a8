"""Changed cells and moved clips, as `diff` and `whatif` show them."""

from physgrade.analysis.diff.changes import CellChange, MovedClip
from physgrade.cli.documents import Footnotes, Table
from physgrade.cli.report import MOST_ROWS
from physgrade.wording import percent, share


def arrow(old: object, new: object) -> str:
    return " -> ".join("-" if value is None else str(value) for value in (old, new))


def first_of(title: str, total: int) -> str:
    return title if total <= MOST_ROWS else f"{title} (the first {MOST_ROWS} of {total:,}; --json has all)"


def cells_table(title: str, cells: list[CellChange], footnotes: Footnotes) -> Table:
    rows = [
        [
            cell.cell,
            _arrow_if_changed(cell.old_n_clips, cell.new_n_clips),
            *(f"{count:,}" for count in (len(cell.clips), cell.n_worse, cell.n_better)),
            _arrow_if_changed(share(cell.old_n_severe, cell.old_n_clips), share(cell.new_n_severe, cell.new_n_clips)),
            percent_change(cell.old_pct_flagged, cell.new_pct_flagged),
            percent_change(cell.old_gt_pct_flagged, cell.new_gt_pct_flagged),
            ", ".join(f"{cause.kind} {footnotes.marks([cause.text])}" for cause in cell.causes),
            footnotes.marks(cell.caveats),
        ]
        for cell in cells[:MOST_ROWS]
    ]
    header = ["cell", "clips", "moved", "worse", "better", "severe", "flagged", "real flagged", "cause", ""]
    return Table(first_of(title, len(cells)), header, rows, left=(0, 8, 9))


def clips_table(cells: list[CellChange]) -> Table:
    clips = sorted((clip for cell in cells for clip in cell.clips), key=_distance, reverse=True)
    rows = [
        [
            clip.video,
            arrow(clip.old, clip.new),
            percent_change(clip.old_pct_flagged, clip.new_pct_flagged),
            ", ".join(f"{axis} {arrow(*levels)}" for axis, levels in clip.axes.items()),
            ", ".join(clip.causes),
        ]
        for clip in clips[:MOST_ROWS]
    ]
    header = ["video", "severity", "flagged", "axes", "cause"]
    return Table(first_of("Clips that moved", len(clips)), header, rows, left=(0, 3, 4))


def percent_change(old: float | None, new: float | None) -> str:
    return _arrow_if_changed(percent(old, decimals=1), percent(new, decimals=1))


def _arrow_if_changed(old: object, new: object) -> str:
    return str(new) if old == new else arrow(old, new)


def _distance(clip: MovedClip) -> tuple[int, float]:
    return abs((clip.new or 0) - (clip.old or 0)), abs((clip.new_pct_flagged or 0) - (clip.old_pct_flagged or 0))
