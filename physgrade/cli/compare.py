"""`physgrade compare`"""

from typing import Annotated, Literal

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.terminal import note, say, say_json
from physgrade.scoring.names import BASELINE_METHOD

Baseline = Annotated[str, Parameter(help="The method that the others are held against.")]


def compare(
    *,
    out: Out = DEFAULT_OUT,
    baseline: Baseline = BASELINE_METHOD,
    cells: list[str] | None = None,
    format: Literal["table", "json", "csv", "markdown", "latex"] = "table",
    by_axis: bool = False,
    left_out: bool = False,
) -> None:
    """Hold each method against the baseline, on the same episodes.

    Parameters
    ----------
    cells
        Only the cells that match this glob, or lie below this folder. Can be repeated.
    format
        How to print it.
    by_axis
        Also show each cell's rows for each axis. JSON and CSV always have them.
    left_out
        List the clips that are in no pair, and why. JSON always has them.
    """
    from physgrade.analysis.compare.folder import compare_stored
    from physgrade.cli import compare_data, compare_tables, documents
    from physgrade.store.output import OutputFolder

    comparison = compare_stored(OutputFolder(out), baseline, cells or ())
    if format == "json":
        say_json(compare_data.as_json(comparison))
    elif format == "csv":
        say(compare_data.left_out_csv(comparison) if left_out else compare_data.as_csv(comparison))
    else:
        write = {"table": documents.plain, "markdown": documents.markdown, "latex": documents.latex}[format]
        tables = compare_tables.for_a_paper if format == "latex" else compare_tables.tables_of
        say(write(*(compare_tables.left_out_table(comparison) if left_out else tables(comparison, by_axis))))
        if format == "table" and not left_out and compare_tables.left_out_of(comparison):
            note("Add --left-out to list the clips that are in no pair.")
