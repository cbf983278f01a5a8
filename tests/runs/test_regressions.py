"""A cell that gets worse with new raw files is news, for as long as those files stand."""

import json
import shutil
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from prefect.flow_engine import run_flow_sync
from prefect.states import Pending

from benchmarks.error_rates import Design, draw
from physgrade.analysis.compare.sides import Contrast
from physgrade.analysis.regressions import worsenings
from physgrade.analysis.uploads import run_to_check_against
from physgrade.cli import app
from physgrade.cli.report import report_run
from physgrade.flows.score import score
from physgrade.notify import NOTIFY_VARIABLE
from physgrade.store import history
from physgrade.store.catalog import catalog_of
from physgrade.store.output import OutputFolder
from physgrade.tasks.request import Request
from tests.analysis.folders import at_levels, write_cells
from tests.trees import DENSE, PISA, SVG1, clip, run_flow

STRICT = "[rigidity]\nedges = [0.1, 0.2, 0.3, 0.4]"


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The output folder after each of six runs has left its record."""
    root = tmp_path_factory.mktemp("regressions")
    source, out = root / "source", root / "scores"
    write_cells(source, dict.fromkeys((DENSE, SVG1, PISA), at_levels(*[1] * 12)))
    run_flow(source, out)
    write_cells(source, {SVG1: at_levels(*[4] * 11, 5), PISA: at_levels(*[1] * 12, jerk=0.0)})
    run_flow(source, out)
    run_flow(source, out)
    (root / "strict.toml").write_text(STRICT)
    write_cells(source, {DENSE: at_levels(*[1] * 12, jerk=5.1)})
    run_flow(source, out, thresholds=root / "strict.toml")
    write_cells(source, {SVG1: at_levels(*[1] * 12)})
    run_flow(source, out)
    shutil.rmtree(source / "pisa")
    run_flow(source, out)
    return OutputFolder(out)


def standing(out, run):
    return {found.cell: found.run for found in history.read_run(out, run).regressions}


def test_the_run_says_what_got_worse_and_has_not_failed(nights, capsys):
    record = history.read_run(nights, 2)
    assert (record.outcome, standing(nights, 1)) == ("completed", {})
    report_run(record, catalog_of(nights, record).cells, nights)
    lines = capsys.readouterr().out.splitlines()
    start = lines.index(
        f"{SVG1} got worse in run 2: over 12 paired clips, the severe share went from 0.0% to 100.0%; "
        "the mean level went from 1.00 to 4.08."
    )
    assert lines[start + 1] == f"  {SVG1}/episode_000011/pred_all_views.mp4: level 1 to 5"


def test_clips_that_froze_are_a_regression(nights):
    frozen = history.read_run(nights, 2).regressions[0]
    assert (frozen.cell, frozen.worst_clips[0].text) == (PISA, "now too smooth")
    assert "the too-smooth share went from 0.0% to 100.0%" in frozen.text


def test_it_stands_until_the_cell_changes_again_or_goes(nights):
    assert [standing(nights, run) for run in (3, 5, 6)] == [{PISA: 2, SVG1: 2}, {PISA: 2}, {}]


def test_a_quiet_night_has_nothing_to_check(nights):
    first, second, third = (history.read_run(nights, run) for run in (1, 2, 3))
    assert run_to_check_against(nights, first, second) == first
    assert run_to_check_against(nights, second, third) is None


def test_stricter_thresholds_are_no_regression_even_with_new_clips(nights):
    assert catalog_of(nights, history.read_run(nights, 4)).cells[DENSE]["n_severe"] == 12
    assert standing(nights, 4) == {PISA: 2, SVG1: 2}


@pytest.mark.parametrize(("runs", "cells"), [("2", [PISA, SVG1]), ("3", []), ("4", []), ("5", []), ("1 5", [PISA])])
def test_the_gate_of_diff(nights, runs, cells, capsys):
    command = ["diff", *runs.split(), "--out", str(nights.root)]
    assert app([*command, "--json", "--fail-on-worse"]) == (3 if cells else 0)
    assert [found["cell"] for found in json.loads(capsys.readouterr().out)["regressions"]] == cells
    assert app(command) == 0
    assert capsys.readouterr().out.count("got worse") == len(cells)


def test_small_steps_add_up_to_one_regression(tmp_path):
    source, out = tmp_path / "source", OutputFolder(tmp_path / "scores")
    for n_broken in (0, 4, 9, 10):
        write_cells(source, {DENSE: at_levels(*[5] * n_broken, *[1] * (12 - n_broken))})
        run_flow(source, out.root)
    assert [standing(out, run) for run in (2, 3, 4)] == [{}, {DENSE: 3}, {}]
    (found,) = history.read_run(out, 3).regressions
    assert found.text.startswith("in steps since run 1, over 12 paired clips, the severe share went from 0.0% to 75.0%")


def test_neither_gate_passes_what_it_could_not_check(tmp_path, capsys):
    def gate(*command):
        return app([*command, "--out", str(out), "--fail-on-worse"]), capsys.readouterr().err

    source, out, emptied = tmp_path / "source", tmp_path / "scores", SVG1.replace("svg1", "emptied")
    write_cells(source, dict.fromkeys((DENSE, SVG1, PISA, emptied), at_levels(*[1] * 12)))
    run_flow(source, out)
    assert (gate("compare")[0], gate("diff")[0]) == (0, 0)

    renamed = [clip(rigidity=50.0, video=f"{PISA}/other_{number}.mp4") for number in range(12)]
    write_cells(source, {PISA: renamed, emptied: at_levels(1, *[0] * 11)})
    assert sum("would go unseen" in warning for warning in run_flow(source, out, replace=True).warnings) == 2
    next((source / SVG1).rglob("results.jsonl")).write_text("{")
    run_flow(source, out)

    reasons = {"svg1": f"{SVG1} has only old scores", "pisa": f"No clip of {PISA} pairs", "emptied": "are unscored"}
    for method, reason in reasons.items():
        for code, message in (gate("compare", "--cells", method), gate("diff")):
            assert (code, reason in message) == (1, True)
    assert gate("compare", "--cells", "dense")[0] == 0


def test_a_run_that_stopped_after_writing_hides_nothing(tmp_path):
    source, out = tmp_path / "source", OutputFolder(tmp_path / "scores")
    write_cells(source, {DENSE: at_levels(*[1] * 12, run={"reader_id": "a"})})
    run_flow(source, out.root)
    write_cells(source, {DENSE: at_levels(*[5] * 12, run={"reader_id": "b"})})
    stopped = run_flow(source, out.root).model_copy(update={"outcome": "running", "finished": None, "regressions": []})
    history.write_run(history.record_path(out, 2), stopped)
    run_flow(source, out.root)
    assert standing(out, 3) == {DENSE: 3}
    assert "the pose reader changed too" in history.latest_run(out).regressions[0].text


def test_a_deployment_notifies_once(tmp_path, inbox, prefect_client, monkeypatch):
    url, messages = inbox
    monkeypatch.setenv(NOTIFY_VARIABLE, url)
    source, out = tmp_path / "source", tmp_path / "scores"
    write_cells(source, {DENSE: at_levels(*[1] * 12)})
    run_flow(source, out)
    write_cells(source, {DENSE: at_levels(*[5] * 12)})
    deployment = prefect_client.create_deployment(prefect_client.create_flow(score), name=f"test-{uuid4()}")
    for _ in range(2):
        flow_run = prefect_client.create_flow_run_from_deployment(deployment, state=Pending())
        run_flow_sync(score, flow_run, parameters={"request": Request(out=out, workers=1)})
    prefect_client.delete_deployment(deployment)
    (message,) = messages
    assert message["title"] == "physgrade: 1 cell got worse in run 2"
    assert "from 0.0% to 100.0%" in message["message"]
    assert "episode_000000/pred_all_views.mp4: level 1 to 5" in message["message"]


def test_the_flagged_share_alone_can_show_a_regression():
    ((before,),) = draw(Design(30, 1), [0], 1, seed=0)
    after = replace(before, flagged=np.minimum(before.flagged + 0.2, 1))
    (found,), improved = worsenings([Contrast(after, before), Contrast(before, after)])
    assert (found.measure, found.before, found.after) == ("flagged", before.flagged.mean(), after.flagged.mean())
    assert improved == []
