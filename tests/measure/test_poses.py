"""Pose files, and the folder that holds them."""

import numpy as np
import pytest

from physgrade.errors import InputError, SetupError
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.limits import MAX_POSE_FRAMES
from tests.measure.robots import CELL, measured, npz, planar_keypoints, read_poses, sway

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
        ({"fps": 10, "q": Q, "timestamp": np.arange(39)}, r"`timestamp` of shape \(39,\) for 40 frames"),
        ({"fps": 10, "q": Q, "timestamp": np.arange(40) % 30 / 10}, "goes back at row 30"),
        ({"fps": 10, "q": Q, "timestamp": np.float32(1.7e9 + np.arange(40) / 10)}, "only 1 different values"),
        ({"fps": 10, "q": Q, "timestamp": np.append(np.arange(39) / 10, 1e9)}, "too uneven.* from 0.1 to 1e.09 s"),
        ({"fps": 10, "q": Q, "timestamp": np.random.default_rng(0).exponential(0.1, 40).cumsum()}, "too uneven"),
        ({"fps": 10, "q": sway(2000), "timestamp": np.append(np.arange(1999) / 10, 1e4 + 1)}, "spans over 100,000"),
        ({"q": Q, "timestamp": np.arange(40) * 100}, "0.01 frames a second by its `timestamp`"),
        ({"fps": 10, "q": Q, "joint_names": ["elbow"]}, "`joint_names` that are not 2 strings"),
        ({"fps": 10, "keypoints": POINTS * 0}, "0 times as long"),
        ({"fps": 10, "q": np.zeros((MAX_POSE_FRAMES + 1, 2), np.int8)}, "limit of 100,000 frames"),
    ],
)
def test_bad_poses_get_a_message_and_no_score(arm, arrays, message):
    with pytest.raises(InputError, match=message):
        read_poses(npz(**arrays), arm)


def test_a_git_lfs_pointer_is_named(arm):
    with pytest.raises(InputError, match="git lfs pull"):
        read_poses(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", arm)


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
    monkeypatch.setattr("physgrade.kinematics.logs.MAX_POSE_BYTES", 2**20)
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


def sides(cells):
    return {cell: sorted(f"{file.role} {file.video}" for file in files) for cell, files in cells.items()}


@pytest.mark.parametrize("name", ["pred_gt_actions", "rollout_with_gt", "dense_gt_actions", "gt-vs-pred"])
def test_a_name_that_says_both_sides_is_neither_unless_its_folder_tells(tmp_path, name):
    touch(tmp_path, f"a/{name}.npz", f"b/pred/{name}.npz", f"c/gt/{name}.npz")
    assert [files[0].role for files in find_pose_cells(tmp_path).values()] == ["either", "pred", "gt"]


@pytest.mark.parametrize("above", ["", "sweep/"])
@pytest.mark.parametrize("task", ["", "/pour"])
def test_a_gt_folder_serves_the_methods_beside_it(tmp_path, above, task):
    touch(tmp_path, *(f"{above}{folder}{task}/episode_0.npz" for folder in ("gt", "dense", "svg1")))
    cells = [f"{above}{method}{task}" for method in ("dense", "svg1")]
    assert sides(find_pose_cells(tmp_path)) == {
        cell: [f"gt {cell}/episode_0_gt.mp4", f"pred {cell}/episode_0.mp4"] for cell in cells
    }


def test_a_gt_folder_serves_no_other_task_and_no_cell_with_its_own(tmp_path):
    touch(tmp_path, "gt/pour/0.npz", "a/wipe/0.npz", "b/pour/0.npz", "b/pour/1_gt.npz")
    assert sides(find_pose_cells(tmp_path)) == {
        "a/wipe": ["pred a/wipe/0.mp4"],
        "b/pour": ["gt b/pour/1_gt.mp4", "pred b/pour/0.mp4"],
        "pour": ["gt pour/gt/0.mp4"],
    }


def test_given_real_footage_replaces_a_cells_own_and_is_no_cell_itself(tmp_path):
    touch(tmp_path, "a/0.npz", "a/9_gt.npz", "b/0.npz", "logs/0.npz")
    assert sides(find_pose_cells(tmp_path, tmp_path / "logs")) == {
        cell: [f"gt {cell}/0_gt.mp4", f"pred {cell}/0.mp4"] for cell in "ab"
    }


def test_given_real_footage_with_several_cells_is_matched_by_name(tmp_path):
    touch(tmp_path, "poses/a/pour/0.npz", "poses/a/wipe/0.npz", "real/pour/1.npz", "real/wipe/2.npz")
    found = sides(find_pose_cells(tmp_path / "poses", tmp_path / "real"))
    assert [files[0] for files in found.values()] == ["gt a/pour/1_gt.mp4", "gt a/wipe/2_gt.mp4"]
    touch(tmp_path, "poses/a/fold/0.npz")
    with pytest.raises(SetupError, match="no single one of them is named as a/fold is"):
        find_pose_cells(tmp_path / "poses", tmp_path / "real")


def test_generated_clips_are_never_taken_as_the_given_real_footage(tmp_path):
    touch(tmp_path, "a/0_pred.npz", "b/0_pred.npz")
    with pytest.raises(SetupError, match="holds generated clips"):
        find_pose_cells(tmp_path / "a", tmp_path / "b")
    touch(tmp_path, "b/1_gt.npz")
    assert sides(find_pose_cells(tmp_path / "a", tmp_path / "b")) == {"a": ["gt a/1_gt.mp4", "pred a/0_pred.mp4"]}
