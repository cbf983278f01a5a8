"""`physgrade status`"""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from physgrade.cli.flags import DEFAULT_OUT, Json, Out
from physgrade.cli.terminal import say, say_json

if TYPE_CHECKING:
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Status


def status(*, out: Out = DEFAULT_OUT, json: Json = False) -> None:
    """Say how the last run went, and which cells need attention."""
    from physgrade.store.output import OutputFolder
    from physgrade.store.status import Status

    folder = OutputFolder(out)
    if json:
        say_json(_as_json(Status.of(folder)))
    else:
        _say(Status.of(folder), folder)


def _as_json(status: "Status") -> dict[str, Any]:
    run = status.run.model_dump(mode="json", exclude={"cells", "catalog"})
    return {
        "format_version": run.pop("format_version"),
        "run": run,
        "thresholds_error": status.thresholds_error,
        "service": status.service and status.service.model_dump(mode="json", exclude={"format_version"}),
        "missed_run": status.missed_run,
        "cells": [
            cell.model_dump(mode="json", exclude={"scores"})
            | {
                "scored_at": cell.scores and cell.scores.scored_at,
                "signature": cell.scores and dict(cell.scores.signature),
            }
            for cell in status.cells
        ],
    }


def _say(status: "Status", out: "OutputFolder") -> None:
    from physgrade.cli.report import MOST_ROWS, command, push_line, report_setbacks
    from physgrade.wording import counted

    run, service = status.run, status.service
    outcome = {"running": "is in progress", "interrupted": "was interrupted"}.get(run.outcome, run.outcome)
    result = run.error or (run.counts_text + "." if run.outcome in ("completed", "failed") else "")
    say(f"Run {run.id} ({run.trigger}, {_when(run.started)}) {outcome}. {result}".rstrip())
    say(f"Source: {run.source}" + (f" at {run.source_commit}" if run.source_commit else ""))
    say(f"Thresholds: {run.thresholds_file or 'the defaults'} ({run.thresholds_hash})")
    if run.push:
        say(push_line(run.push))
    if service and service.is_running:
        say(f"Next run: {_when(service.next_run)}. Monitor: {service.monitor_url}")
    elif service:
        say("The service is stopped.")
    if status.missed_run:
        say(f"Nothing ran at {_when(status.missed_run)}, when a run was due.")
    if status.thresholds_error:
        say(f"The thresholds file is invalid. {status.thresholds_error}")
    for warning in run.warnings:
        say(warning)

    cells = status.needing_attention
    say(f"Up to date: {len(status.cells) - len(cells)} of {counted(len(status.cells), 'cell')}.")
    if (unknown := run.n_listed - sum(cell.state != "missing" for cell in status.cells)) > 0:
        say(f"Not scored yet: {counted(unknown, 'more cell')} in the source.")
    if stale := [cell for cell in cells if not cell.error]:
        say()
        for cell in stale[:MOST_ROWS]:
            say(f"{cell.cell} is stale: {cell.change}.")
        more = f"{len(stale) - MOST_ROWS} more are stale. " if len(stale) > MOST_ROWS else ""
        say(f"{more}To rescore, run: {command('score', out)}")
    report_setbacks([cell for cell in cells if cell.error], out, was_pushing=bool(run.push))


def _when(time: datetime) -> str:
    from physgrade.store.records import now
    from physgrade.wording import duration

    span = duration(now() - time)
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}, " + (f"{span} ago" if time <= now() else f"in {span}")
