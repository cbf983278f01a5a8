"""`physgrade score`"""

from typing import TYPE_CHECKING

from physgrade.cli.flags import ScoreFlags, Source, Verbose

if TYPE_CHECKING:
    from physgrade.tasks.request import Request


def score(source: Source = None, /, *, flags: ScoreFlags | None = None, verbose: Verbose = False) -> int:
    """Score the cells that changed, and push the results if asked to.

    Exits with 0 if all is done, 1 if a cell or the push failed and the rest is done, and 2 if nothing could start.
    """
    return run_and_report((flags or ScoreFlags()).request(source), verbose)


def run_and_report(request: "Request", verbose: bool) -> int:
    from physgrade.cli.progress import ProgressBar
    from physgrade.cli.report import report_run
    from physgrade.service.supervisor import run_scoring
    from physgrade.store.catalog import catalog_of
    from physgrade.store.output import OutputFolder

    with ProgressBar() as progress:
        record = run_scoring(request, progress.show, verbose)
    out = OutputFolder(request.out)
    report_run(record, catalog_of(out, record).cells, out)
    return 1 if record.trouble else 0
