"""What the monitor says after a bad night, in real Chromium, over the real flow and the stand-in Hub."""

import re
import shlex
import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from physgrade.cli.status import status
from physgrade.errors import PhysgradeError
from physgrade.monitor.rendering import cell_link
from physgrade.store import history
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination
from physgrade.store.settings import Settings
from tests.monitor.folders import SPIKY_PAGE, cut_short, steady
from tests.standin_hub import Faults
from tests.trees import PISA, SVG1, at_stage, run_flow, visible_files, write_folder

TUNED = "[jerk]\nedges = [1, 1.5, 2.5, 3]"
HUB_DOWN = Faults(errors=[{"status": 503, "count": 9999}])
NO_COMMITS = Faults(errors=[{"status": 500, "kind": "commit", "count": 9999}])


class Service:
    """The monitor as `serve --push --to lab/scores` has it, with each requested run made when the test says."""

    def __init__(self, page, monitor, source, out, **flags):
        self._page, self._source, self._out, self._flags = page, source, out, flags
        self._requested = []
        self.url = monitor(retry=self._requested.append, pushes_to=Destination(to="lab/scores")).url

    def run(self, **flags):
        with suppress(PhysgradeError):  # The record has the cause.
            run_flow(self._source, self._out, push=True, to="lab/scores", trigger="nightly", **self._flags | flags)
        self._page.goto(self.url)
        return history.latest_run(OutputFolder(self._out))

    def press(self, button):
        button.click()
        expect(self._page.get_by_text("The run was requested")).to_be_visible()
        cells = self._requested.pop()
        return self.run(cells=cells, force=bool(cells))


@pytest.fixture
def thresholds(scored, tmp_path):
    """The folder's thresholds file. It has the default values."""
    (file := tmp_path / "tuned.toml").write_text("[jerk]\nedges = [1, 1.5, 2, 3]")
    folder = OutputFolder(scored)
    Settings.remembered(folder).model_copy(update={"thresholds": file}).remember(folder)
    return file


def expect_headline(page, title):
    expect(page.locator("h1")).to_have_text(title)


def today(page):
    return page.locator(".days li > :first-child").last


def test_cells_are_not_published_until_the_target_has_them(page, monitor, hub, source, scored, thresholds, capsys):
    service = Service(page, monitor, source, scored)
    first = service.run().push.revision
    expect(page.locator("#published")).to_contain_text(first[:10])

    repair = cut_short(source, SVG1)
    hub.set_faults(NO_COMMITS)
    thresholds.write_text(TUNED)
    service.run()
    expect_headline(page, "1 of 3 cells failed")
    expect(page.locator("#unpublished")).to_contain_text(re.compile("2 cells are not published.*HTTP 500"))

    repair()
    hub.set_faults(HUB_DOWN)
    service.press(page.locator("#unpublished").get_by_role("button", name="Publish now"))
    expect_headline(page, "Run 4 failed")
    expect(page.locator("#unpublished")).to_contain_text("2 cells are not published")

    run_flow(None, scored)  # By hand and without --push, this mends the cell and publishes nothing.
    page.goto(monitor().url)
    expect_headline(page, "3 cells are not published")
    expect(today(page)).to_have_text("✕")
    expect(page.locator("#published")).to_contain_text(first[:10])
    assert shlex.split(page.locator(".headline .command code").inner_text())[-3:] == ["--push", "--to", "lab/scores"]
    status(out=scored)
    assert re.match("3 cells are not published.*\n.*--push --to lab/scores\n", capsys.readouterr().out)

    hub.set_faults(Faults())
    page.goto(service.url)
    last = service.press(page.get_by_role("button", name="Publish now")).push.revision
    expect_headline(page, "Every cell is up to date")
    expect(page.locator("#published")).to_contain_text(last[:10])
    expect(today(page)).to_have_text("✓")

    page.get_by_role("link", name="Runs", exact=True).click()
    runs = page.locator(".runs tbody tr")
    expect(runs.nth(0)).to_contain_text(re.compile(rf"✓ published.*Pushed \d+ files\.\s*{last[:10]}", re.S))
    expect(runs.nth(1)).to_contain_text("1 recovered")
    expect(runs.nth(2)).to_contain_text("503")
    expect(runs.nth(3)).to_contain_text(re.compile("The push failed.*HTTP 500"))


def test_retrying_one_cell_also_publishes_what_a_failed_push_left(page, monitor, hub, source, scored, thresholds):
    service = Service(page, monitor, source, scored)
    service.run()
    thresholds.write_text(TUNED)
    repair = cut_short(source, SVG1)
    hub.set_faults(NO_COMMITS)
    service.run()
    repair()
    hub.set_faults(Faults())
    service.press(page.locator("#attention").get_by_role("button", name="Retry"))
    expect_headline(page, "Every cell is up to date")
    assert visible_files(scored).items() <= hub.files("lab/scores").items()


def test_a_first_run_that_meets_an_outage_is_shown_and_can_be_retried(page, monitor, hub, out):
    service = Service(page, monitor, "lab/rollouts", out)
    hub.set_faults(HUB_DOWN)
    service.run()
    expect_headline(page, "Run 1 failed")
    expect(page.locator(".headline")).to_contain_text("503")
    page.goto(monitor().url)
    assert shlex.split(page.locator(".headline .command code").inner_text())[-3:] == ["--push", "--to", "lab/scores"]

    hub.set_faults(Faults())
    page.goto(service.url)
    service.press(page.get_by_role("button", name="Retry"))
    expect_headline(page, "Every cell is up to date")


def test_a_run_shows_what_it_is_doing_and_its_cells_need_no_attention(page, monitor, scored, thresholds):
    def expect_progress(doing):
        expect_headline(page, "Run 2 is in progress")  # The page finds it by itself.
        expect(page.locator(".headline")).to_contain_text(f"and is {doing}")
        expect(page.locator(".grid td a")).to_have_text(["▸ scoring"] * 3)
        expect(page.locator("main").get_by_role("button")).to_have_count(0)

    page.goto(monitor(retry=print).url)
    expect_headline(page, "Every cell is up to date")
    thresholds.write_text(TUNED)
    with (
        at_stage("listing", lambda: expect_progress("listing the source")),
        at_stage("scoring", lambda: expect_progress("scoring 3 cells")),
    ):
        run_flow(None, scored)
    expect_headline(page, "Every cell is up to date")


def test_the_days_tile_shows_the_state_at_its_end(page, monitor, source, scored):
    repairs = {cell: cut_short(source, cell) for cell in (PISA, SVG1)}
    run_flow(None, scored)
    url = monitor().url
    for cell, title, tile in ((PISA, "1 of 3 cells failed", "✕"), (SVG1, "Every cell is up to date", "✓")):
        repairs[cell]()
        run_flow(None, scored, cells=[cell])
        page.goto(url)
        expect_headline(page, title)
        expect(today(page)).to_have_text(tile)


def test_the_notice_of_an_invalid_thresholds_file_goes_once_it_is_corrected(page, monitor, scored, thresholds):
    run_flow(None, scored)
    valid = thresholds.read_text()
    thresholds.write_text("[jerk]\nedges = [4, 3, 2, 1]")
    assert run_flow(None, scored, keep_last_valid_thresholds=True).warnings
    page.goto(monitor().url)
    expect_headline(page, "The thresholds file is invalid")
    thresholds.write_text(valid)
    expect_headline(page, "Every cell is up to date")
    expect(page.locator("main")).not_to_contain_text("jerk.edges")


def test_open_pages_never_mix_old_scores_with_new(page, monitor, source, scored):
    url = monitor().url
    cell, clip, compare, run, other_cell = (page.context.new_page() for _ in range(5))
    paths = (cell_link(SVG1), SPIKY_PAGE, "/compare", "/runs/1", cell_link(PISA))
    for tab, path in zip((cell, clip, compare, run, other_cell), paths, strict=True):
        tab.goto(url + path)
    page.goto(url + SPIKY_PAGE)
    page.get_by_role("link", name="Runs", exact=True).click()

    write_folder(source, SVG1, "pred", [steady(22.0)] * 4)
    run_flow(None, scored)
    page.go_back()
    expect(page.locator("h1")).to_contain_text("4 severe")
    for tab in (page, cell, run):
        expect(tab.locator("#renewed")).to_be_visible()
    expect(cell.locator(".facts")).to_contain_text("4 of 4 clips")
    for tab in (clip, compare):
        expect(tab.locator("#outdated")).to_be_visible()
    expect(clip.locator("h1")).to_contain_text("5 broken")
    clip.get_by_role("link", name="Next").click()
    expect(clip.locator("#renewed")).to_be_visible()
    expect(other_cell.locator("#renewed:visible, #outdated:visible")).to_have_count(0)


def test_a_missing_cell_can_be_forgotten_here_and_on_the_hub(page, monitor, hub, source, scored):
    service = Service(page, monitor, source, scored)
    service.run()
    shutil.rmtree(source / PISA)
    service.run()
    expect_headline(page, "1 cell is missing")
    page.goto(monitor().url)
    command = ["physgrade", "forget", "--out", str(scored), PISA, "--push"]
    assert shlex.split(page.locator("#attention .command code").inner_text()) == command

    page.goto(f"{service.url}/?q=dense")
    page.get_by_text("Forget…").click()
    page.get_by_role("button", name="Delete its scores, also from lab/scores").click()
    expect_headline(page, "Every cell is up to date")
    expect(page.locator(".headline")).to_contain_text("1 forgotten")
    expect(page.locator(".legend")).to_contain_text("1 of 2 cells")
    assert not (scored / PISA).exists()
    assert not any(path.startswith(PISA) for path in hub.files("lab/scores"))
