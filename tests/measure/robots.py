"""Small made-up robots, and synthetic poses for them."""

import io
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from physgrade.kinematics.logs import read_npz
from physgrade.kinematics.measured_cell import Receipt
from physgrade.kinematics.metrics import measure_clip
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.poses import poses_of
from physgrade.kinematics.robot import load_robot
from physgrade.kinematics.work import blank_receipt, stage_cell

CELL = "dense/single_arm/output/multiview/ctrlworld/makovian"


def link(name, mass=0, at="0 0 0", inertia=0):
    tensor = f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin xyz="{at}"/><mass value="{mass}"/>{tensor}</inertial>' if mass else ""
    return f'<link name="{name}">{inertial}</link>'


def joint(name, parent, child, kind="revolute", at="0 0 0", axis="0 0 1", limit=np.pi, rated=10, rpy="0 0 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}" rpy="{rpy}"/><axis xyz="{axis}"/>'
        f'<limit lower="{-limit}" upper="{limit}" effort="{rated}" velocity="{rated}"/>{more}</joint>'
    )


def urdf(*parts):
    return "\n".join(['<?xml version="1.0"?>', '<robot name="toy">', *parts, "</robot>", ""])


def planar_parts(upper_m=0.4, fore_m=0.3, **joint_options):
    return [
        link("base"),
        link("upper", mass=1, at=f"{upper_m} 0 0"),
        link("fore", mass=1, at=f"{fore_m} 0 0"),
        link("tip"),
        joint("shoulder", "base", "upper", **joint_options),
        joint("elbow", "upper", "fore", at=f"{upper_m} 0 0", **joint_options),
        joint("wrist", "fore", "tip", "fixed", at=f"{fore_m} 0 0"),
    ]


FINGERS = [
    link("left", mass=0.5),
    link("right", mass=0.25),
    joint("grip", "tip", "left", "prismatic", axis="0 1 0", limit=0.04),
    joint("twin", "tip", "right", "prismatic", axis="0 1 0", limit=0.04, more='<mimic joint="grip" multiplier="-1"/>'),
]


def write_robot(folder, parts=None, more="", **keys):
    """By default a planar arm, with keypoints at its base, elbow and tip."""
    defaults = {"joints": ["shoulder", "elbow"], "keypoints": ["base", "fore", "tip"], "end_effectors": ["tip"]}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in ({"urdf": "toy.urdf"} | defaults | keys).items()]
    (folder / "toy.urdf").write_text(urdf(*(parts or planar_parts())))
    (folder / "robot.toml").write_text("".join(lines) + more)
    return folder / "robot.toml"


def make_robot(folder, parts=None, more="", **keys):
    return load_robot(write_robot(folder, parts, more, **keys))


def npz(save=np.savez, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def read_poses(data, robot):
    return poses_of(read_npz(data), robot)


def measured(robot, fps=10, **arrays):
    return measure_clip(read_poses(npz(fps=fps, **arrays), robot))


@dataclass
class Staged:
    receipt: Receipt
    records: dict  # by role

    def values(self, metric="mean_jerk_mps3", role="pred"):
        assert self.receipt.error is None
        return [record["metrics"][metric] for record in self.records[role]]


def stage(files, robot):
    with tempfile.TemporaryDirectory() as name:
        receipt = stage_cell(files, robot, blank_receipt(files, robot), Path(name))
        texts = {role: Path(name, role, "results.jsonl").read_text() for role in receipt.n_clips}
    return Staged(receipt, {role: list(map(json.loads, text.splitlines())) for role, text in texts.items()})


def stage_clips(robot, generated, real=(), fps=10):
    """A clip is its `q`, or a dict of its arrays."""
    with tempfile.TemporaryDirectory() as name:
        for role, clips in (("pred", generated), ("gt", real)):
            for number, clip in enumerate(clips):
                arrays = clip if isinstance(clip, dict) else {"q": clip}
                np.savez(Path(name, f"{number:02}_{role}.npz"), **{"fps": fps} | arrays)
        [files] = find_pose_cells(Path(name)).values()
        return stage(files, robot)


def chain_parts(n_joints, **joint_options):
    """An arm whose joints, j0 and so on, turn about z and y by turns."""
    axes = ("0 0 1", "0 1 0")
    joints = [
        joint(f"j{n}", f"l{n}", f"l{n + 1}", at="0.2 0 0.1", axis=axes[n % 2], **joint_options) for n in range(n_joints)
    ]
    links = [link(f"l{n}") for n in range(n_joints + 2)]
    return [*links, *joints, joint("end", f"l{n_joints}", f"l{n_joints + 1}", "fixed", at="0.2 0 0")]


def bare_robot(folder, parts):
    (folder / "bare.urdf").write_text(urdf(*parts))
    return load_robot(folder / "bare.urdf")


def sway(n_frames=40, phase=0.0):
    return 0.5 * np.sin(np.arange(n_frames)[:, None] / 10 + [phase, 1])


def planar_keypoints(q):
    """Worked out without Pinocchio."""
    angles = np.cumsum(q, axis=1)
    steps = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=2) * [[0.4], [0.3]]
    return np.concatenate([np.zeros((len(q), 1, 3)), np.cumsum(steps, axis=1)], axis=1)


def save_clip(path, q, seed=0, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    keypoints = np.random.default_rng(seed).normal(planar_keypoints(q), 0.001)
    path.write_bytes(npz(**{"fps": 10, "q": q, "keypoints": keypoints} | changes))


def write_cell(folder, n_episodes=3):
    for number in range(n_episodes):
        for seed, role in enumerate(("gt", "pred")):
            save_clip(folder / f"episode_{number}/{role}_all_views.npz", sway(phase=number), 2 * number + seed)
