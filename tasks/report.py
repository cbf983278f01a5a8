"""Closing the run's record, and telling Prefect's UI what happened."""

import re

import httpx
import msgspec
from prefect.artifacts import create_link_artifact, create_markdown_artifact, create_table_artifact
from prefect.context import FlowRunContext

from physgrade.notify import notify
from physgrade.progress import Ended, announce
from physgrade.store.records import RunRecord
from physgrade.store.regressions import lines_of
from physgrade.store.running import save_finished
from physgrade.tasks.common import log, step
from physgrade.tasks.dead_runs import end_interrupted_runs
from physgrade.tasks.publish import PushError
from physgrade.tasks.write import Results
from physgrade.wording import counted, share

_MOST_TABLE_ROWS = 500


@step("finish")
def finish_run(results: Results, pushed: Results | PushError | None) -> Results:
    latest = pushed.results if isinstance(pushed, PushError) else pushed or results
    if isinstance(latest, Exception):  # The push could not even save the record.
        raise latest
    record = save_finished(latest.out, latest.record)
    announce(Ended(record))
    return msgspec.structs.replace(latest, record=record)


@step("report")
def report(results: Results) -> None:
    """The folder is free by now, and a server that does not answer cannot fail the run."""
    record = results.record
    _notify_of_regressions(record)
    try:
        create_markdown_artifact(_summary(record), key="physgrade-summary")
        failures = "\n".join(f"- {_as_text(cell.cell)}: {_as_text(cell.error)}" for cell in record.failures)
        create_markdown_artifact(failures or "No cell failed.", key="physgrade-failed-cells")
        if rows := scored_cells(results):
            create_table_artifact(rows, key="physgrade-scored-cells", description="The cells that this run scored.")
        if record.push and record.push.url:
            create_link_artifact(record.push.url, f"{record.push.repo} at {record.push.revision}", "physgrade-revision")
        end_interrupted_runs(results.out, record.id)
    except httpx.HTTPError as error:
        log(f"The run's artifacts could not be stored ({type(error).__name__}).")


def scored_cells(results: Results) -> list[dict[str, object]]:
    """Worst first."""
    cells = [
        (cell, results.catalog.cells[cell.cell])
        for cell in results.record.cells
        if cell.selected and cell.state == "scored"
    ]
    cells.sort(key=lambda pair: -pair[1]["n_severe"] / pair[1]["n_clips"])
    return [
        {
            "cell": cell.cell,
            "why": str(cell.change),
            "clips": row["n_clips"],
            "severe or broken": share(row["n_severe"], row["n_clips"]),
            "main failure": row["main_failure"] or "-",
        }
        for cell, row in cells[:_MOST_TABLE_ROWS]
    ]


def _notify_of_regressions(record: RunRecord) -> None:
    """Once for each, and only for deployments: a run from the command line has its user in front of it."""
    news = [found for found in record.regressions if found.run == record.id]
    if news and (context := FlowRunContext.get()) and context.flow_run and context.flow_run.deployment_id:
        notify(f"physgrade: {counted(len(news), 'cell')} got worse in run {record.id}", "\n".join(lines_of(news)))


def _summary(record: RunRecord) -> str:
    facts = {
        "run": record.id,
        "cells": record.counts_text,
        "source": record.source,
        "source commit": record.source_commit,
        "thresholds": record.thresholds_hash,
        "pushed revision": record.push and record.push.revision,
        "push failed": record.push_error,
        "got worse": ", ".join(found.cell for found in record.regressions),
        "warnings": " ".join(record.warnings),
    }
    return "\n".join(f"- **{name}**: {_as_text(value)}" for name, value in facts.items() if value)


def _as_text(value: object) -> str:
    """A code span, in which Markdown leaves names and causes alone."""
    return "`" + re.sub(r"[`\s]+", " ", str(value)) + "`"
