"""tests/stored/ has a synthetic output folder from each released format version. Never edit one; add the next."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from starlette.testclient import TestClient

from physgrade import diff, load
from physgrade.errors import NewerFormatError
from physgrade.monitor.app import create_app
from physgrade.store.output import OutputFolder
from tests.trees import DENSE, PISA, SETUP, SVG1, run_flow, states, visible_files

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*"))
ITM = f"itm/{SETUP}"


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request, tmp_path, out):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    settings = json.loads((path := out / ".physgrade/settings.json").read_text())
    moved = {"source": str(tmp_path / "source"), "thresholds": str(tmp_path / "thresholds.toml")}
    path.write_text(json.dumps(settings | moved))
    return out


def test_every_command_opens_it(stored, physgrade):
    cells = json.loads(physgrade("status", "--json").stdout)["cells"]
    assert {cell["cell"]: cell["state"] for cell in cells} == {
        DENSE: "scored",
        ITM: "missing",
        PISA: "failed",
        SVG1: "scored",
    }
    assert [cell["n_pairs"] for cell in json.loads(physgrade("compare", "--format", "json").stdout)["cells"]] == [4, 4]
    assert "rigidity.edges from [5, 10, 20, 35] to [2, 4, 8, 16]" in physgrade("diff").stdout
    assert "would change no score" in physgrade("whatif", "--thresholds", "thresholds.toml").stdout
    assert "jerk" in physgrade("show", f"{SVG1}/episode_000001/pred_all_views.mp4").stdout


def test_the_monitor_opens_it(stored):
    with TestClient(create_app(OutputFolder(stored)), base_url="http://127.0.0.1") as client:
        assert all(cell in client.get("/").text for cell in (ITM, PISA))


def test_a_new_run_keeps_the_scores_that_cannot_be_made_again(stored):
    before = visible_files(stored)
    record = run_flow(None, stored)
    assert (record.id, states(record)[ITM], states(record)[PISA]) == (3, "missing", "failed")
    assert all(
        visible_files(stored)[path] == content for path, content in before.items() if path.startswith(("itm", "pisa"))
    )
    assert pq.read_table(stored / "physgrade/clips.parquet").num_rows == 16
    # An upgrade is no change of inputs or thresholds, and moves no clip. The runs before it still diff.
    upgrade = diff(stored, old=2, new=3)
    assert {(cause.kind, len(cell.clips)) for cell in upgrade.cells for cause in cell.causes} <= {("rules", 0)}
    assert diff(stored, old=1, new=3).n_moved >= diff(stored, old=1, new=2).n_moved > 0
    real = load(stored).real_clips.to_pylist()
    assert [clip["cell"] for clip in real if clip["state"] == "current"] == [DENSE] * 4


@pytest.mark.parametrize(
    "path",
    [
        f"{SVG1}/pred/score_summary.json",
        "physgrade/manifest.json",
        "physgrade/clips.parquet",
        "physgrade/cells.parquet",
        "physgrade/real_clips.parquet",
        ".physgrade/runs/000001.json",
        ".physgrade/settings.json",
    ],
)
def test_a_newer_format_is_refused_and_left_alone(source, out, path):
    run_flow(source, out)
    if (file := out / path).suffix == ".json":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    else:
        pq.write_table(pq.read_table(file).replace_schema_metadata({"format_version": "99"}), file)
    newer = file.read_bytes()
    with pytest.raises(NewerFormatError, match=r"format version 99.*Upgrade physgrade"):
        run_flow(source, out)
    assert file.read_bytes() == newer
