"""Pose files, and the folder that holds them."""

import numpy as np
import pytest

from physgrade.errors import InputError, SetupError
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.poses import read_poses
from physgrade.limits import MAX_POSE_FRAMES
from tests.measure.robots import CELL, FINGERS, make_robot, measured, npz, planar_keypoints, planar_parts, sway

Q = sway()
POINTS = planar_keypoints(Q)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"q": Q}, "no `fps`, and a frame rate is never guessed"),
        *(({"q": Q, "fps": fps}, "Save the frames per second") for fps in (0, -5, np.nan, 1 / 15, [10, 10])),
        ({"q": Q, "fps": "15"}, "`fps` of type"),
        ({"fps": 10, "qpos": Q}, "neither `q` nor `keypoints`"),
        ({"fps": 10, "q": Q.T}, r"shape \(2, 40\), where frames x 2 belongs, for shoulder, elbow"),
        ({"fps": 10, "q": Q[:0]}, r"shape \(0, 2\)"),
        ({"fps": 10, "keypoints": POINTS[:, :, :2]}, "frames x 3 x 3 belongs"),
        ({"fps": 10, "q": Q[1:], "keypoints": POINTS}, "39 frames of `q` but 40"),
        ({"fps": 10, "q": Q * np.nan}, "no frame without a NaN"),
        ({"fps": 10, "q": Q.astype(object)}, "Python objects"),
        ({"fps": 10, "q": Q * 1e300}, "Write NaN"),
        ({"fps": 10, "q": np.degrees(Q)}, "in degrees"),
        ({"fps": 10, "keypoints": POINTS * 1000}, "in millimetres"),
        ({"fps": 10, "keypoints": POINTS * 100}, "100 times as long"),
        ({"fps": 10, "keypoints": POINTS * 0}, "0 times as long"),
        ({"fps": 10, "q": np.zeros((MAX_POSE_FRAMES + 1, 2), np.int8)}, "limit of 100,000 frames"),
    ],
)
def test_bad_poses_get_a_message_and_no_score(arm, arrays, message):
    with pytest.raises(InputError, match=message):
        read_poses(npz(**arrays), arm)


def test_millimetres_are_noticed_without_bones_and_in_a_sliding_joint(tmp_path):
    robot = make_robot(tmp_path, planar_parts() + FINGERS, joints=["grip"], keypoints=["tip"])
    for arrays in ({"keypoints": POINTS[:, 2:] * 1000}, {"q": np.full((9, 1), 20)}):
        with pytest.raises(InputError, match="millimetres"):
            measured(robot, **arrays)


def test_a_few_wild_frames_are_scored_and_not_taken_for_another_unit(arm):
    q, points = Q.copy(), POINTS.copy()
    q[7:9], points[7:9] = 40, 300
    values = measured(arm, q=q, keypoints=points).values
    assert (values["limit_violation_frac"], values["no_teleport_frac"]) == (2 / 40, 2 / 39)


def test_other_ways_of_saving_give_the_same_poses(arm):
    data = npz(np.savez_compressed, fps=np.float32([29.97]), q=np.asfortranarray(Q, ">f8"), notes={"any": "thing"})
    poses = read_poses(data, arm)
    assert poses.fps == 29.97
    assert np.array_equal(poses.q, Q)


def test_an_array_that_inflates_past_the_limit_is_refused(arm, monkeypatch):
    monkeypatch.setattr("physgrade.kinematics.poses.MAX_POSE_BYTES", 2**20)
    with pytest.raises(InputError, match="`q` over the limit of 1 MiB"):
        read_poses(npz(np.savez_compressed, fps=10, q=np.zeros((70_000, 2))), arm)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_file_is_refused_or_read_right(arm, save):
    clean, rng, refused = npz(save, fps=10, q=Q), np.random.default_rng(0), 0
    for _ in range(300):
        data = bytearray(clean)
        data[rng.integers(len(data))] ^= int(rng.integers(1, 256))
        try:
            poses = read_poses(bytes(data), arm)
        except InputError:
            refused += 1
        else:
            assert poses.fps == 10
            assert np.array_equal(poses.q, Q)
    assert refused > 200


def touch(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()


@pytest.mark.parametrize("cell", [CELL, "my modèle/run 1"])
@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("episode_000255/pred_all_views", "pred"),
        ("take_1/gt_all_views", "gt"),
        ("iter_000030000/task/episode_000001/full_gt", "gt"),
        ("iter_000030000/0000_pred", "pred"),
        ("iter_000090000_static16fps/global/episode_000000", "pred"),
        ("iter_000090000_static16fps/global/episode_000000_gt", "gt"),
        ("gt/clip", "gt"),
        ("length", "pred"),
        ("run 1", "pred"),
    ],
)
def test_a_pose_file_stands_for_the_video_at_its_place(tmp_path, cell, name, role):
    touch(tmp_path, f"{cell}/{name}.npz")
    [(found, [file])] = find_pose_cells(tmp_path).items()
    assert (found, file.video, file.role) == (cell, f"{cell}/{name}.mp4", role)


@pytest.mark.parametrize("part", ["dense", CELL])
def test_a_part_of_a_tree_gives_the_same_cell_as_the_whole(tmp_path, part):
    touch(tmp_path, f"{CELL}/episode_1/pred_all_views.npz")
    assert find_pose_cells(tmp_path / part) == find_pose_cells(tmp_path)


def test_a_folder_called_output_above_the_poses_is_no_cell(tmp_path):
    top = tmp_path / "output/today/run/poses"
    touch(top, "one/0_pred.npz", "two/0_pred.npz")
    assert list(find_pose_cells(top)) == ["one", "two"]


def test_a_run_under_pred_and_its_twin_under_gt_are_one_cell_apart_from_other_runs(tmp_path):
    for path in ("pred/a/0.npz", "gt/a/0.npz", "pred/b/episode_1/poses.npz", "b/episode_1/ground_truth.npz"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    roles = {cell: sorted(file.role for file in files) for cell, files in find_pose_cells(tmp_path).items()}
    assert roles == {"a": ["gt", "pred"], "b": ["gt", "pred"]}


def test_hidden_files_traces_and_circular_links_are_no_poses(tmp_path):
    touch(tmp_path, "cell/._0_pred.npz", "cell/pred/traces.npz", "cell/0_pred.mp4")
    (tmp_path / "cell/again").symlink_to(tmp_path)
    with pytest.raises(SetupError, match="has no pose files"):
        find_pose_cells(tmp_path)
