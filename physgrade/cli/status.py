"""`physgrade status`"""

from typing import TYPE_CHECKING

from physgrade.cli.flags import DEFAULT_OUT, Json, Out
from physgrade.cli.terminal import say, say_json

if TYPE_CHECKING:
    from physgrade.store.findings import Finding
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Setback, Status


def status(*, out: Out = DEFAULT_OUT, json: Json = False) -> None:
    """Say whether the scores are current and published, and what needs attention."""
    from physgrade.store.findings import status_as_json
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Status

    folder = OutputFolder(out)
    if json:
        say_json(status_as_json(Status.of(folder)))
    else:
        _say(Status.of(folder), folder)


def _say(status: "Status", out: "OutputFolder") -> None:
    from physgrade.store.findings import findings_of
    from physgrade.store.status import run_title
    from physgrade.wording import ago, clock, counted

    run, service, publication = status.run, status.service, status.publication
    for finding in findings_of(status):
        _say_finding(finding, status, out)
    for warning in status.warnings:
        say(warning)
    say()
    if status.cells:
        say(f"Up to date: {len(status.cells_that_are(None))} of {counted(len(status.cells), 'cell')}.")
    if publication and publication.revision:
        say(f"Published revision: {publication.revision} of {publication.destination.name}")
    counts = f" {run.counts_text}." if run.counts else ""
    say(f"{run_title(run)} ({run.trigger}, {clock(run.started)}, {ago(run.started)}).{counts}")
    say(f"Source: {run.source}" + (f", read at {run.source_commit}" if run.source_commit else ""))
    if run.thresholds_hash:
        say(f"Thresholds: {run.thresholds_file or 'the defaults'} ({run.thresholds_hash})")
    if service and service.is_running:
        say(f"Next run: {clock(service.next_run)}, {ago(service.next_run)}. Monitor: {service.monitor_url}")
    elif service:
        say("The service is stopped.")


def _say_finding(finding: "Finding", status: "Status", out: "OutputFolder") -> None:
    """With the cells that it is about, and the command that mends it."""
    from physgrade.cli.report import MOST_ROWS, command
    from physgrade.store.status import explanation
    from physgrade.wording import without_codes

    say(f"{finding.title}. {finding.detail}".rstrip())
    about: dict[str, Setback] = {"cells-failed": "failed", "missing": "missing", "stale": "stale"}
    cells = status.cells_that_are(about[finding.code]) if finding.code in about else []
    entries = [[f"{cell.cell}: {without_codes(explanation(cell))}"] for cell in cells]
    entries += [found.lines for found in status.run.regressions if finding.code == "regression"]
    for lines in entries[:MOST_ROWS]:
        say("\n".join(f"  {line}" for line in lines))
    if entries[MOST_ROWS:]:
        say(f"  And {len(entries) - MOST_ROWS:,} more, which --json lists.")

    if finding.remedy == "push" and status.publication:
        say(f"  To publish, run: {command('score', out)} {status.publication.destination.flags}")
    elif finding.code == "missing":
        say(f"  To drop their scores, run: {command('forget', out, '*', *status.forget_flags)}")
    elif finding.remedy or cells:
        has_a_cause = finding.kind == "failed" and finding.code != "run-interrupted"
        lead = "Mend the cause, then run" if has_a_cause else "To bring it up to date, run"
        say(f"  {lead}: {command('score', out, *status.push_flags)}")
