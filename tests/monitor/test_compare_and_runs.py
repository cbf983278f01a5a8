import re
import shutil

import pytest
from starlette.testclient import TestClient

from physgrade.analysis.compare.folder import compare_stored
from physgrade.monitor.app import create_app
from physgrade.store.output import OutputFolder
from tests.monitor.folders import add_run, steady, text_of
from tests.trees import SVG1, run_flow, write_folder


def row_of(response, name):
    return re.search(f'<tr data-name="{name}"(.*?)</tr>', response.text, re.S)[1]


@pytest.mark.parametrize("axis", ["", "rigidity"])
def test_the_plot_draws_the_comparisons_interval_on_its_scale(scored, visit, axis):
    row = next(row for row in compare_stored(OutputFolder(scored)).methods if row.method == "svg1")
    expected = (row.axes[axis] if axis else row.overall).net_worse
    page = visit(f"/compare?axis={axis}")
    (start, lowest), *_, (end, highest) = re.findall(r'<span style="left: ([\d.]+)%">([-+\d]+)<', page.text)
    assert (float(start), float(end)) == (0, 100)
    drawn = re.search(r'"range" style="left: (.*?)%.*?- (.*?)%.*?left: (.*?)%', row_of(page, "svg1"), re.S).groups()
    values = [(int(lowest) + float(at) / 100 * (int(highest) - int(lowest))) / 100 for at in drawn]
    assert values == pytest.approx([expected.low, expected.high, expected.value], abs=1e-3)
    assert expected.value == pytest.approx(0 if axis else 2 / 3)
    assert "inconclusive" in row_of(page, "svg1")


def test_a_method_opens_to_its_cells_and_the_clips_left_out(scored, visit):
    page = visit("/compare?method=svg1")
    assert "2 / 1 / 0" in row_of(page, SVG1)
    assert re.search("left out of svg1's pairs.*episode_000003.*unscored", text_of(page))
    assert compare_stored(OutputFolder(scored)).signature.text in text_of(page)


def test_another_baseline_can_be_chosen_and_an_unknown_one_is_explained(scored, visit):
    assert "0 / 1 / 2" in row_of(visit("/compare?baseline=svg1"), "dense")
    page = visit("/compare?baseline=absent")
    assert "absent" in re.search('<p class="notice">(.*?)</p>', page.text, re.S)[1]
    assert '<option value="svg1"' in page.text


def test_a_running_monitor_keeps_nothing_past_a_change(source, scored, tmp_path):
    with TestClient(create_app(OutputFolder(scored)), base_url="http://localhost") as client:
        assert "2 / 1 / 0" in row_of(client.get("/compare"), "svg1")
        assert "67%" in text_of(client.get(f"/cells/{SVG1}"))
        write_folder(source, SVG1, "pred", [steady(22.0)] * 4)
        (file := tmp_path / "tuned.toml").write_text("[events]\nmin_level = 3")
        run_flow(None, scored, thresholds=file)
        assert "4 / 0 / 0" in row_of(page := client.get("/compare"), "svg1")
        assert "100%" in text_of(client.get(f"/cells/{SVG1}"))
        assert "stale" not in text_of(page)
        file.write_text("[jerk]\nedges = [1, 2, 3, 4]")
        assert "its scores are stale" in text_of(client.get("/compare"))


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
    assert re.search(r"Run 3 = nothing changed nightly .* \d+ s 0 3 0 0 \w{12} 0123456789 Run 2", text)
    assert "Run 2 Its record is damaged. Run 1 ✓ scored manual" in text
