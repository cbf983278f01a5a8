"""What Prefect shows of a run, and how finely the run fans out."""

import pytest
from prefect.client.schemas import filters

from physgrade.errors import PhysgradeError
from physgrade.flows import fan_out
from physgrade.jobs import Job, score_batch, split, write_cell
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.output import OutputFolder
from physgrade.tasks.score import score_cell
from tests.served import wait_for
from tests.trees import DENSE, PISA, SVG1, InThisProcess, run_flow, visible_files

pytestmark = pytest.mark.usefixtures("as_shipped")

CELLS = (DENSE, PISA, SVG1)


def clip_tasks(cell):
    return {f"{cell}: episode_{number:06}" for number in range(6)}


def upstream(tasks):
    names = {task.id: name for name, task in tasks.items()}
    return {name: {names[i.id] for inputs in task.task_inputs.values() for i in inputs} for name, task in tasks.items()}


def test_prefect_has_the_parameters_the_graph_the_logs_and_the_artifacts(hub, out, in_prefect, prefect_client):
    record = run_flow("lab/rollouts", out, push=True)
    flow_run, tasks, artifacts = in_prefect()
    assert flow_run.state.is_completed() and flow_run.parameters["request"]["source"] == "lab/rollouts"

    fetches, edges = {name for name in tasks if name.startswith("fetch ")}, upstream(tasks)
    assert len(fetches) == 4 and all(edges[fetch] == {"find cells"} for fetch in fetches)
    assert edges["plan"] == {"find cells", *fetches}
    for cell in CELLS:
        assert edges[f"split {cell}"] == {"plan"}
        assert all(edges[clip] == {f"split {cell}"} for clip in clip_tasks(cell))
        assert edges[cell] == {f"split {cell}", *clip_tasks(cell)}
    assert edges["write"] == {"plan", *CELLS}
    assert (edges["push"], edges["finish"], edges["report"]) == ({"write"}, {"write", "push"}, {"finish"})

    assert record.push.url in artifacts["physgrade-revision"] and SVG1 in artifacts["physgrade-scored-cells"]
    logs = filters.LogFilter(flow_run_id={"any_": [flow_run.id]})
    line = wait_for(
        lambda: [log.message for log in prefect_client.read_logs(logs) if log.message.startswith(SVG1)], "logs"
    )[0]
    assert line.startswith(f"{SVG1}: scored 6 clips in ") and line.endswith(" s (never scored).")

    def asset_events():
        of_asset = {
            "event": {"prefix": ["prefect.asset.materialization"]},
            "resource": {"id": ["hf://datasets/lab/rollouts"]},
        }
        events = prefect_client.request("POST", "/events/filter", json={"filter": of_asset}).json()["events"]
        return any(event["payload"].get("revision") == record.push.revision for event in events)

    wait_for(asset_events, "the revision as an asset")


def test_a_large_run_gives_each_cell_one_task_and_a_reused_cell_none(source, out, in_prefect, monkeypatch):
    monkeypatch.setattr("physgrade.tasks.plan.MOST_CLIP_TASKS", 17)
    monkeypatch.setattr("physgrade.tasks.fetch.MOST_FETCH_TASKS", 2)
    run_flow(source, out)
    by_cell, tasks = visible_files(out), in_prefect()[1]
    assert set(CELLS) <= tasks.keys() and not any("episode" in name for name in tasks)
    assert {name for name in tasks if "fetch" in name} == {
        f"fetch {DENSE}/gt and 1 more",
        f"fetch {DENSE}/pred and 1 more",
    }

    (out / SVG1 / "pred/scored.jsonl").unlink()
    run_flow(source, out)
    steps = {"find cells", "plan", "write", "finish", "report"}
    assert in_prefect()[1].keys() == {*steps, f"split {SVG1}", *clip_tasks(SVG1), SVG1}
    assert visible_files(out) == by_cell


def test_each_wave_waits_until_the_server_has_counted_the_one_before_last(source, out, in_prefect, monkeypatch):
    def await_count(wanted):
        waits.append((wanted, real(wanted)))
        return waits[-1][1]

    waits, real = [], fan_out._await_count
    monkeypatch.setattr(fan_out, "WAVE", 8)
    monkeypatch.setattr(fan_out, "_await_count", await_count)
    run_flow(source, out)
    assert waits == [(8, True), (16, True)]
    assert sum("episode" in name for name in in_prefect()[1]) == 18


@pytest.fixture
def job(source, out, tmp_path):
    [cell] = (cell for cell in run_flow(source, out, cells=["svg1"], clips_per_task=6).cells if cell.cell == SVG1)
    thresholds, tables = ThresholdsFile.parse("").base, OutputFolder(out).tables
    files = tmp_path / "scored.jsonl", tmp_path / "summary.json"
    return Job(SVG1, "", 6, thresholds, tables, cell.scores.table, cell.scores.gt_table, *files)


def test_a_clip_is_scored_without_the_rest_of_its_cell(job, out):
    batches = split(job, 1)
    write_cell(job, [])
    for table in job.cache.iterdir():
        table.unlink()
    assert all(len(batch.scores.table) == 1 and batch.scores.control is None for batch in batches)
    assert b"".join(score_batch(batch).lines for batch in batches) == job.scored_file.read_bytes()


def test_a_cell_fails_if_a_clip_did_or_its_files_did_not_arrive(job):
    class OnAnotherDisk:
        def run(self, work, *arguments):
            result = work(*arguments)
            job.summary_file.unlink()
            return result

    with pytest.raises(PhysgradeError, match="the worker died"):
        score_cell.fn(job, [PhysgradeError("the worker died")], None, InThisProcess())
    with pytest.raises(PhysgradeError, match="another disk"):
        score_cell.fn(job, [], None, OnAnotherDisk())
