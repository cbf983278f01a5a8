"""`physgrade compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.gate import exit_code
from physgrade.cli.terminal import note, say, say_json
from physgrade.scoring.names import BASELINE_METHOD

if TYPE_CHECKING:
    from physgrade.analysis.compare.comparison import Comparison

Baseline = Annotated[str, Parameter(help="The method that the others are held against.")]
Format = Literal["table", "json", "csv", "table-csv", "markdown", "latex"]


def compare(
    *,
    out: Out = DEFAULT_OUT,
    baseline: Baseline = BASELINE_METHOD,
    cells: list[str] | None = None,
    format: Format = "table",
    plot: Path | None = None,
    detail: bool = False,
    by_axis: bool = False,
    left_out: bool = False,
    fail_on_worse: bool = False,
) -> int:
    """Hold each method against the baseline, on the same episodes. The baseline alone is held against real footage.

    Parameters
    ----------
    cells
        Only the cells that match this glob, or lie below this folder. Can be repeated.
    format
        How to print it. Markdown and LaTeX are fit to paste into a paper. csv has the details, and table-csv the table.
    plot
        Also draw it, in this .pdf, .svg or .png file.
    detail
        Show the tests on levels for each cell, method and axis instead. JSON and CSV always have them.
    by_axis
        As --detail, with each cell's rows for each axis.
    left_out
        List the clips that are in no pair, and why. JSON always has them.
    fail_on_worse
        Exit with 3 if any method is worse or mixed on any robot, or else with 1 if a cell could not be checked.
    """
    from physgrade.analysis.compare.folder import compare_stored
    from physgrade.store.output import OutputFolder

    with_details = detail or by_axis or left_out or format in ("json", "csv")
    comparison = compare_stored(OutputFolder(out), baseline, cells or (), with_details)
    if plot:
        comparison.plot(plot)
    _show(comparison, format, detail or by_axis, by_axis, left_out)
    if plot:
        note(f"The plot is in {plot}.")
    return exit_code(comparison.found_worse, comparison.unchecked) if fail_on_worse else 0


def _show(comparison: "Comparison", format: Format, detail: bool, by_axis: bool, left_out: bool) -> None:
    from physgrade.cli import compare_data, compare_detail, compare_table, documents, latex

    if format == "json":
        say_json(compare_data.as_json(comparison))
    elif format in ("csv", "table-csv"):
        has_details = comparison.methods and (format == "csv" or detail)
        as_csv = compare_data.details_csv if has_details else compare_data.table_csv
        say(compare_data.left_out_csv(comparison) if left_out else as_csv(comparison))
    elif left_out or (detail and comparison.methods):
        write = {"table": documents.plain, "markdown": documents.markdown, "latex": latex.fragment}[format]
        tables = compare_detail.for_a_paper if format == "latex" else compare_detail.tables_of
        say(write(*(compare_detail.left_out_table(comparison) if left_out else tables(comparison, by_axis))))
    else:
        forms = {
            "table": compare_table.as_plain,
            "markdown": compare_table.as_markdown,
            "latex": compare_table.as_latex,
        }
        say(forms[format](comparison))
    if format == "table" and not left_out and not comparison.is_against_real:
        if not detail:
            note("Add --detail for each cell and axis, or --left-out for any clips that are in no pair.")
        elif compare_detail.left_out_of(comparison):
            note("Add --left-out to list the clips that are in no pair.")
