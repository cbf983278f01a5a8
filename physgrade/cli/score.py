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
    from physgrade.service.session import prefect_session
    from physgrade.tasks.run import Run

    with ProgressBar() as progress, Run(request, progress) as run:
        run.prepare()  # before Prefect loads, so that the workers score meanwhile
        progress.busy("starting Prefect")
        with prefect_session(verbose):
            progress.busy("")
            from physgrade.flows.score import score_by_hand

            state = score_by_hand(request)
            if not run.record.finished:
                state.result()  # raises what stopped the flow
    report_run(run.record, run.catalog.cells, run.out)
    return 1 if run.record.trouble else 0
