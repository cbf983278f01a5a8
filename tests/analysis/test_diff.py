import json
import shutil

import pytest

from physgrade.analysis import stored
from physgrade.analysis.diff.folder import diff_stored
from physgrade.cli import app
from physgrade.errors import SetupError
from physgrade.store import history
from physgrade.store.output import OutputFolder
from tests.analysis.folders import at_levels, scored
from tests.trees import DENSE, PISA, SVG1, clip

TUNED = "[rigidity]\nedges = [8, 10, 20, 35]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Run 2 changes inputs, 3 the band, 4 the thresholds along with one clip, and 5 nothing."""
    root = tmp_path_factory.mktemp("diff")
    scored(root, {DENSE: at_levels(1, 2, 3), SVG1: at_levels(1, 2, 3)})
    scored(root, {SVG1: at_levels(5, 2, 0), PISA: at_levels(1)}, replace=True)
    scored(root, {DENSE: at_levels(1, 2, 3)}, real=[clip(jerk=4.0)] * 3)
    scored(root, {SVG1: [clip(rigidity=50.0, teleport=0.5), *at_levels(2, 0)]}, thresholds=TUNED)
    return scored(root, {}, thresholds=TUNED)


def change_in(folder, run, cell):
    return next(change for change in diff_stored(folder, None, run).cells if change.cell == cell)


def test_new_inputs(folder):
    assert [(cell.cell, cell.change) for cell in diff_stored(folder, 1, 2).cells] == [
        (SVG1, "changed"),
        (PISA, "added"),
    ]
    change = change_in(folder, 2, SVG1)
    assert [(clip.old, clip.new, clip.causes) for clip in change.clips] == [(1, 5, ("inputs",)), (3, None, ("inputs",))]
    assert (change.n_worse, change.n_better, change.clips[0].axes) == (1, 0, {"rigidity": (1, 5)})


def test_a_new_band_reaches_the_cells_that_borrow_it(folder):
    change = change_in(folder, 3, PISA)
    assert [cause.kind for cause in change.causes] == ["band"]
    assert "from 10 m/s³ at 5 fps to 4 m/s³" in change.causes[0].text
    assert [(clip.axes, clip.causes) for clip in change.clips] == [({"jerk": (1, 2)}, ("band",))]


def test_each_clip_gets_its_own_cause_and_the_keys_are_named(folder):
    change = change_in(folder, 4, SVG1)
    assert [(cause.kind, cause.keys) for cause in change.causes] == [
        ("inputs", ()),
        ("thresholds", ("rigidity.edges",)),
    ]
    assert [(*clip.axes, *clip.causes) for clip in change.clips] == [("teleport", "inputs"), ("rigidity", "thresholds")]


def test_by_default_the_last_two_runs_that_differ(folder, capsys):
    app(["diff", "--out", str(folder.root), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["old_run"], found["new_run"], found["n_moved"]) == (3, 4, 3)
    app(["diff", "3", "5", "--out", str(folder.root)])
    assert "rigidity.edges from [5, 10, 20, 35] to [8, 10, 20, 35]" in capsys.readouterr().out
    app(["diff", "5", "--out", str(folder.root)])
    assert capsys.readouterr().out == "From run 4 to run 5, no score changed.\n"


def test_the_first_run_and_an_unknown_one(folder):
    assert (diff_stored(folder, None, 1).old_run, diff_stored(folder, None, 1).cells) == (None, [])
    with pytest.raises(SetupError, match=r"run 9\. Name one from 1 to 5"):
        diff_stored(folder, 9, 5)


def test_new_rules_and_lost_thresholds_are_still_explained(folder, tmp_path, monkeypatch):
    out = OutputFolder(shutil.copytree(folder.root, tmp_path / "copy"))
    shutil.rmtree(out.root / "physgrade" / "thresholds")
    assert "no longer has both" in change_in(out, 4, DENSE).causes[0].text

    catalog_of = stored.catalog_of

    def under_older_rules(out, run, *columns):
        catalog = catalog_of(out, run, *columns)
        if run.id == 4:
            catalog.cells[DENSE]["signature"]["rules"] = 0
        return catalog

    record = history.read_run(out, 4)
    record.cells[0].scores.signature.rules = 0
    history.write_run(history.record_path(out, 4), record)
    monkeypatch.setattr(stored, "catalog_of", under_older_rules)
    assert [cause.text for cause in change_in(out, 5, DENSE).causes] == ["the rules changed from version 0 to 2"]
