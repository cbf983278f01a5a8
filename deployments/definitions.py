"""What runs when. `serve` and prefect.yaml are both made from these definitions.

To write prefect.yaml again: python -m physgrade.deployments.definitions > deployments/prefect.yaml
"""

import re
import socket
from pathlib import Path
from typing import Any

import yaml

from physgrade.store.files import hash_of

DEFAULT_CRON, DEFAULT_TIMEZONE, DEFAULT_DEADLINE_HOURS = "0 2 * * *", "UTC", 6.0
THRESHOLDS_EVENT = "physgrade.thresholds.changed"

Definition = dict[str, Any]


def definitions(label: str, request: dict[str, Any], cron: str, timezone: str) -> dict[str, Definition]:
    """By trigger, in the terms of prefect.yaml.

    None has a concurrency limit, whose slot would stay held after a crash. The output folder's lock does that job.
    """

    def deployment(trigger: str, flow: str, description: str, **more: Any) -> Definition:
        return {
            "name": f"{trigger}-{label}",
            "entrypoint": f"physgrade.flows.score.{flow}",  # a module is found wherever physgrade is installed
            "description": description,
            "parameters": {"request": request | {"trigger": trigger, "keep_last_valid_thresholds": True}},
            **more,
        }

    nightly = {"cron": cron, "timezone": timezone, "slug": "nightly", "active": True}
    # The event carries no thresholds. Runs may start out of order, so each reads the file for itself.
    on_edit = {"type": "event", "expect": [THRESHOLDS_EVENT], "match": event_resource(label)}
    return {
        "nightly": deployment("nightly", "score", "Scores whatever changed.", schedules=[nightly]),
        "thresholds": deployment("thresholds", "score", "Rescores when the thresholds change.", triggers=[on_edit]),
        "retry": deployment("retry", "retry", "Covers what is not scored or published, or rescores `cells`."),
    }


def event_resource(label: str) -> dict[str, str]:
    return {"prefect.resource.id": f"physgrade.output.{label}"}


def label_of(out: Path) -> str:
    """Keeps the deployments of two output folders apart on one server."""
    name = re.sub(r"[^a-z0-9]+", "-", out.name.lower()).strip("-")[:30] or "scores"
    return f"{name}-{hash_of(socket.gethostname(), str(out))[:6]}"


def prefect_yaml() -> str:
    request = {
        "source": "{{ $PHYSGRADE_SOURCE }}",
        "out": "{{ $PHYSGRADE_OUT }}",
        "thresholds": "{{ $PHYSGRADE_THRESHOLDS }}",
        "push": False,
        "deadline_s": DEFAULT_DEADLINE_HOURS * 3600,
    }
    deployments = [
        definition | {"work_pool": {"name": "{{ $PHYSGRADE_POOL }}"}}
        for definition in definitions("{{ $PHYSGRADE_LABEL }}", request, DEFAULT_CRON, DEFAULT_TIMEZONE).values()
    ]
    # Workers have physgrade installed, so there is no code to pull. The step only keeps them out of this folder.
    pull = [{"prefect.deployments.steps.set_working_directory": {"directory": "."}}]
    header = "# physgrade on a work pool; see docs/service.md. Made from deployments/definitions.py.\n"
    return header + yaml.safe_dump({"name": "physgrade", "pull": pull, "deployments": deployments}, sort_keys=False)


if __name__ == "__main__":
    print(prefect_yaml(), end="")
