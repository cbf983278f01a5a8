"""Output folders made from synthetic clips whose levels are chosen."""

from physgrade.scoring.thresholds_file import DEFAULTS_TEXT
from physgrade.store.output import OutputFolder
from tests.trees import DENSE, clip, run_flow, write_folder

RIGIDITY_AT = {1: 1.0, 2: 7.0, 3: 15.0, 4: 25.0, 5: 50.0}


def at_levels(*levels, **more):
    """Level 0 gives a failed record."""
    return [clip(rigidity=RIGIDITY_AT[level], **more) if level else clip(status="failed") for level in levels]


def write_cells(source, cells, real=None):
    """Each `dense` cell gets a ground truth, by default with a band of 10."""
    for cell, clips in cells.items():
        write_folder(source, cell, "pred", clips)
        if cell.startswith(DENSE.partition("/")[0]):
            write_folder(source, cell, "gt", real or [clip(jerk=10.0)] * 3)


def scored(tmp_path, cells, real=None, thresholds="", **flags):
    write_cells(tmp_path / "source", cells, real)
    (tmp_path / "thresholds.toml").write_text(thresholds or DEFAULTS_TEXT)
    run_flow(tmp_path / "source", tmp_path / "scores", thresholds=tmp_path / "thresholds.toml", **flags)
    return OutputFolder(tmp_path / "scores")
