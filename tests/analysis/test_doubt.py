"""What one side lacks, or measured otherwise, is never compared silently."""

import pytest

from physgrade.analysis.compare.folder import compare_stored
from physgrade.analysis.diff.folder import diff_stored
from physgrade.store.output import OutputFolder
from tests.trees import DENSE, SETUP, clip, run_flow, write_folder

READER = {"run": {"reader_id": "first"}}
METHODS = {
    "dense": [clip(rigidity=25, frames=300, **READER)] * 15 + [clip(rigidity=25, teleport=None, frames=300, **READER)],
    "whole": [clip(frames=300, **READER)] * 15 + [clip(teleport=1.0, frames=300, **READER)],
    "short": [clip(frames=300, coverage={"n_frames_scored": 8}, **READER)] * 16,
    "other": [clip(frames=300, run={"reader_id": "second"})] * 16,
    "axis": [clip(joint_limit=None, frames=300, **READER)] * 16,
    "frozen": [clip(jerk=0.0, frames=300, **READER)] * 16,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("doubt")
    write_folder(root / "source", DENSE, "gt", [clip(jerk=10.0, **READER)])
    write_folder(root / "source", f"other/{SETUP}", "gt", [clip(jerk=10.0, run={"reader_id": "second"})])
    for method, clips in METHODS.items():
        write_folder(root / "source", f"{method}/{SETUP}", "pred", clips)
    run_flow(root / "source", root / "out")
    (root / "tuned.toml").write_text("[rigidity]\nedges = [5, 10, 15, 35]")
    run_flow(root / "source", root / "out", thresholds=root / "tuned.toml")
    return OutputFolder(root / "out")


@pytest.mark.parametrize(
    ("method", "conclusion", "caveat"),
    [
        ("whole", "better", "judged without teleport"),
        ("short", "inconclusive", "different numbers of frames"),
        ("other", "inconclusive", "the baseline's were not measured alike"),
        ("axis", "inconclusive", "judged without joint_limit"),
    ],
)
def test_a_method_is_better_only_on_all_that_the_baseline_was_measured_on(folder, method, conclusion, caveat):
    [row] = compare_stored(folder, "dense", [method]).cells
    assert (row.overall.better, row.overall.conclusion) == (16, conclusion)
    assert caveat in " ".join(row.caveats)


@pytest.mark.parametrize(
    ("method", "caveat"),
    [("short", "only some of their frames"), ("frozen", "may be frozen")],
)
def test_a_cell_that_may_only_look_clean_is_marked(folder, method, caveat):
    [change] = (change for change in diff_stored(folder).cells if change.cell.startswith(method))
    assert caveat in " ".join(change.caveats)
