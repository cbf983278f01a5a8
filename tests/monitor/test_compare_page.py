import queue
import re

import pytest
from starlette.testclient import TestClient

from physgrade.analysis.compare.folder import compare_stored
from physgrade.monitor import warm
from physgrade.monitor.app import create_app
from physgrade.monitor.pages import compare
from physgrade.monitor.site import Site, version_of
from physgrade.store.output import OutputFolder
from tests.monitor.folders import add_run, steady, text_of
from tests.trees import SVG1, run_flow, write_folder


def row_of(response, name):
    return re.search(f'<tr data-name="{name}"(.*?)</tr>', response.text, re.S)[1]


def drawn(page, name):
    """The low, high and value of the row's last interval, read from the last scale."""
    scale = page.text.rpartition('class="scale"')[2]
    (start, lowest), *_, (end, highest) = re.findall(r'<span style="left: ([\d.]+)%">([-+\d]+)<', scale)
    assert (float(start), float(end)) == (0, 100)
    places = re.findall(r'"range" style="left: (.*?)%.*?- (.*?)%.*?left: (.*?)%', row_of(page, name), re.S)[-1]
    return [(int(lowest) + float(at) / 100 * (int(highest) - int(lowest))) / 100 for at in places]


def test_the_page_has_the_commands_table(scored, visit):
    comparison, page = compare_stored(OutputFolder(scored)), visit("/compare")
    for entry in comparison.entries:
        assert f"{entry.severe.value:.1%}" in row_of(page, entry.name)
    gap = comparison.entries[-1].differences["severe"]
    assert drawn(page, "svg1") == pytest.approx([gap.low, gap.high, 2 / 3], abs=1e-3)
    assert "real footage" in text_of(page)
    assert "too little evidence that any method differs" in text_of(page)


@pytest.mark.parametrize("axis", ["", "rigidity"])
def test_the_details_draw_net_worse_on_its_scale(scored, visit, axis):
    row = next(row for row in compare_stored(OutputFolder(scored)).methods if row.method == "svg1")
    expected, page = row.tallies[axis or None].net_worse, visit(f"/compare?detail=1&axis={axis}")
    assert drawn(page, "svg1") == pytest.approx([expected.low, expected.high, 0 if axis else 2 / 3], abs=1e-3)
    assert "inconclusive" in row_of(page, "svg1")


def test_a_method_opens_to_its_cells_and_the_clips_left_out(scored, visit):
    page = visit("/compare?method=svg1")
    assert "2 / 1 / 0" in row_of(page, SVG1)
    assert re.search("left out of svg1's pairs.*episode_000003.*unscored", text_of(page))
    assert compare_stored(OutputFolder(scored)).signature.text in text_of(page)


def test_another_baseline_can_be_chosen_and_an_unknown_one_is_explained(scored, visit):
    assert "0 / 1 / 2" in row_of(visit("/compare?baseline=svg1&detail=1"), "dense")
    page = visit("/compare?baseline=absent")
    assert "absent" in re.search('<p class="notice">(.*?)</p>', page.text, re.S)[1]
    assert '<option value="svg1"' in page.text


def test_cells_are_chosen_as_on_the_overview(scored, visit):
    assert re.findall('data-name="(.*?)"', visit("/compare?cells=SVG").text) == ["real footage", "dense", "svg1"]
    assert "worse than that of real footage" in text_of(visit("/compare?cells=dense&detail=1"))
    assert "No cell fits nothing" in text_of(visit("/compare?cells=nothing"))


def test_a_running_monitor_keeps_nothing_past_a_change(source, scored, tmp_path):
    with TestClient(create_app(OutputFolder(scored)), base_url="http://localhost") as client:
        assert "2 / 1 / 0" in row_of(client.get("/compare?detail=1"), "svg1")
        assert "67%" in text_of(client.get(f"/cells/{SVG1}"))
        write_folder(source, SVG1, "pred", [steady(22.0)] * 4)
        (file := tmp_path / "tuned.toml").write_text("[events]\nmin_level = 3")
        run_flow(None, scored, thresholds=file)
        assert "4 / 0 / 0" in row_of(page := client.get("/compare?detail=1"), "svg1")
        assert "100%" in text_of(client.get(f"/cells/{SVG1}"))
        assert "stale" not in text_of(page)
        file.write_text("[jerk]\nedges = [1, 2, 3, 4]")
        assert "its scores are stale" in text_of(client.get("/compare"))


def test_no_table_needs_scrolling_on_a_laptop_or_a_phone(scored, monitor, page):
    url = monitor().url
    for path in ("/compare", "/compare?method=svg1"):
        page.goto(url + path)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            boxes = "[document.documentElement, ...document.querySelectorAll('.scrolls:has(.intervals)')]"
            assert page.evaluate(f"Math.max(...{boxes}.map(box => box.scrollWidth - box.clientWidth))") == 0


def test_the_comparison_is_worked_out_ahead_at_the_start_and_after_each_run(scored, monkeypatch):
    made = queue.Queue()
    monkeypatch.setattr(warm, "LOOK_EVERY_S", 0.01)
    monkeypatch.setattr(compare, "compare_stored", lambda *arguments: made.put(arguments))
    site = Site(OutputFolder(scored), None, None, None)
    with warm.kept_warm(site):
        for runs_again in (True, False):
            assert [made.get(timeout=60)[-1] for _ in range(2)] == [False, True]  # without and with the details
            if runs_again:
                add_run(scored)
    compare.comparison_of(site.out, "dense", "", version_of(site.status()), False)
    assert made.empty()
