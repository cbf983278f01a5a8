"""A comparison as a figure: a row of panels for each robot, model and view."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from physgrade.analysis.compare.comparison import REAL_FOOTAGE, Comparison, Entry, Estimate, Group, Measure
from physgrade.analysis.compare.text import difference_heading, explanation
from physgrade.errors import SetupError

# Without dates, the same scores give the same bytes.
_METADATA: dict[str, dict[str, str | None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
_STYLE: dict[Any, object] = {
    "font.size": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.linewidth": 0.6,
    "ytick.left": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "physgrade",
    "text.parse_math": False,  # names come from the data
}
_INK, _REAL = "#1a2030", "#08756b"
_COLOURS = {"worse": "#b5301a", "better": "#1559b7", "mixed": "#9a6700", "inconclusive": "#5b6476"}
_MARKERS = {"worse": "D", "better": "s", "inconclusive": "o"}
_WIDTH, _ROW_HEIGHT, _GROUP_HEIGHT, _LINE_HEIGHT = 7.2, 0.16, 0.7, 0.125  # in inches
_CHARACTERS_A_LINE = 145


def save_plot(comparison: Comparison, path: Path) -> None:
    if path.suffix.lower() not in _METADATA:
        raise SetupError(f"Cannot draw a plot as {path.name}. Give a name that ends in .pdf, .svg or .png.")
    with matplotlib.rc_context(_STYLE):
        figure = draw(comparison)
        try:
            figure.savefig(path, dpi=200, metadata=_METADATA[path.suffix.lower()])
        except OSError as error:
            raise SetupError(f"Cannot write {path}: {error.strerror}. Choose another place for the plot.") from error


def draw(comparison: Comparison) -> Figure:
    shown = [group.caveats + [text for entry in group.entries for text in entry.caveats] for group in comparison.groups]
    marked = " † A caveat applies; the table of `physgrade compare` gives it." if any(shown) else ""
    notes = [explanation(comparison) + marked, *comparison.notes, comparison.signature.text]
    lines = [line for note in notes for line in textwrap.wrap(note.replace("`", ""), _CHARACTERS_A_LINE)]
    heights = [_GROUP_HEIGHT + _ROW_HEIGHT * len(_methods(group)) for group in comparison.groups]
    heights.append(0.25 + _LINE_HEIGHT * len(lines))
    figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
    *parts, foot = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
    panels = [(m, is_share) for m in comparison.measures for is_share in (True, False) if m != "levels" or not is_share]
    for part, group in zip(parts, comparison.groups, strict=True):
        part.suptitle(_marked(group.name, group.caveats), x=0.01, ha="left", fontweight="bold", fontsize=8.5)
        row = part.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (measure, is_share) in zip(row, panels, strict=True):
            axes.set_xlabel(f"{measure} %" if is_share else _heading(measure, comparison))
            if any(entry.share(measure) if is_share else entry.differences.get(measure) for entry in group.entries):
                (_shares if is_share else _differences)(axes, group, measure)
                axes.xaxis.set_major_locator(MaxNLocator(4 if len(panels) <= 4 else 3, steps=[1, 2, 5, 10]))
                axes.grid(axis="y", color="#e6e8ec", linewidth=0.5)
            else:
                axes.set_xticks([])
                axes.text(0.5, 0.5, "n/a", ha="center", va="center", transform=axes.transAxes)
        _name_rows(row[0], row[-1], _methods(group))
    if any(entry.role == "real" for entry in comparison.entries):
        foot.legend([Line2D([], [], color=_REAL, linestyle="--")], [REAL_FOOTAGE], loc="upper left", frameon=False)
    foot.text(0.01, 0.04, "\n".join(lines), fontsize=6.2, color=_COLOURS["inconclusive"], va="bottom")
    return figure


def _methods(group: Group) -> list[Entry]:
    return [entry for entry in group.entries if entry.role != "real"]


def _marked(name: str, caveats: list[str]) -> str:
    return f"{name} †" if caveats else name


def _heading(measure: Measure, comparison: Comparison) -> str:
    heading = difference_heading(measure, comparison)
    return heading if measure == "levels" else f"points {heading}"


def _shares(axes: Axes, group: Group, measure: Measure) -> None:
    for place, entry in enumerate(_methods(group)):
        if share := entry.share(measure):
            _interval(axes, place, share, _INK, "o")
    if real := next((entry.share(measure) for entry in group.entries if entry.role == "real"), None):
        axes.axvspan(100 * real.low, 100 * real.high, color=_REAL, alpha=0.1, linewidth=0)
        axes.axvline(100 * real.value, color=_REAL, linestyle="--", linewidth=1, clip_on=False, label=REAL_FOOTAGE)
    axes.set_xlim(0, min(max(axes.get_xlim()[1], 5), 100))


def _differences(axes: Axes, group: Group, measure: Measure) -> None:
    axes.axvline(0, color=_INK, linewidth=0.6)
    for place, entry in enumerate(_methods(group)):
        if gap := entry.differences.get(measure):
            is_open = gap.direction == "inconclusive"
            _interval(axes, place, gap, _COLOURS[gap.direction], _MARKERS[gap.direction], is_open)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, -0.1 * high, -1), max(high, -0.1 * low, 1))


def _interval(axes: Axes, place: int, estimate: Estimate, colour: str, marker: str, is_open: bool = False) -> None:
    axes.plot([100 * estimate.low, 100 * estimate.high], [place, place], color=colour, solid_capstyle="butt", lw=1.1)
    face = "white" if is_open else colour
    axes.plot(100 * estimate.value, place, marker, color=colour, markerfacecolor=face, markersize=3.3, clip_on=False)


def _name_rows(first: Axes, last: Axes, entries: list[Entry]) -> None:
    first.set_yticks(range(len(entries)), [_marked(textwrap.fill(entry.name, 28), entry.caveats) for entry in entries])
    first.set_ylim(len(entries) - 0.4, -0.6)
    for place, entry in enumerate(entries):
        word, colour = entry.conclusion or "baseline", _COLOURS[entry.conclusion or "inconclusive"]
        last.annotate(word, (1.06, place), xycoords=("axes fraction", "data"), va="center", color=colour)
    # The longest word, unseen, makes the panels of all groups line up.
    last.annotate("inconclusive", (1.06, 0), xycoords=("axes fraction", "data"), va="center", alpha=0)
