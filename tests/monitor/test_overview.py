import html
import json
import re
import shlex
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from filelock import FileLock

from physgrade.cli.status import status
from physgrade.errors import TransientError
from physgrade.monitor.briefs import recent_days
from physgrade.monitor.filtering import fitting
from physgrade.store.history import latest_run
from physgrade.store.output import OutputFolder, scored_path
from physgrade.store.records import Push, now
from physgrade.store.regressions import Regression
from physgrade.store.service import ServiceRecord, service_lock
from tests.monitor.folders import SPIKY, SPIKY_PAGE, add_run, cut_short, steady, text_of
from tests.trees import DENSE, PISA, SVG1, at_stage, run_flow, write_folder


def headline(response):
    return re.search(r'data-kind="(\w+)"', response.text)[1], re.search(r"<h1>(.*?)</h1>", response.text)[1]


def squares(response):
    """Each cell's class and text."""
    found = re.findall(r'<a id="square-([^"]*)"[^>]*class="([^"]*)">(.*?)</a>', response.text)
    return {cell: (kind, re.sub("<.*?>", "", text)) for cell, kind, text in found}


def schedule(out, next_run):
    urls = {"monitor_url": "http://127.0.0.1:1", "prefect_url": "http://127.0.0.1:2"}
    ServiceRecord(cron="0 2 * * *", timezone="UTC", next_run=next_run, **urls).write(OutputFolder(out))
    return FileLock(service_lock(OutputFolder(out)))


def test_every_page_works_before_the_first_run(visit):
    assert "will show its first run" in text_of(visit("/", retry=print))
    assert "No run yet" in text_of(visit("/runs"))
    assert "has no run on record" in text_of(visit("/compare"))


def test_the_grid_has_each_cells_share_of_severe_clips(scored, visit):
    page = visit("/")
    assert headline(page) == ("scored", "Every cell is up to date")
    assert squares(page) == {DENSE: ("shade-0", "0%"), PISA: ("shade-0", "0%"), SVG1: ("shade-5", "67%")}


def test_a_night_when_nothing_ran_differs_from_one_when_nothing_changed(scored, visit):
    add_run(scored, started=now() - timedelta(hours=20))
    with schedule(scored, now() + timedelta(hours=4)):
        assert headline(page := visit("/")) == ("scored", "Every cell is up to date")
        assert "Run 2, 20 h ago, found nothing changed" in text_of(page)
        assert "Next run in 4 h" in text_of(page)
    with schedule(scored, now() - timedelta(hours=4)):
        assert headline(visit("/")) == ("idle", "Nothing ran when a run was due")
    assert "the service is stopped" in text_of(visit("/"))


def test_a_folder_that_was_never_served_says_how_old_its_last_run_is(scored, visit):
    add_run(scored, started=now() - timedelta(days=3))
    assert headline(visit("/")) == ("idle", "Nothing has run for 3 days")


def test_the_strip_of_days_tells_idle_days_from_quiet_ones(scored):
    def day(ago, **changes):
        add_run(scored, started=now() - timedelta(days=ago), **{"outcome": "completed"} | changes)

    day(5, id=1, state="scored")
    day(4, outcome="failed", error="The Hub does not answer.")
    day(2, error=None)
    day(1, state="scored")
    day(1)
    kinds = [day.kind for day in recent_days(OutputFolder(scored), "scored")]
    assert kinds[-7:] == ["unknown", "scored", "failed", "idle", "unchanged", "scored", "unknown"]


def test_a_run_is_in_progress_only_while_it_holds_the_folder(scored, visit):
    add_run(scored, outcome="running", finished=None)
    with FileLock(scored / ".physgrade" / "lock"):
        assert headline(visit("/")) == ("running", "Run 2 is in progress")
    assert headline(visit("/")) == ("failed", "Run 2 was interrupted")


def test_a_failed_push_in_a_record_of_format_1_is_the_headline(scored, visit):
    add_run(scored, outcome="failed", push=Push(repo="lab/scores", ref="main", error="The Hub is down."))
    assert headline(page := visit("/")) == ("failed", "3 cells are not published")
    assert "The Hub is down." in text_of(page)


def test_edited_and_invalid_thresholds_show_before_any_run(scored, visit, tmp_path):
    (file := tmp_path / "tuned.toml").write_text("[events]\nmin_level = 3")
    run_flow(None, scored, thresholds=file)
    before = visit("/pulse").text
    file.write_text('[cells."svg1/*".jerk]\nedges = [1, 2, 3, 4]')
    assert headline(page := visit("/")) == ("stale", "1 cell is stale")
    assert squares(page)[SVG1] == ("is-stale", "67% stale")
    assert visit("/pulse").text != before

    file.write_text("[jerk]\nedges = [4, 3, 2, 1]")
    assert headline(page := visit("/")) == ("failed", "The thresholds file is invalid")
    assert "jerk.edges" in text_of(page)


def test_failed_and_missing_cells_come_first_and_outlast_a_good_run_on_others(source, scored, visit):
    cut_short(source, SVG1)
    shutil.rmtree(source / PISA)
    run_flow(None, scored)
    assert run_flow(None, scored, cells=[DENSE]).outcome == "completed"

    text = text_of(page := visit("/"))
    assert headline(page) == ("failed", "1 of 3 cells failed")
    assert text.index("line 4, ends in the middle") < text.index("no longer in the source") < text.index("Share of")
    assert len(re.findall(r"s ago from \d+ \w+ ago", text)) == 2
    assert squares(page) == {
        DENSE: ("shade-0", "0%"),
        PISA: ("is-missing", "? missing"),
        SVG1: ("is-failed", "✕ failed"),
    }
    commands = [shlex.split(html.unescape(code)) for code in re.findall("<code>(physgrade score.*?)<", page.text)]
    assert ["physgrade", "score", "--out", str(scored), "--cells", SVG1] in commands
    assert "/retry" not in page.text


def test_retry_passes_on_known_cells_and_explains_a_refusal(scored, visit):
    def refuse(cells):
        raise TransientError("Prefect's server does not answer.")

    asked = []
    assert "The run was requested" in text_of(visit(f"/retry?cell={SVG1}", method="POST", retry=asked.append))
    visit("/retry", method="POST", retry=asked.append)
    visit("/retry?cell=*", 404, method="POST", retry=asked.append)
    visit("/retry", 405, retry=asked.append)
    assert asked == [[SVG1], []]
    assert "Prefect's server does not answer." in text_of(visit("/retry", 409, method="POST", retry=refuse))
    assert "Run: physgrade score" in text_of(visit("/retry", 409, method="POST"))


def test_a_retry_under_way_has_no_button_and_a_second_press_promises_no_other_run(scored, visit):
    add_run(scored, state="failed")
    cells = [cell.model_copy(update={"selected": False}) for cell in latest_run(OutputFolder(scored)).cells]
    add_run(scored, outcome="running", finished=None, trigger="retry", selection=[SVG1], cells=cells)
    with FileLock(scored / ".physgrade" / "lock"):
        page = visit(f"/retry?cell={SVG1}", method="POST", retry=print)
        assert "The run was requested" not in text_of(page)
        assert [cell for cell, (kind, _) in squares(page).items() if kind == "is-scoring"] == [SVG1]
        assert "The run was requested" in text_of(visit(f"/retry?cell={PISA}", method="POST", retry=print))


def test_a_run_on_some_cells_never_calls_the_others_being_scored(scored, visit):
    def look():
        assert [kind for kind, _ in squares(visit("/")).values()] == ["is-stale", "is-stale", "is-scoring"]

    for cell in (DENSE, PISA, SVG1):
        (scored / scored_path(cell)).unlink()
    with at_stage("listing", look):
        run_flow(None, scored, cells=[SVG1])


def test_lost_and_unreliable_axes_are_marked_on_every_page(source, scored, visit):
    write_folder(source, DENSE, "gt", [steady(10.0, rigidity=50.0)] * 4)
    write_folder(source, SVG1, "pred", [steady(joint_limit=None)] * 4)
    run_flow(None, scored)
    assert squares(visit("/"))[SVG1][1] == "0%†1"  # The unreliable axis is every cell's, so it is said once.
    video = f"{SVG1}/episode_000000/pred_all_views.mp4"
    for path in ("/", f"/cells/{SVG1}", f"/clip?cell={SVG1}&video={video}", "/compare", "/runs/2"):
        assert "joint_limit is not measured in most clips" in (text := text_of(visit(path))), path
        assert "rigidity is unreliable" in text, path


def test_lost_tables_never_read_as_zero(scored, visit):
    shutil.rmtree(scored / ".physgrade" / "snapshots")
    (scored / "physgrade" / "cells.parquet").unlink()
    assert "cells.parquet of run 1" in text_of(page := visit("/"))
    assert headline(page)[0] == "failed"
    assert set(squares(page).values()) == {("is-unknown", "no scores")}
    assert "Clips at each level" in text_of(visit(f"/cells/{SVG1}"))


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("", [0, 1, 2]),
        ("makovian", [0, 2]),
        ("MAKO", [0, 1, 2]),
        ("dense,svg1 arm", [0, 1]),
        ("*/human*", [2]),
        ("Dense, SVG1 Makovian", [0, 2]),
        ("*/HUMAN*", [2]),
        ("x", []),
    ],
)
def test_the_filter(query, kept):
    names = ["dense/arm/makovian", "svg1/arm/non_makovian", "svg1/humanoid/makovian"]
    assert fitting(names, query) == [names[position] for position in kept]


def test_a_lone_folder_without_ground_truth_has_every_page(tmp_path, out, visit):
    folder = write_folder(tmp_path, "lone", "trial", [steady(video="first.mp4"), steady(video="b.mp4", traces={})])
    (cell,) = run_flow(folder, out).cells
    assert squares(visit("/")) == {cell.cell: ("shade-0", "0%†1")}
    page = visit(f"/cells/{cell.cell}")
    assert "jerk is not measured in most clips: no ground truth" in text_of(page)
    assert 'data-axis="jerk"' not in page.text
    traced, untraced = sorted(re.findall(r'href="(/clip.*?)"', page.text), key=lambda link: "first" not in link)
    assert "This cell has no ground truth" in text_of(visit(html.unescape(traced)))
    assert "frames that go wrong are not known" in text_of(visit(html.unescape(untraced)))
    assert "dense" in re.search('<p class="notice">(.*?)</p>', visit("/compare").text, re.S)[1]


def test_a_cell_that_never_had_scores_shows_only_its_cause(source, out, visit):
    cut_short(source, SVG1)
    run_flow(source, out)
    assert "s ago none" in text_of(visit("/"))
    assert "It has no scores" in (text := text_of(visit(f"/cells/{SVG1}")))
    assert "Severe or broken" not in text
    assert "no pairs" in text_of(visit("/compare?method=svg1"))
    assert "line 4, ends in the middle" in text_of(visit("/runs/1"))


def test_a_run_that_failed_as_a_whole_gives_its_cause(scored, visit):
    add_run(scored, outcome="failed", error="The Hub does not answer.", cells=[], catalog={})
    assert headline(visit("/")) == ("failed", "Run 2 failed")
    for path in ("/", "/runs", "/runs/2"):
        assert "The Hub does not answer." in text_of(visit(path))


def test_a_regression_is_the_headline_and_leads_to_its_worst_clips(scored, visit, capsys):
    found = Regression(
        cell=SVG1,
        run=2,
        n_pairs=12,
        measures=[{"measure": "severe", "before": 0, "after": 1, "p_holm": 0.001}],
        worst_clips=[{"video": SPIKY, "before": 1, "after": 5}],
    )
    add_run(scored, regressions=[found])
    assert headline(visit("/")) == ("worse", "1 cell got worse")
    for path in ("/", "/runs/2", f"/cells/{SVG1}"):
        assert "the severe share went from 0.0% to 100.0%" in text_of(page := visit(path)), path
        assert re.search(f'href="{re.escape(html.escape(SPIKY_PAGE))}">[^<]*</a> <span[^>]*>level 1 to 5', page.text)
    status(out=scored)
    assert re.match(f"1 cell got worse.\n.*0.0% to 100.0%.\n +{SPIKY}: level 1 to 5", capsys.readouterr().out)
    status(out=scored, json=True)
    assert [finding["code"] for finding in json.loads(capsys.readouterr().out)["findings"]] == ["regression"]


def test_a_past_day_shows_the_state_at_its_end(scored):
    cells = latest_run(OutputFolder(scored)).cells
    failed = [cell.model_copy(update={"state": "failed", "selected": False}) for cell in cells]
    for days_ago, changes in (
        (3, {"id": 1, "cells": failed, "outcome": "failed"}),
        (3, {"cells": cells[:1] + failed[1:], "outcome": "completed"}),
        (2, {"cells": failed, "outcome": "failed"}),
        (2, {"cells": cells, "outcome": "completed"}),
        (1, {"failed_push": 4}),
    ):
        add_run(scored, started=now() - timedelta(days=days_ago), **changes)
    assert [day.kind for day in recent_days(OutputFolder(scored), "scored")][-4:-1] == ["failed", "scored", "failed"]


def test_forgetting_is_refused_by_ui_for_a_cell_in_the_source_and_during_a_run(scored, visit):
    assert "Run: physgrade forget" in text_of(visit(f"/forget?cell={SVG1}", 409, method="POST"))
    visit(f"/forget?cell={SVG1}", 409, method="POST", retry=print)
    with FileLock(scored / ".physgrade" / "lock"):
        assert "A run is using the folder" in text_of(visit(f"/forget?cell={SVG1}", 409, method="POST", retry=print))
    assert (scored / SVG1).exists()


def test_a_folder_of_format_1_has_every_page_and_no_flagged_share(out, visit):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1" / "scores", out)
    overview = visit("/")
    assert "the rules changed" in text_of(overview)
    cell = next(cell.cell for cell in latest_run(OutputFolder(out)).cells if cell.scores)
    clip = html.unescape(re.search(r'href="(/clip.*?)"', (page := visit(f"/cells/{cell}")).text)[1])
    assert "Frame by frame" in text_of(visit(clip))
    for response in (overview, page, visit(clip), visit("/runs"), visit("/runs/1")):
        assert "flagged" not in text_of(response).lower()
