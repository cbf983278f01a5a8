"""What a run tells Prefect's UI, and whoever asked to be notified."""

import re
from typing import Any

from prefect import Flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import FlowRun, State
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from physgrade.notify import notify
from physgrade.store.records import RunRecord


def url_of_this_run() -> str | None:
    """None on the temporary server, which has no UI."""
    return flow_run.ui_url if get_current_settings().ui_url else None


def leave_artifacts(record: RunRecord) -> None:
    facts = {
        "run": record.id,
        "cells": record.counts_text,
        "source": record.source,
        "source commit": record.source_commit,
        "thresholds": record.thresholds_hash,
        "pushed revision": record.push and record.push.revision,
        "push failed": record.push_error,
        "warnings": " ".join(record.warnings),
    }
    summary = "\n".join(f"- **{name}**: {_as_text(value)}" for name, value in facts.items() if value)
    create_markdown_artifact(summary, key="physgrade-summary")
    failures = "\n".join(f"- {_as_text(cell.cell)}: {_as_text(cell.error)}" for cell in record.failures)
    create_markdown_artifact(failures or "No cell failed.", key="physgrade-failed-cells")


def _as_text(value: object) -> str:
    """A code span, in which Markdown leaves names and causes alone."""
    return "`" + re.sub(r"[`\s]+", " ", str(value)) + "`"


def notify_of_state(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A hook for failed and crashed runs. A run from the command line has its user in front of it."""
    if flow_run.deployment_id:
        notify(f"physgrade: run {flow_run.name} {state.type.value.lower()}", state.message or "No cause was given.")
