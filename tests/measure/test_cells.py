"""A cell's raw files, and how they replace older ones."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from physgrade.errors import InputError, NewerFormatError
from physgrade.kinematics.measured_cell import CellFolder
from physgrade.kinematics.metrics import METRICS
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.work import blank_receipt
from physgrade.store.output import OutputFolder
from physgrade.tasks.measure import MeasureJob, MeasurePlan, measure_cell, write_measured
from tests.measure.robots import CELL, make_robot, save_clip, sway, write_cell
from tests.trees import InThisProcess


@pytest.fixture
def poses(tmp_path):
    write_cell(tmp_path / "poses" / CELL, n_episodes=2)
    return tmp_path / "poses" / CELL


@pytest.fixture
def measure_into(tmp_path, poses, arm):
    def run(folder):
        files, out = find_pose_cells(poses)[CELL], OutputFolder(folder.parent)
        job = MeasureJob(folder.name, files, arm, blank_receipt(files, arm), out)
        with out.locked():
            write_measured.fn(MeasurePlan(out, [], [job]), {job.cell: measure_cell.fn(job, InThisProcess())})
        return raw_files(folder)

    return run


def raw_files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*")}


def test_every_record_has_all_keys_and_a_bad_clip_is_a_failed_one(poses, out, measure_into):
    q = sway()
    q[:4] = np.nan
    save_clip(poses / "episode_0/pred_all_views.npz", q)
    (poses / "episode_1/pred_all_views.npz").write_text("not a zip")
    good, bad = map(json.loads, measure_into(out)["pred/results.jsonl"].splitlines())
    for record in (good, bad):
        assert list(record["metrics"]) == list(METRICS)
        assert {key for key, value in record["metrics"].items() if value is None} == set(record["metrics_unavailable"])
    assert (good["coverage"]["n_frames_scored"], good["coverage"]["gate_coverage"]) == (36, 0.9)
    assert bad["status"] == "failed"
    assert bad["error"].startswith("episode_1/pred_all_views.npz is not a whole .npz archive")
    [entry] = map(json.loads, (out / "pred/traces_index.jsonl").read_text().splitlines())
    with np.load(out / "pred/traces.npz") as traces:
        assert len(traces) == len(entry["traces"]) == 9
        assert all(len(traces[f"{entry['clip_id']}/{key}"]) == t["length"] for key, t in entry["traces"].items())


def test_the_signature_follows_contents_and_not_comments(tmp_path, poses, arm):
    def signature(robot):
        return blank_receipt(find_pose_cells(poses)[CELL], robot).signature

    first = signature(arm)
    assert signature(make_robot(tmp_path, more="# checked")) == first
    assert signature(make_robot(tmp_path, limit_margin_rad=0.1)) != first
    save_clip(poses / "episode_0/gt_all_views.npz", sway(), seed=9)
    assert signature(arm) != first


def test_clips_with_and_without_keypoints_in_one_cell_get_a_warning(poses, out, measure_into):
    np.savez(poses / "episode_0/pred_all_views.npz", fps=10, q=sway())
    measure_into(out)
    assert "`keypoints` in 3 of its clips and from `q` in 1" in CellFolder(out).receipt().warnings[0]


def test_two_files_for_one_video_fail_the_cell(poses, out, measure_into):
    shutil.copy(poses / "episode_0/pred_all_views.npz", poses / "episode_0/pred_all_views.mp4.npz")
    with pytest.raises(InputError, match="stand for the same video"):
        measure_into(out)


@pytest.mark.parametrize("measured_before", [False, True])
def test_somebody_elses_raw_file_is_never_replaced(out, measure_into, measured_before):
    if measured_before:
        measure_into(out)
    (out / "gt").mkdir(parents=True, exist_ok=True)
    (out / "gt/results.jsonl").write_text("theirs")
    before = raw_files(out)
    with pytest.raises(InputError, match=r"gt/results\.jsonl is in the output folder already"):
        measure_into(out)
    assert raw_files(out) == before


def test_ground_truth_goes_when_its_poses_do_and_other_files_stay(poses, out, measure_into):
    measure_into(out)
    (out / "pred/scored.jsonl").touch()
    for path in poses.glob("*/gt_*"):
        path.unlink()
    names = ["results.jsonl", "scored.jsonl", "traces.npz", "traces_index.jsonl"]
    assert sorted(measure_into(out)) == [f"pred/{name}" for name in names]


def test_a_damaged_receipt_is_written_again_and_a_newer_one_is_refused(out, measure_into):
    clean = measure_into(out)
    (out / "measured.json").write_text("{")
    assert measure_into(out) == clean
    (out / "measured.json").write_text('{"format_version": 99}')
    with pytest.raises(NewerFormatError):
        measure_into(out)


def test_a_stop_at_any_step_leaves_a_whole_cell_or_none(tmp_path, poses, measure_into, monkeypatch):
    class Killed(BaseException):
        pass

    def until(steps, act):
        def step(path, *arguments, **options):
            if folder in Path(arguments[0] if arguments else path).parents and next(steps, None) is None:
                raise Killed
            return act(path, *arguments, **options)

        return step

    old = measure_into(tmp_path / "old")
    write_cell(poses, n_episodes=3)
    new = measure_into(tmp_path / "new")
    for n_steps in itertools.count():
        folder, steps = shutil.copytree(tmp_path / "old", tmp_path / f"stopped-{n_steps}"), iter(range(n_steps))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", until(steps, Path.replace))
            patch.setattr(Path, "unlink", until(steps, Path.unlink))
            try:
                measure_into(folder)
                break
            except Killed:
                left = raw_files(folder)
        for role in ("gt", "pred"):
            files = [{path: data for path, data in cell.items() if path.startswith(role)} for cell in (left, old, new)]
            assert f"{role}/results.jsonl" not in left or files[0] in files[1:]
        assert "pred/results.jsonl" not in left or left in (old, new)
        assert measure_into(folder) == new
    assert n_steps > 12
