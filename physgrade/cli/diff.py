"""`physgrade diff`"""

from collections import Counter
from typing import TYPE_CHECKING

from physgrade.cli.flags import DEFAULT_OUT, Json, Out
from physgrade.cli.gate import exit_code
from physgrade.cli.terminal import say, say_json

if TYPE_CHECKING:
    from physgrade.analysis.diff.changes import Diff


def diff(
    run: int | None = None,
    later_run: int | None = None,
    /,
    *,
    out: Out = DEFAULT_OUT,
    json: Json = False,
    fail_on_worse: bool = False,
) -> int:
    """Say which clips moved between two runs, and why.

    Parameters
    ----------
    run
        A run's number. Alone, it is held against the run before it. Left out: the last two runs that differ.
    later_run
        The run to hold it against.
    fail_on_worse
        Exit with 3 if a cell's raw files changed and its clips got significantly worse, or else with 1 if a cell could
        not be checked.
    """
    from physgrade.analysis.diff.folder import diff_stored
    from physgrade.store.output import OutputFolder
    from physgrade.versions import FORMAT_VERSION

    found = diff_stored(OutputFolder(out), *((None, run) if later_run is None else (run, later_run)))
    if json:
        regressions = [regression.model_dump() for regression in found.regressions]
        say_json(
            {"format_version": FORMAT_VERSION, "n_moved": found.n_moved} | vars(found) | {"regressions": regressions}
        )
    else:
        _show(found)
    return exit_code(bool(found.regressions), found.unchecked) if fail_on_worse else 0


def _show(found: "Diff") -> None:
    from physgrade.cli.change_tables import cells_table, clips_table
    from physgrade.cli.documents import Footnotes, plain
    from physgrade.wording import counted

    say(found.headline)
    footnotes, notes = Footnotes(), list(found.notes)
    if kinds := Counter(cause.kind for cell in found.cells for cause in cell.causes):
        say("Causes: " + ", ".join(f"{kind} in {counted(count, 'cell')}" for kind, count in kinds.most_common()) + ".")
        notes.append("A clip has moved if a level or its flagged share changed. Worse and better count severities.")
        notes.append("A dash is unscored, absent or not measured.")
    tables = [cells_table("Cells that changed", found.cells, footnotes)] if found.cells else []
    tables += [clips_table(found.cells)] if found.n_moved else []
    if tables or notes:
        say("\n" + plain(tables, [*footnotes.lines, *notes]))
    for regression in found.regressions:
        say("\n".join(["", *regression.lines]))
