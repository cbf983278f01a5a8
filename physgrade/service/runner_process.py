"""The service's runner: a child process that registers the deployments, given as JSON, and starts their runs."""

import asyncio
import os
import pkgutil
import sys

import orjson

from physgrade.deployments.definitions import Definition
from physgrade.service.lifeline import end_with_parent
from physgrade.service.session import load_prefect

_POLL_S = 1  # with the default of 10, most of the time from an edit to new scores is waiting


async def _serve(definitions: list[Definition], ready: int) -> None:
    from prefect.client.schemas.actions import DeploymentScheduleCreate
    from prefect.events import DeploymentEventTrigger
    from prefect.runner import Runner
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    runner = Runner(limit=1, query_seconds=_POLL_S, prefetch_seconds=0, pause_on_shutdown=False)
    for definition in definitions:
        flow = pkgutil.resolve_name(definition.pop("entrypoint"))
        deployment = await flow.ato_deployment(
            schedules=[
                DeploymentScheduleCreate.from_schedule(Cron(s.pop("cron"), **s))
                for s in definition.pop("schedules", [])
            ],
            triggers=[DeploymentEventTrigger(**trigger) for trigger in definition.pop("triggers", [])],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **definition,
        )
        await runner.aadd_deployment(deployment)
    os.write(ready, b"!")
    await runner.start()


if __name__ == "__main__":
    end_with_parent()
    load_prefect(verbose=True)  # the parent has chosen the logging, in the environment
    asyncio.run(_serve(*orjson.loads(sys.argv[1])))
