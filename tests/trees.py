"""Small synthetic source trees, and scoring them."""

import io
import json
import logging
from contextlib import contextmanager
from contextvars import Context
from pathlib import Path

import numpy as np

from physgrade.progress import Stage
from physgrade.scoring.axes import AXES
from physgrade.scoring.cell import Scores
from physgrade.scoring.formats import read_table
from physgrade.scoring.records import scored_lines
from physgrade.scoring.summary import summarise
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.tasks.request import Request

SETUP = "single_arm/output/multiview/ctrlworld/makovian"
DENSE, SVG1, PISA = (f"{method}/{SETUP}" for method in ("dense", "svg1", "pisa"))
METRIC = {axis.name: axis.metric for axis in AXES}


def clip(jerk=5.0, rigidity=1.0, joint_limit=0.0, teleport=0.0, traces=None, fps=5.0, frames=20, **more):
    """`traces` maps an axis to its frames. `more` goes into the record as it is."""
    values = {"jerk": jerk, "rigidity": rigidity, "joint_limit": joint_limit, "teleport": teleport}
    record = {
        "clip": {"fps": fps, "n_frames": frames},
        "metrics": {METRIC[axis]: value for axis, value in values.items()},
        "status": "ok",
    }
    return record | more | {"traces": traces or {}}


def random_clips(seed, count=6, roughness=1.0, frames=30):
    rng = np.random.default_rng(seed)
    clips = []
    for _ in range(count):
        traces = {
            "jerk": 10 * roughness * rng.lognormal(0, 0.3) * rng.lognormal(0, 0.4, frames - 3),
            "rigidity": 4 * roughness * rng.lognormal(0, 0.5) * rng.lognormal(0, 0.4, frames),
            "teleport": 1.0 * (rng.random(frames - 1) < 0.02 * (roughness - 1)),
        }
        means = {axis: float(trace.mean()) for axis, trace in traces.items()}
        clips.append(clip(**means, traces=traces, frames=frames))
    return clips


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def raw_files(clips, cell=DENSE, role="pred"):
    """The three raw files, by name; only results.jsonl if no clip has traces."""
    results, index, arrays = [], [], {}
    for number, given in enumerate(clips):
        record = {"video": f"{cell}/episode_{number:06}/{role}_all_views.mp4"} | given
        if traces := record.pop("traces"):
            index.append({"video": record["video"], "clip_id": f"c{number}"})
            arrays |= {f"c{number}/{METRIC[axis]}": np.asarray(trace, np.float32) for axis, trace in traces.items()}
        results.append(record)
    files = {"results.jsonl": jsonl(results)}
    if index:
        np.savez_compressed(archive := io.BytesIO(), **arrays)
        files |= {"traces_index.jsonl": jsonl(index), "traces.npz": archive.getvalue()}
    return files


def write_folder(root, cell, role, clips):
    folder = Path(root, cell, role)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in raw_files(clips, cell, role).items():
        (folder / name).write_bytes(content)
    return folder


def small_tree(root):
    """Three cells. `dense` has the ground truth, and the other two borrow it."""
    write_folder(root, DENSE, "gt", random_clips(0))
    for seed, cell in enumerate((DENSE, SVG1, PISA), 1):
        write_folder(root, cell, "pred", random_clips(seed, roughness=1 + seed / 2))
    return Path(root)


def scores_of(clips, real=None, thresholds=""):
    """In memory. Without `real`, the ground truth is one clip with a jerk of 10."""
    real = [clip(jerk=10.0)] if real is None else real
    generated = read_table(raw_files(clips), DENSE, "pred", "")
    truth = read_table(raw_files(real, role="gt"), DENSE, "gt", "") if real else None
    return Scores.of(generated, truth, ThresholdsFile.parse(thresholds).base)


def run_flow(source, out, **flags):
    """Runs the real flow in this process, on the shared server. Gives the run's record, or raises what stopped it."""
    from physgrade.flows.score import score

    request = Request(source=source and str(source), out=out, **{"workers": 1} | flags)
    state = score(request, return_state=True)
    if isinstance(error := state.result(raise_on_failure=False, _sync=True), BaseException):
        raise error
    return history.latest_run(OutputFolder(request.out))


@contextmanager
def at_stage(doing, action):
    """Calls `action` once, on the flow's thread, when a run announces a stage that begins with those words."""

    def notice(record):
        if isinstance(stage := record.news, Stage) and stage.doing.startswith(doing):
            logger.removeFilter(notice)
            Context().run(action)  # A flow that it calls is then no subflow.
        return True

    logger = logging.getLogger("physgrade.progress")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(notice)
    try:
        yield
        assert notice not in logger.filters, f"no run came to {doing!r}"
    finally:
        logger.removeFilter(notice)


class InThisProcess:
    """Stands where the workers do, when a task is called as a plain function."""

    def run(self, work, *arguments):
        return work(*arguments)

    run_on_thread = run


def states(record):
    return {cell.cell: cell.state for cell in record.cells if cell.selected}


def visible_files(out):
    """Everything in an output folder but its store, by relative path."""
    paths = (path for path in Path(out).rglob("*") if path.is_file() and ".physgrade" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}


def rows_of(clips, real=None, thresholds=""):
    return [json.loads(line) for line in scored_lines(scores_of(clips, real, thresholds)).splitlines()]


def summary_of(clips, real=None, thresholds=""):
    return summarise(scores_of(clips, real, thresholds), b"")
