import re
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from filelock import FileLock

from physgrade.cli.show import show
from physgrade.figures import Ladders
from physgrade.monitor.charts import chart_of
from physgrade.monitor.traces import ClipTraces, Footage, Series, traces_of
from physgrade.monitor.videos import find_video
from physgrade.reading import AXIS_NAMED
from physgrade.scoring.axes import JERK
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.clips import StoredCell
from physgrade.store.history import latest_run, record_path
from physgrade.store.output import OutputFolder, scored_path
from tests.monitor.folders import SPIKY, SPIKY_PAGE, add_run, put_video, real_clips, spiky, steady, text_of
from tests.trees import DENSE, PISA, SVG1, jsonl, run_flow, write_folder

SENTENCE = (
    "The verdict is broken (level 5 of 5). "
    "The main problem is jerk, at 32 m/s³, 3.2 times the ground truth's median. "
    "The clip has 2 events, 2 beyond what real footage reaches. "
    "Look first at frame 17, where the jerk of frames 16-18 peaks."
)


def episodes(response):
    return [int(number) for number in re.findall(r'<a class="name"[^>]*>episode_(\d+)', response.text)]


def stored(out, cell=SVG1):
    folder = OutputFolder(out)
    return StoredCell(folder, cell, next(record.scores for record in latest_run(folder).cells if record.cell == cell))


def test_a_cell_has_its_histograms_beside_the_ground_truths_and_its_unscored_clips(scored, visit):
    page = visit(f"/cells/{SVG1}")
    bars = {
        axis: [int(count) for count in re.findall(r"<i>(\d+)</i>", figure)]
        for axis, figure in re.findall(r'data-axis="(\w+)"(.*?)</figure>', page.text, re.S)
    }
    assert bars["severity"][::2] == [1, 0, 0, 1, 1]
    assert bars["severity"][1::2] == [0, 4, 0, 0, 0]
    assert bars["rigidity"][:2] == [3, 4]
    assert re.search(r"1 unscored clip.*episode_000003/pred_all_views.mp4.*cannot decode", text_of(page))
    assert episodes(page) == [2, 1, 0]


def test_clips_are_paged_and_unmeasured_ones_sort_last_either_way(source, scored, visit):
    write_folder(source, SVG1, "pred", [steady(rigidity=number or None) for number in range(60)])
    run_flow(None, scored)
    assert episodes(visit(f"/cells/{SVG1}?sort=rigidity")) == list(range(59, 9, -1))
    assert episodes(visit(f"/cells/{SVG1}?sort=rigidity&page=2")) == list(range(9, -1, -1))
    assert episodes(last := visit(f"/cells/{SVG1}?sort=rigidity&order=asc&page=9")) == [*range(51, 60), 0]
    assert text_of(last).count("not measured") == 1
    assert "sort=rigidity&amp;order=asc#clips" in re.search('rel="prev" href="(.*?)"', last.text)[1]


def test_clips_of_one_level_go_by_how_far_they_are_past_its_edge(source, scored, visit):
    many_events = steady(5.0, spikes={"jerk": dict.fromkeys(range(3, 30, 2), 200)})  # 10.6 times the real jerk
    write_folder(source, SVG1, "pred", [many_events, steady(569.0), steady(rigidity=30.0), steady(29.0), steady()])
    run_flow(None, scored)
    assert episodes(page := visit(f"/cells/{SVG1}")) == [1, 0, 2, 3, 4]
    assert "worst first: by level, then by how far the clip is past that level's edge" in text_of(page)


@pytest.mark.parametrize(
    ("axis", "value", "level", "text"),
    [
        ("jerk", 29.996, 4, "2.9996\N{MULTIPLICATION SIGN}"),
        ("jerk", 30.04, 5, "3\N{MULTIPLICATION SIGN}"),
        ("rigidity", 34.97, 4, "34.97 mm"),
        ("rigidity", 12.345, 3, "12.3 mm"),
        ("joint_limit", 0.29996, 4, "29.996%"),
        ("teleport", float(np.float32(0.02)), 3, "2%"),
    ],
)
def test_a_value_is_not_rounded_across_its_edge(axis, value, level, text):
    assert Ladders(ThresholdsFile.parse("").base, 10).brief(AXIS_NAMED[axis], value, level) == text


def test_files_that_a_run_is_replacing_are_waited_for_and_never_called_damaged(source, scored, visit, monkeypatch):
    write_folder(source, SVG1, "pred", [steady(22.0)] * 4)
    run_flow(None, scored)
    folder = OutputFolder(scored)
    record = record_path(folder, 2)
    landed = record.read_bytes()
    record.unlink()
    add_run(scored, outcome="running", finished=None)  # The files are the new ones, and the record is not yet.
    with FileLock(folder.store / "lock"):
        monkeypatch.setattr("physgrade.store.clips._PAUSE_S", 0)
        assert "Run 2 is replacing the scores" in text_of(page := visit(SPIKY_PAGE, 503))
        assert 'http-equiv="refresh"' in page.text
        monkeypatch.setattr("physgrade.store.clips.time", Mock(sleep=lambda _: record.write_bytes(landed)))
        assert "The verdict is severe" in text_of(visit(SPIKY_PAGE))


@pytest.mark.parametrize(
    ("path", "code", "message"),
    [
        ("/cells/absent", 404, "There is no cell called absent"),
        (f"/cells/{SVG1}?sort=colour", 400, "cannot be sorted by colour"),
        (f"/cells/{SVG1}?page=two", 400, "bad page"),
        (f"/clip?cell={SVG1}&video=absent.mp4", 404, "no scored clip called absent.mp4"),
        (SPIKY_PAGE.replace("000002", "000003"), 404, "is unscored: cannot decode"),
        ("/runs/7", 404, "Run 7 has no readable record"),
        ("/compare?axis=colour", 400, "no axis called colour"),
    ],
)
def test_a_bad_address_is_explained(scored, visit, path, code, message):
    assert message in text_of(visit(path, code))


def test_a_clip_is_read_out_with_its_edges_events_and_ground_truth(scored, visit):
    page = visit(SPIKY_PAGE)
    assert SENTENCE in text_of(page)
    assert re.search("305 broken 204 severe .*102 minor", text_of(page))
    assert page.text.count("mark edge") == 8
    events = re.findall(r'class="event (\w*)" href="#loop=(.*?)"[^>]*left: (.*?)%; width: (.*?)%', page.text)
    assert events == [("beyond", "12-19", "53.333", "10.000"), ("beyond", "5-9", "20.000", "10.000")]
    for kind, frame in (("own", 17), ("real", 25)):
        points = re.findall(r"([\d.]+) ([\d.]+)", re.search(f'<path class="{kind}" d="(.*?)"', page.text)[1])
        highest = min(points, key=lambda point: float(point[1]))
        assert float(highest[0]) == pytest.approx(100 * (frame + 0.5) / 30, abs=0.01)


def test_a_long_trace_keeps_its_spike_and_its_gap(scored):
    values = np.full(100_000, 5.0)
    values[30_000], values[60_000:70_000] = 500, np.nan
    footage = Footage({JERK.name: Series(np.arange(len(values)), values)}, 5, 1, None, None)
    line = chart_of(JERK, stored(scored).reading(SPIKY), ClipTraces(footage), len(values)).line
    points = [(float(y), float(x)) for x, y in re.findall(r"([\d.]+) ([\d.]+)", line)]
    assert len(points) < 3000
    assert min(points)[1] == 30
    assert line.count("M") == 2


def test_an_ambiguous_ground_truth_is_not_drawn(source, scored):
    twins = [steady(10.0, video=f"{DENSE}/iter_{n}/episode_000002/full_gt.mp4") for n in (1, 2)]
    write_folder(source, DENSE, "gt", real_clips()[:2] + twins)
    run_flow(None, scored)
    traces = traces_of(stored(scored), SPIKY)
    assert traces.real is None
    assert "2 clips for this episode" in traces.about_real


@pytest.fixture
def tuned(tmp_path):
    """Unlike the defaults, such thresholds can be lost."""
    (path := tmp_path / "tuned.toml").write_text("[events]\nmin_gt_clips = 21\n")
    return path


def test_kiva_series_are_drawn_as_they_were_scored(tmp_path, out, tuned):
    series = {"rigidity": {"per_frame": [1, 1, 1, 1]}, "joint_limit": {"per_frame": [0, 2, 5, 0]}}
    (folder := tmp_path / "kiva" / SVG1 / "pred").mkdir(parents=True)
    (folder / "results.jsonl").write_bytes(jsonl([{"path": f"/data/{SPIKY}", "violations": series}]))
    run_flow(tmp_path / "kiva", out, thresholds=tuned)
    assert traces_of(stored(out), SPIKY).generated.series["joint_limit"].values.tolist() == [0, 0, 1, 0]
    shutil.rmtree(out / "physgrade" / "thresholds")
    assert list(traces_of(stored(out), SPIKY).generated.series) == ["rigidity"]


def test_frames_are_counted_in_the_video_when_the_scorer_skipped_some(source, scored):
    write_folder(source, SVG1, "pred", [spiky(video=SPIKY, clip={"fps": 5.0, "n_frames": 30, "stride": 3})])
    run_flow(None, scored, replace=True)
    footage = traces_of(stored(scored), SPIKY).generated
    jerk = footage.series[JERK.name]
    assert jerk.frames[jerk.values.argmax()] == stored(scored).reading(SPIKY).row["violations"][0]["peak_frame"] == 51
    assert (footage.fps, footage.n_frames) == (15, 90)


@pytest.mark.parametrize(("gone", "name"), [(".physgrade/tables", "traces"), ("physgrade/thresholds", "thresholds")])
def test_a_clip_stays_whole_without_what_is_stored_for_its_charts(scored, visit, tuned, gone, name):
    run_flow(None, scored, thresholds=tuned)
    shutil.rmtree(scored / gone)
    text = text_of(page := visit(SPIKY_PAGE))
    assert SENTENCE in text
    assert f"{name} are no longer stored" in text
    assert page.text.count('href="#loop=12-19"') == 3
    assert "mark edge" not in page.text


def test_an_altered_score_is_not_shown(scored, visit):
    file = scored / scored_path(SVG1)
    file.write_text(file.read_text().replace('"broken"', '"clean"'))
    assert "is not the file that was scored" in text_of(visit(SPIKY_PAGE, 409))


def test_a_clip_is_whole_without_its_video(scored, visit, tmp_path):
    (tmp_path / "empty").mkdir()
    page = visit(SPIKY_PAGE, videos=str(tmp_path / "empty"))
    assert "<video" not in page.text
    assert "has no video for this clip" in text_of(page)
    assert SENTENCE in text_of(page)


def test_videos_are_found_in_a_part_of_the_tree_and_a_loose_one_is_marked(source, tmp_path):
    part = find_video(str(source / "svg1"), None, SVG1, SPIKY)
    assert (part.url, part.note) == (SPIKY.replace("svg1", "/videos"), None)
    put_video(tmp_path / "loose" / "episode_000002" / "pred_all_views.mp4")
    assert "Check that it is this method's video" in find_video(str(tmp_path / "loose"), None, SVG1, SPIKY).note


def test_the_flagged_share_is_on_the_grid_the_cell_the_clip_and_in_show(scored, visit, tmp_path, capsys):
    assert 'id="measures"' not in visit("/").text  # There is too little real footage to fit a cut.
    (file := tmp_path / "cuts.toml").write_text("[segments]\ncuts = { jerk = 50, rigidity = 9 }")
    run_flow(None, scored, thresholds=file)
    assert re.search(r"Share of segments that are flagged.* 12% 0% 0% 17% ", text_of(visit("/?share=flagged")))
    assert "Flagged segments 17% real footage 12%; above jerk 50 m/s³ or rigidity 9 mm" in text_of(
        visit(f"/cells/{SVG1}")
    )
    assert re.findall(r'class="segment" href="#loop=(.*?)"', visit(SPIKY_PAGE).text) == ["16-29"]
    show(SPIKY, out=scored)
    assert "50% of its segments, against 12% of real footage's.\nThe flagged segments are frames 16-29." in (
        capsys.readouterr().out
    )


def test_axes_that_the_scorer_never_measures_are_named_once(source, scored, visit, capsys):
    for cell, role in ((DENSE, "gt"), (DENSE, "pred"), (PISA, "pred"), (SVG1, "pred")):
        write_folder(source, cell, role, [steady(joint_limit=None)] * 4)
    run_flow(None, scored)
    show(SPIKY, out=scored)
    for text in (capsys.readouterr().out, *(text_of(visit(path)) for path in ("/", f"/cells/{SVG1}", SPIKY_PAGE))):
        assert text.count("joint_limit") == 1
        assert "†" not in text
