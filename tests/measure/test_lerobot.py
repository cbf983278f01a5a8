"""LeRobot datasets, as they lie on disk. The episodes are synthetic."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

from physgrade.errors import InputError, SetupError
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.work import blank_receipt
from tests.measure.robots import make_robot, stage, stage_clips, sway

EPISODES = [sway(40 + 5 * number, number) for number in range(3)]
NAMES = ["gripper.pos", "elbow.pos", "shoulder.pos"]
DATA_PATHS = {
    "v2.1": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "v3.0": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
}


def episode_table(number, q, state_type):
    frames = np.arange(len(q))
    state = pa.array(np.c_[frames, q[:, ::-1]].tolist(), state_type)
    columns = {"timestamp": np.float32(frames / 10), "frame_index": frames, "episode_index": frames * 0 + number}
    return pa.table({"observation.state": state, **columns})


def write_dataset(folder, version="v3.0", names=NAMES, change=lambda table: table, **info):
    state_type = pa.list_(pa.float32(), 3 if version == "v2.1" else -1)
    tables = [change(episode_table(number, q, state_type)) for number, q in enumerate(EPISODES)]
    if version == "v3.0":
        tables = [pa.concat_tables(tables[:2]), tables[2]]
    for name in ("meta", "data/chunk-000"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, table in enumerate(tables):
        path = DATA_PATHS[version].format(episode_chunk=0, chunk_index=0, episode_index=number, file_index=number)
        pq.write_table(table, folder / path, row_group_size=25)
    features = {"observation.state": {"dtype": "float32", "shape": [3], "names": names}}
    facts = {"codebase_version": version, "fps": 10, "total_episodes": 3, "data_path": DATA_PATHS[version]}
    (folder / "meta/info.json").write_text(json.dumps(facts | {"features": features} | info))
    return folder


def staged(folder, robot, gt=None):
    return stage(find_pose_cells(folder, gt)[folder.name], robot)


@pytest.mark.parametrize("version", DATA_PATHS)
@pytest.mark.parametrize("names", [NAMES, [NAMES], {"motors": NAMES}])
def test_a_dataset_is_one_cell_with_the_numbers_of_its_episodes(tmp_path, arm, version, names):
    folder = write_dataset(tmp_path / "rollouts", version, names)
    cell = staged(folder, arm, gt=folder)
    assert cell.values() == cell.values(role="gt") == approx(stage_clips(arm, EPISODES).values(), rel=1e-3)
    assert [records[2]["video"] for records in cell.records.values()] == [
        "rollouts/episode_000002_gt.mp4",
        "rollouts/episode_000002.mp4",
    ]
    assert cell.receipt.warnings == []


@pytest.mark.parametrize("names", [None, ["state"], ["motor_0", "motor_1", "motor_2"]])
def test_names_that_do_not_fit_need_columns(tmp_path, arm, names):
    folder = write_dataset(tmp_path / "rollouts", names=names)
    assert "under `columns`" in staged(folder, arm).receipt.failures["pred"][0]
    by_index = staged(folder, make_robot(tmp_path, columns=[2, 1]))
    assert by_index.values() == approx(stage_clips(arm, EPISODES).values(), rel=1e-3)


def test_rows_may_be_shuffled_absent_or_null(tmp_path, arm):
    def change(table):
        state = table["observation.state"].to_pylist()
        table = table.set_column(0, "observation.state", pa.array([*state[:5], None, *state[6:]]))
        return table.take(np.random.default_rng(0).permutation(np.delete(np.arange(len(table)), 20)))

    cell = staged(write_dataset(tmp_path / "rollouts", change=change), arm)
    assert cell.values() == approx(stage_clips(arm, EPISODES).values(), rel=0.1)
    assert [record["coverage"]["n_frames_scored"] for record in cell.records["pred"]] == [38, 43, 48]


def test_datasets_side_by_side_are_cells_and_one_called_gt_serves_them(tmp_path):
    for name in ("act", "iter_1000", "gt"):
        write_dataset(tmp_path / name)
    roles = {cell: sorted(file.role for file in files) for cell, files in find_pose_cells(tmp_path).items()}
    assert roles == {cell: ["gt", "gt", "pred", "pred"] for cell in ("act", "iter_1000")}


def test_a_change_to_the_description_is_a_change_to_the_cell(tmp_path, arm):
    cells = [find_pose_cells(write_dataset(tmp_path / "a", names=names))["a"] for names in (NAMES, NAMES[::-1])]
    assert len({blank_receipt(files, arm).signature for files in cells}) == 2


def test_episodes_that_were_not_downloaded_are_counted(tmp_path, arm):
    [note] = staged(write_dataset(tmp_path / "rollouts", total_episodes=50), arm).receipt.warnings
    assert "only 3 of the 50 generated episodes" in note


@pytest.mark.parametrize(
    ("content", "message"), [(b"PAR1", "is not a whole Parquet"), (b"version https://git-lfs", "is a Git LFS pointer")]
)
def test_a_file_that_cannot_be_read_fails_the_cell(tmp_path, arm, content, message):
    folder = write_dataset(tmp_path / "rollouts")
    (folder / "data/chunk-000/file-000.parquet").write_bytes(content)
    with pytest.raises(InputError, match=f"data/chunk-000/file-000.parquet {message}"):
        staged(folder, arm)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"fps": None}, "not that of LeRobot 2 or 3 .fps"),
        ({"features": {}}, "no feature observation.state"),
        ({"data_path": "/data/{episode_index}.parquet"}, "data_path"),
        ({"data_path": "data/../../{episode_index}.parquet"}, "has no file"),
        ({"data_path": "other/{episode_index}.parquet"}, r"has no file other/\*.parquet"),
    ],
)
def test_a_faulty_description_names_the_cause(tmp_path, info, message):
    with pytest.raises(SetupError, match=message):
        find_pose_cells(write_dataset(tmp_path / "rollouts", **info))
