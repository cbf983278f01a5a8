import re
import shutil

from tests.monitor.folders import add_run, text_of
from tests.trees import SVG1, run_flow


def test_a_runs_page_has_its_own_diff(scored, visit, tmp_path):
    (file := tmp_path / "tuned.toml").write_text("[jerk]\nedges = [1, 1.5, 2.5, 3]")
    run_flow(None, scored, thresholds=file)
    add_run(scored)
    assert "nothing to hold it against" in text_of(visit("/runs/1"))
    assert "From run 2 to run 3, no score changed" in text_of(visit("/runs/3"))
    text = text_of(visit("/runs/2"))
    assert "1 clip moved" in text
    assert "jerk.edges" in text
    assert "2 of 3 → 1 of 3" in text
    assert "episode_000001/pred_all_views.mp4 4 → 3 jerk 4 → 3 thresholds" in text_of(visit(f"/runs/2?cell={SVG1}"))

    shutil.rmtree(scored / ".physgrade" / "snapshots")
    assert "of run 1 in" in (text := text_of(visit("/runs/2")))
    assert "3 scored" in text


def test_the_history_lists_every_run_even_a_damaged_one(scored, visit):
    add_run(scored)
    add_run(scored, trigger="nightly", source_commit="0123456789abcdef")
    (scored / ".physgrade" / "runs" / "000002.json").write_text("{")
    text = text_of(visit("/runs"))
    assert re.search(r"Run 3 = nothing changed Cells: 3 reused. none nightly .* \d+ s \w{12} Run 2", text)
    assert "Run 2 Its record is damaged. Run 1 ✓ scored Cells: 3 scored. none manual" in text
