"""Making new cells: from poses to the raw files that the scoring flow reads."""

from typing import Any

from prefect import flow
from prefect.client.schemas import State
from prefect.futures import wait
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from physgrade.tasks.measure import MeasureRequest, Measuring, counts_text, measure_cell

_OPTIONS: dict[str, Any] = {
    "task_runner": ThreadPoolTaskRunner(max_workers=64),  # they only wait for the workers
    "persist_result": False,
}


@flow(name="physgrade-measure", **_OPTIONS)
def measure(request: MeasureRequest) -> State[Any]:
    """Measures the cells whose poses or robot changed. The state's result is the outcome of every cell."""
    run = Measuring(request)
    with run.opened():
        wait([measure_cell.submit(run, cell) for cell in run.to_measure])
    # Failed tasks alone would leave the flow Completed.
    ending = Failed if any(outcome.error for outcome in run.outcomes) else Completed
    return ending(message=counts_text(run.outcomes), data=run.outcomes)
