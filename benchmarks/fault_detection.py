"""Do scores point at the right frames? Puts synthetic faults into real motion, then runs `measure` and `score`.

    python -m benchmarks.fault_detection PANDA_URDF EPISODES [--clips 220] [--seed 0]

EPISODES is a folder of .npz files with `q` (T x 7), `fps` and `flange_xyz` (T x 3).
docs/methods.md has the method and the data's source.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from physgrade.kinematics.robot import Robot, load_robot
from physgrade.scoring.axes import AXIS_NAMES
from physgrade.scoring.table import Floats

NOISE_M = 0.001
FAULT_FRAMES = 5
SIZES = {
    "jerk": ("mm", (2, 3, 5, 10, 20)),
    "rigidity": ("mm", (5, 10, 15, 20, 40)),
    "joint_limit": ("degrees", (0.1, 0.5, 2, 5, 20)),
    "teleport": ("mm", (50, 100, 150, 200, 400)),
}
CELL = "single_arm/output/singleview/droid/all"


@dataclass
class Clip:
    fps: float
    q: Floats
    keypoints: Floats

    def save(self, path: Path, rng: np.random.Generator) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, fps=self.fps, q=self.q, keypoints=rng.normal(self.keypoints, NOISE_M))


def keypoints_of(robot: Robot, q: Floats) -> Floats:
    return robot.body.positions(robot.body.placements(q), robot.settings.keypoints)


def read_episodes(folder: Path, robot: Robot) -> list[Clip]:
    episodes = []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            episodes.append(Clip(float(arrays["fps"]), arrays["q"], keypoints_of(robot, arrays["q"])))
    if not episodes:
        sys.exit(f"{folder} has no .npz files. Give the folder of the episodes.")
    return episodes


def flange_error_mm(folder: Path, robot: Robot) -> float:
    """The greatest distance between forward kinematics and the position that the robot logged."""
    errors_m = []
    for path in folder.glob("*.npz"):
        with np.load(path) as arrays:
            flange = robot.body.positions(robot.body.placements(arrays["q"]), ["panda_link8"])[:, 0]
            errors_m.append(np.linalg.norm(flange - arrays["flange_xyz"], axis=1).max())
    return 1000 * float(max(errors_m))


def with_fault(clean: Clip, robot: Robot, axis: str, size: float, rng: np.random.Generator) -> tuple[Clip, range]:
    """The faulty clip, and the frames at which an event on this axis may peak."""
    q, points = clean.q.copy(), clean.keypoints.copy()
    first = int(rng.integers(FAULT_FRAMES, len(q) - 2 * FAULT_FRAMES))
    frames, n_frames = slice(first, first + FAULT_FRAMES), FAULT_FRAMES
    if axis == "jerk":
        points[frames] = rng.normal(points[frames], size / 1000)
        n_frames += 3  # a third difference still holds a frame three frames later
    elif axis == "rigidity":
        near, far = rng.choice(robot.bones.ends.T)
        along = points[frames, far] - points[frames, near]
        points[frames, far:] += (along / np.linalg.norm(along, axis=1, keepdims=True) * size / 1000)[:, None]
    elif axis == "joint_limit":
        joint = rng.integers(q.shape[1])
        is_nearer_upper = q[first, joint] > (robot.lower[joint] + robot.upper[joint]) / 2
        overshoot = np.radians(size)
        q[frames, joint] = robot.upper[joint] + overshoot if is_nearer_upper else robot.lower[joint] - overshoot
        points[frames] = keypoints_of(robot, q[frames])
    else:
        direction = rng.normal(size=3)
        points[first:] += direction / np.linalg.norm(direction) * size / 1000
        n_frames = 1
    return Clip(clean.fps, q, points), range(first, first + n_frames)


def write_poses(folder: Path, robot: Robot, episodes: list[Clip], n_clips: int, seed: int) -> dict[str, range]:
    """Each kind and size of fault is a method, which borrows the ground truth of `dense`. Gives the faults by video."""
    rng, faults = np.random.default_rng(seed), {}
    for number in range(n_clips):
        clean, episode = episodes[number % len(episodes)], f"{CELL}/episode_{number:06}"
        clean.save(folder / f"dense/{episode}/gt_all_views.npz", rng)
        clean.save(folder / f"dense/{episode}/pred_all_views.npz", rng)
        for axis, (_, sizes) in SIZES.items():
            for size in sizes:
                name = f"{axis}-{size}/{episode}/pred_all_views"
                faulty, faults[f"{name}.mp4"] = with_fault(clean, robot, axis, size, rng)
                faulty.save(folder / f"{name}.npz", rng)
    return faults


def peaks_beyond_gt(scores: Path, method: str, axis: str) -> dict[str, list[int]]:
    with (scores / method / CELL / "pred/scored.jsonl").open() as lines:
        return {
            row["video"]: [e["peak_frame"] for e in row["violations"] if e["metric"] == axis and e["beyond_gt"]]
            for row in map(json.loads, lines)
        }


def physgrade(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "physgrade", *arguments], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("urdf", type=Path)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--clips", type=int, default=220, help="in each group")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    robot, n_clips = load_robot(options.urdf), options.clips
    episodes = read_episodes(options.episodes, robot)
    print(f"Forward kinematics is within {flange_error_mm(options.episodes, robot):.2g} mm of the logged flange")

    with tempfile.TemporaryDirectory() as scratch:
        poses, raw, scores = (Path(scratch, name) for name in ("poses", "raw", "scores"))
        faults = write_poses(poses, robot, episodes, n_clips, options.seed)
        physgrade("measure", poses, "--robot", options.urdf, "--out", raw)
        physgrade("score", raw, "--out", scores)
        print(f"{n_clips} clips in each group, seed {options.seed}")
        for axis in AXIS_NAMES:
            flagged = sum(map(bool, peaks_beyond_gt(scores, "dense", axis).values()))
            print(f"{axis}: {flagged} untouched clips flagged ({flagged / n_clips:.1%})")
            unit, sizes = SIZES[axis]
            for size in sizes:
                peaks = peaks_beyond_gt(scores, f"{axis}-{size}", axis)
                found = sum(any(peak in faults[video] for peak in frames) for video, frames in peaks.items())
                print(f"  {size:>4} {unit}: {found} found ({found / n_clips:.1%})")


if __name__ == "__main__":
    main()
