"""`physgrade score`"""

from physgrade.cli.flags import ScoreFlags, Source, Verbose


def score(source: Source = None, /, *, flags: ScoreFlags | None = None, verbose: Verbose = False) -> int:
    """Score the cells that changed, and push the results if asked to.

    Exits with 0 if all is done, 1 if a cell or the push failed and the rest is done, and 2 if nothing could start.
    """
    from physgrade.cli.progress import ProgressBar
    from physgrade.service.supervisor import flow_process

    with ProgressBar() as progress, flow_process("score", progress.show, verbose) as run:
        # These are imported while the flow's process imports Prefect.
        from physgrade.cli.report import report_run
        from physgrade.store.catalog import cell_rows
        from physgrade.store.output import OutputFolder

        record = run(request := (flags or ScoreFlags()).request(source))
    out = OutputFolder(request.out)
    report_run(record, cell_rows(out, record), out)
    return 1 if record.trouble else 0
