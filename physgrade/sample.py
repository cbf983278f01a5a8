"""The demo's synthetic tree: three methods on one setup, each with faults of its own kind."""

from pathlib import Path
from typing import Any

import numpy as np
import orjson

from physgrade.errors import SetupError
from physgrade.scoring.axes import AXES
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS
from physgrade.scoring.table import Floats

_SETUP = "single_arm/output/multiview/synthetic/makovian"
_CLIPS, _FRAMES, _FPS = 20, 80, 5.0
_NOTICE = "This tree is synthetic. `physgrade demo` made it from random numbers, and writes over it each time.\n"
# Method and role; then how much rougher than real footage it is, and how likely a fault is on each axis.
_FOLDERS = {
    ("dense", "gt"): (1.0, (0, 0, 0, 0)),
    ("dense", "pred"): (1.05, (0.15, 0.1, 0.05, 0)),
    ("smooth_cache", "pred"): (1.05, (0.2, 0.1, 0.05, 0.05)),
    ("rough_cache", "pred"): (1.6, (0.6, 0.6, 0.3, 0.3)),
}


def write_sample(root: Path) -> None:
    notice = root / "SYNTHETIC.txt"
    if root.exists() and not notice.exists():
        raise SetupError(f"{root} exists, and is not the demo's. Choose another --folder.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        notice.write_text(_NOTICE)
        rng = np.random.default_rng(0)
        for (method, role), (roughness, chances) in _FOLDERS.items():
            clips = [_traces(rng, roughness, rng.random(len(AXES)) < chances) for _ in range(_CLIPS)]
            _write_folder(root, f"{method}/{_SETUP}", role, clips)
    except OSError as error:
        raise SetupError(f"Cannot write to {root}: {error.strerror}. Choose another --folder.") from None


def _traces(rng: np.random.Generator, roughness: float, has_fault: np.ndarray) -> list[Floats]:
    traces = []
    for axis, is_faulty in zip(AXES, has_fault, strict=True):
        frames = np.arange(axis.first_frame, _FRAMES)
        burst = is_faulty * np.exp(-(((frames - rng.uniform(10, _FRAMES - 10)) / rng.uniform(2, 9)) ** 2))
        if axis.is_flag:
            traces.append(1.0 * (burst > 0.7))
        else:
            noise = np.exp(np.convolve(rng.normal(0, 0.13, len(frames) + 2), np.ones(3), "valid"))
            typical = (12 if axis.is_relative else 3) * roughness * rng.lognormal(0, 0.15)
            traces.append(typical * noise * (1 + rng.uniform(3, 12) * burst))
    return traces


def _write_folder(root: Path, cell: str, role: str, clips: list[list[Floats]]) -> None:
    folder = root / cell / role
    folder.mkdir(parents=True, exist_ok=True)
    results, index = [], []
    arrays: dict[str, Any] = {}
    for number, traces in enumerate(clips):
        video = f"{cell}/episode_{number:06}/{role}_all_views.mp4"
        metrics = {axis.metric: float(trace.mean()) for axis, trace in zip(AXES, traces, strict=True)}
        facts = {"clip": {"fps": _FPS, "n_frames": _FRAMES}, "run": {"reader_id": "synthetic"}}
        results.append({"video": video, **facts, "metrics": metrics, "status": "ok"})
        index.append({"video": video, "clip_id": str(number)})
        arrays |= {f"{number}/{name}": trace.astype(np.float32) for name, trace in zip(metrics, traces, strict=True)}
    for name, records in ((RESULTS, results), (INDEX, index)):
        (folder / name).write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    np.savez_compressed(folder / ARCHIVE, allow_pickle=False, **arrays)
