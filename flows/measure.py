"""Making new cells: from poses to the raw files that the scoring flow reads."""

from typing import Any

from prefect.client.schemas import State

from physgrade.flows.fan_out import FanOut
from physgrade.flows.runner import final_state, or_errors, pipeline
from physgrade.kinematics.measured_cell import counts_text
from physgrade.progress import Ended, announce
from physgrade.store.output import OutputFolder
from physgrade.tasks.measure import MeasureRequest, measure_cell, plan_measuring, write_measured


@pipeline("physgrade-measure")
def measure(request: MeasureRequest) -> State[Any]:
    """Measures the cells whose poses or robot changed. The state's result is the outcome of every cell."""
    with OutputFolder(request.out).locked(), FanOut(request.workers) as fan_out:
        plan = plan_measuring(request)
        cells = {job.cell: fan_out.submit(measure_cell, job, after=plan) for job in plan.jobs}
        outcomes = write_measured(plan, or_errors(cells))
    announce(Ended(outcomes))
    counts = counts_text(outcomes)
    return final_state(counts if any(outcome.error for outcome in outcomes) else None, counts, outcomes)
