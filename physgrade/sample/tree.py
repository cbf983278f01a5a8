"""The demo's tree: real footage and three methods, with a video and raw metrics for each clip."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from physgrade.errors import SetupError
from physgrade.sample.arm import FPS, FRAMES, Motion, keypoints
from physgrade.scoring.axes import AXES
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS
from physgrade.scoring.table import Floats

_SETUP = "single_arm/output/multiview/synthetic/makovian"
_CLIPS, _READER_NOISE_M, _TELEPORT_M_PER_S = 20, 0.0012, 2
_NOTICE = "This tree is synthetic. `physgrade demo` made it, and writes over it each time.\n"
# Method and side; then how much it shakes beside real footage, the episodes that jump, and those that stretch.
_FOLDERS = {
    ("dense", "gt"): (1.0, (), ()),
    ("dense", "pred"): (1.0, (7,), (12,)),
    ("smooth_cache", "pred"): (1.0, (7,), (4, 12)),
    ("rough_cache", "pred"): (1.3, (0, 3, 7, 9, 14, 18), (1, 4, 6, 12, 16)),
}
A_CLIP_THAT_JUMPS = f"dense/{_SETUP}/episode_000007/pred_all_views.mp4"


def write_sample(root: Path) -> None:
    notice = root / "SYNTHETIC.txt"
    if root.exists() and not notice.exists():
        raise SetupError(f"{root} exists, and is not the demo's. Choose another --folder.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        notice.write_text(_NOTICE)
        rng = np.random.default_rng(0)
        for (method, side), (shakiness, jumps, stretches) in _FOLDERS.items():
            motions: list[Motion] = [
                "jump" if n in jumps else "stretch" if n in stretches else "smooth" for n in range(_CLIPS)
            ]
            clips = [(motion, _traces(rng, motion, shakiness)) for motion in motions]
            _write_folder(root, f"{method}/{_SETUP}", side, clips)
    except OSError as error:
        raise SetupError(f"Cannot write to {root}: {error.strerror}. Choose another --folder.") from None


def _traces(rng: np.random.Generator, motion: Motion, shakiness: float) -> list[Floats]:
    """For each axis, what a pose reader would find. `physgrade measure` is not used, since it is an extra."""
    points = keypoints(motion)
    points += rng.normal(0, _READER_NOISE_M * shakiness * rng.lognormal(0, 0.1), points.shape)
    jerk = np.linalg.norm(np.diff(points, 3, axis=0), axis=2).mean(axis=1) * FPS**3
    bones_mm = 1000 * np.linalg.norm(np.diff(points, axis=1), axis=2)
    rigidity = np.abs(bones_mm - np.median(bones_mm, axis=0)).max(axis=1)
    speed = np.linalg.norm(np.diff(points, axis=0), axis=2).max(axis=1) * FPS
    return [jerk, rigidity, np.zeros(FRAMES), 1.0 * (speed > _TELEPORT_M_PER_S)]


def _write_folder(root: Path, cell: str, side: str, clips: list[tuple[Motion, list[Floats]]]) -> None:
    folder = root / cell / side
    folder.mkdir(parents=True, exist_ok=True)
    results, index = [], []
    arrays: dict[str, Any] = {}
    for number, (motion, traces) in enumerate(clips):
        video = f"{cell}/episode_{number:06}/{side}_all_views.mp4"
        (root / video).parent.mkdir(exist_ok=True)
        shutil.copyfile(Path(__file__).with_name(f"{motion}.mp4"), root / video)
        metrics = {axis.metric: float(trace.mean()) for axis, trace in zip(AXES, traces, strict=True)}
        facts = {"clip": {"fps": FPS, "n_frames": FRAMES}, "run": {"reader_id": "synthetic"}}
        results.append({"video": video, **facts, "metrics": metrics, "status": "ok"})
        index.append({"video": video, "clip_id": str(number)})
        arrays |= {f"{number}/{name}": trace.astype(np.float32) for name, trace in zip(metrics, traces, strict=True)}
    for name, records in ((RESULTS, results), (INDEX, index)):
        (folder / name).write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    np.savez_compressed(folder / ARCHIVE, **arrays)
