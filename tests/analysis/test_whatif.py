import json
import shutil
from collections import Counter

import pytest

from physgrade.analysis.compare.folder import compare_stored
from physgrade.analysis.diff.folder import diff_stored
from physgrade.analysis.whatif.folder import whatif_stored
from physgrade.cli import app
from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import ThresholdsFile
from tests.analysis.folders import at_levels, scored
from tests.trees import DENSE, PISA, SVG1, random_clips

NEW = """
[rigidity]
edges = [8, 12, 20, 35]
[events]
min_level = 2
[cells."pisa/*".jerk]
edges = [0.5, 1, 1.2, 1.4]
"""


def rows_of(out):
    return [
        json.loads(line) for path in sorted(out.root.rglob("scored.jsonl")) for line in path.read_text().splitlines()
    ]


def state_of(out):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in out.root.rglob("*")}


def conclusions(out):
    found = compare_stored(out)
    return {(row.name, axis): tally for row in found.methods + found.cells for axis, tally in row.tallies.items()}


def test_it_writes_nothing_and_equals_the_real_run(tmp_path, capsys):
    cells = {DENSE: at_levels(*[1] * 12), SVG1: at_levels(*[2] * 12), PISA: random_clips(1, 30, roughness=1.5)}
    out = scored(tmp_path, cells, real=random_clips(0, 30))
    before, state, old_tallies, old_summary = rows_of(out), state_of(out), conclusions(out), out.summary(DENSE)
    (tmp_path / "new.toml").write_text(NEW)
    command = ["whatif", "--out", str(out.root), "--thresholds", str(tmp_path / "new.toml")]
    app([*command, "--json"])
    printed = json.loads(capsys.readouterr().out)
    app(command)
    assert "worse -> inconclusive" in capsys.readouterr().out
    found = whatif_stored(out, ThresholdsFile.parse(NEW))
    assert state_of(out) == state

    after = rows_of(scored(tmp_path, {}, thresholds=NEW))
    moves = Counter((old["physics_severity"], new["physics_severity"]) for old, new in zip(before, after, strict=True))
    assert moves[2, 1] >= 12
    assert printed["levels"]["table"] == [[moves[old, new] for new in range(1, 6)] for old in range(1, 6)]
    assert found.n_events == tuple(sum(len(row["violations"]) for row in rows) for rows in (before, after))
    assert found.cells == diff_stored(out).cells

    real = [list(summary["gt_control"]["severity_histogram"].values()) for summary in (old_summary, out.summary(DENSE))]
    assert real[0] != real[1]
    assert real == [list(map(sum, found.gt_levels.table)), list(map(sum, zip(*found.gt_levels.table, strict=True)))]

    flips = {key: tally for key, tally in conclusions(out).items() if tally.conclusion != old_tallies[key].conclusion}
    assert (SVG1, None) in flips
    entries = {entry.name: entry for entry in compare_stored(out).entries}
    assert [(flip.old.conclusion, flip.new) for flip in found.group_flips][-1] == ("worse", entries["svg1"])
    assert {(flip.name, flip.axis): flip.new for flip in found.flips} == flips


def test_it_says_what_it_cannot_foresee(tmp_path):
    scored(tmp_path, {DENSE: at_levels(2, 2), SVG1: at_levels(2, 2)})
    out = scored(tmp_path, {SVG1: at_levels(0)})
    found = whatif_stored(out, ThresholdsFile.parse(NEW), baseline="other")
    assert ([cell.cell for cell in found.cells], found.flips) == ([DENSE], None)
    assert found.notes == [
        "Failed or missing, and so left as they are: 1 cell.",
        'The thresholds under [cells."pisa/*"] match no cell.',
    ]
    assert whatif_stored(out, ThresholdsFile.parse("")).cells == []
    shutil.rmtree(out.tables)
    with pytest.raises(SetupError, match="score --force"):
        whatif_stored(out, ThresholdsFile.parse(NEW))
