"""The three raw files of a folder of clips, in the kinescore shape. The same poses give the same bytes."""

import hashlib
import io
import zipfile
from typing import Any

import numpy as np
import orjson

from physgrade.kinematics import SUITE_ID
from physgrade.kinematics.metrics import METRICS, Measured
from physgrade.kinematics.poses import Poses
from physgrade.kinematics.robot import Robot
from physgrade.kinematics.series import has_value
from physgrade.scoring.names import ARCHIVE, INDEX, RESULTS

_SCHEMA_VERSION = 1  # of the kinescore record


class RawFiles:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._files = {name: io.BytesIO() for name in (RESULTS, INDEX, ARCHIVE)}
        self._archive = zipfile.ZipFile(self._files[ARCHIVE], "w")

    def add(self, video: str, poses: Poses, measured: Measured) -> None:
        self._add_line(RESULTS, {"video": video, **record_of(poses, measured)})
        if not measured.traces:
            return
        clip_id, about = hashlib.sha256(video.encode()).hexdigest()[:16], {}
        for key, trace in measured.traces.items():
            np.save(member := io.BytesIO(), trace.astype("<f4"))
            # A bare ZipInfo has a fixed date.
            self._archive.writestr(zipfile.ZipInfo(f"{clip_id}/{key}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED, 1)
            metric = METRICS[key]
            about[key] = {"units": metric.unit, "length": len(trace), "first_frame_index": metric.first_frame}
        self._add_line(INDEX, {"video": video, "clip_id": clip_id, **_facts(poses), "traces": about})

    def add_failure(self, video: str, error: str) -> None:
        nothing = Measured(reasons=dict.fromkeys(METRICS, "degenerate_input:the clip failed"))
        coverage = {"n_frames_scored": 0, "gate_coverage": 0.0}
        failed = {"video": video, "status": "failed", "error": error, "clip": {}, "coverage": coverage}
        self._add_line(RESULTS, failed | _results(self._robot, nothing))

    def finish(self) -> dict[str, bytes]:
        self._archive.close()
        return {name: file.getvalue() for name, file in self._files.items()}

    def _add_line(self, name: str, record: dict[str, Any]) -> None:
        line = orjson.dumps(record | {"schema_version": _SCHEMA_VERSION}, option=orjson.OPT_APPEND_NEWLINE)
        self._files[name].write(line)


def record_of(poses: Poses, measured: Measured) -> dict[str, Any]:
    """A clip's record in results.jsonl, but for its name."""
    record = {"status": "ok", "clip": _facts(poses) | {"stride": 1}, "coverage": _coverage(poses)}
    culprits = {"culprits": measured.culprits} if measured.culprits else {}
    return record | _results(poses.robot, measured, reader_id=_reader_id(poses)) | culprits


def _results(robot: Robot, measured: Measured, **run: str) -> dict[str, Any]:
    return {
        "run": {"robot": robot.name, "suite_id": SUITE_ID, **run},
        "metrics": dict.fromkeys(METRICS) | measured.values,
        "metrics_unavailable": measured.reasons,
    }


def _facts(poses: Poses) -> dict[str, Any]:
    return {"fps": poses.fps, "dt": 1 / poses.fps, "n_frames": poses.n_frames}


def _reader_id(poses: Poses) -> str:
    """With a hash of the settings that the four axes depend on. How a log spells its poses is not among them."""
    keys = {"joints", "keypoints", "end_effectors", "limit_margin_rad", "limit_margin_m"}
    setup = orjson.dumps([poses.robot.name, poses.robot.settings.model_dump(include=keys)])
    return f"{poses.positions_from} {hashlib.sha256(setup).hexdigest()[:8]}"


def _coverage(poses: Poses) -> dict[str, Any]:
    """A frame is scored when it is whole in every array that has any whole frame."""
    whole = {key: has_value(array) for key, array in poses.given.items()}
    n_scored = int(np.all([frames for frames in whole.values() if frames.any()], axis=0).sum())
    by_input = {key: int(frames.sum()) for key, frames in whole.items()}
    return {"n_frames_scored": n_scored, "gate_coverage": n_scored / poses.n_frames, "n_frames_by_input": by_input}
