"""Frames a second on one core, for all 31 metrics of a Panda.

    python -m benchmarks.measure_speed PANDA_URDF EPISODES [--rounds 9]

EPISODES is a folder of .npz files with `q` (T x 7) and `fps`. docs/methods.md says where the data comes from.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the workers; numpy reads it on import

import numpy as np

from benchmarks.fault_detection import CELL, read_episodes
from physgrade.kinematics.logs import read_npz
from physgrade.kinematics.metrics import measure_clip
from physgrade.kinematics.pose_cells import find_pose_cells
from physgrade.kinematics.poses import poses_of
from physgrade.kinematics.robot import load_robot
from physgrade.kinematics.work import blank_receipt, stage_cell

N_CLIPS = 132
# Feet and spheres, so that no metric is skipped for want of them. The spheres' sizes are made up.
EXTRAS = 'feet = ["panda_link0"]\n' + "".join(
    f'[[spheres]]\nlink = "panda_link{link}"\ngroup = "{"body" if link < 3 else "arm"}"\nradius_m = 0.08\n'
    for link in (0, 1, 2, 4, 5, 6, 7, 8)
)


def report(what: str, work: Callable[[], object], n_frames: int, rounds: int) -> None:
    rates = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        rates.append(n_frames / (time.process_time() - start))
    print(f"{what}: {statistics.median(rates):,.0f} frames a second of CPU ({min(rates):,.0f} to {max(rates):,.0f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("urdf", type=Path)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch, rng = Path(name), np.random.default_rng(0)
        defaults = load_robot(options.urdf).settings.model_copy(update={"urdf": str(options.urdf.resolve())})
        (scratch / "robot.toml").write_text(f"{defaults.as_toml()}\n{EXTRAS}", "utf-8")
        robot = load_robot(scratch / "robot.toml")
        episodes = read_episodes(options.episodes, robot)
        for number in range(N_CLIPS):
            episodes[number % len(episodes)].save(scratch / f"poses/dense/{CELL}/{number:04}_pred.npz", rng)
        [files] = find_pose_cells(scratch / "poses").values()
        clips = [poses_of(read_npz(file.path.read_bytes()), robot) for file in files]
        n_frames = sum(clip.n_frames for clip in clips)
        fewest = min(len(measure_clip(clip).values) for clip in clips)
        print(f"{len(clips)} clips, {n_frames:,} frames, at least {fewest} metrics measured in each")

        report("The metrics", lambda: [measure_clip(clip) for clip in clips], n_frames, options.rounds)
        report(
            "With hashing, reading and writing the files",
            lambda: stage_cell(files, robot, blank_receipt(files, robot), scratch / "staged"),
            n_frames,
            options.rounds,
        )


if __name__ == "__main__":
    main()
