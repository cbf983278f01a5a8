"""In real Chromium."""

import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from tests.monitor.folders import GREY_A_FRAME, SPIKY, SPIKY_PAGE, cut_short, spiky, steady
from tests.trees import DENSE, PISA, SVG1, run_flow, write_folder

_GREY_ON_SCREEN = """video => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(video, 0, 0, 1, 1);
  return canvas.getImageData(0, 0, 1, 1).data[0];
}"""


def square(page, cell):
    return page.locator(f'[id="square-{cell}"]')


def wait_for_seek(page, seconds):
    expect(page.locator("video")).to_have_js_property("currentTime", seconds)
    expect(page.locator("video")).to_have_js_property("seeking", False)


def frame_on_screen(page):
    """Read from the video's own pixels."""
    return round(page.locator("video").evaluate(_GREY_ON_SCREEN) / GREY_A_FRAME)


def test_a_failed_cell_is_cleared_by_repair_and_retry(page, source, scored, served):
    repair = cut_short(source, SVG1)
    service = served(source, "--out", scored, "--workers", 1)
    page.goto(service.monitor_url)
    expect(page.locator("h1")).to_have_text("1 of 3 cells failed")
    failed = page.locator("#attention tr", has_text=SVG1)
    expect(failed).to_contain_text("line 4, ends in the middle of a record")
    expect(failed.get_by_role("link", name="Prefect run")).to_have_attribute("href", re.compile("/flow-run/"))
    expect(square(page, SVG1)).to_contain_text("failed")

    repair()
    failed.get_by_role("button", name="Retry").click()
    expect(page.locator(".summary")).to_contain_text("Run 3, retry")
    expect(page.locator(".summary")).to_contain_text("Every cell is up to date")
    expect(page.locator("#attention")).to_have_count(0)
    expect(page.get_by_text("The retry was requested")).to_have_count(0)
    expect(square(page, SVG1)).to_have_text("67%")


def test_from_the_grid_to_a_clip_to_the_video_at_the_peak_frame(page, scored, monitor):
    page.goto(monitor().url)
    square(page, SVG1).click()
    page.locator(".clips tbody a").first.click()
    expect(page.locator("h1")).to_contain_text("episode_000002")

    (event := page.locator('[data-axis="jerk"] .event')).click(position={"x": 2, "y": 40})
    wait_for_seek(page, 3.5)
    assert frame_on_screen(page) == 17
    band, playhead = event.bounding_box(), page.locator(".playhead").first.bounding_box()
    assert playhead["x"] == pytest.approx(band["x"] + band["width"] / 2, abs=2)

    page.get_by_role("link", name="frame 7").press("Enter")
    page.get_by_role("slider", name="Frame").press("ArrowRight")
    page.reload()  # the address holds the frame
    wait_for_seek(page, 1.7)
    assert frame_on_screen(page) == 8

    page.locator("video").evaluate("video => { video.playbackRate = 8; video.play() }")
    expect(page.locator("video")).to_have_js_property("ended", True)
    expect(page.locator("#frame-shown")).to_have_text("frame 29")


def test_without_a_stated_rate_the_frames_span_the_video(page, source, scored, monitor):
    write_folder(source, SVG1, "pred", [spiky(video=SPIKY, fps=None)])
    run_flow(None, scored)
    page.goto(f"{monitor().url}{SPIKY_PAGE}#frame=17")
    wait_for_seek(page, 3.5)
    assert frame_on_screen(page) == 17
    expect(page.locator("#video-timing")).to_contain_text("states no frame rate")


def test_a_video_comes_from_the_hub_at_the_scored_revision(page, hub, out, monitor):
    commit = run_flow("lab/rollouts", out).source_commit
    url = monitor().url
    page.goto(url + SPIKY_PAGE)
    expect(page.locator("video")).to_have_attribute("src", f"{hub.url}/datasets/lab/rollouts/resolve/{commit}/{SPIKY}")
    expect(page.locator("video")).to_have_js_property("duration", 6)

    page.goto(url + SPIKY_PAGE.replace("000002", "000001"))
    expect(page.get_by_text("The dataset may lack it or be private")).to_be_visible()
    page.locator(".plot .event").first.click()
    expect(page.locator("#frame-shown")).to_have_text("frame 3")


def test_the_grid_works_from_the_keyboard_and_its_filter_has_a_link(page, scored, monitor):
    page.goto(monitor().url)
    page.get_by_label("Filter").press_sequentially("dense,svg1")
    expect(page.locator(".legend")).to_contain_text("2 of 3 cells")
    page.reload()
    expect(square(page, PISA)).to_have_count(0)
    page.get_by_label("Filter").press("Tab")
    expect(square(page, DENSE)).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(SVG1)


def test_the_theme_follows_the_system_until_it_is_switched(page, scored, monitor):
    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    page.goto(monitor().url)
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Light or dark").click()
    page.reload()
    assert not is_dark()


def test_a_lab_screen_says_when_it_has_lost_the_monitor(page, scored, monitor):
    page.goto((server := monitor()).url)
    expect(page.locator("#unreachable")).to_be_hidden()
    server.should_exit = True
    expect(page.get_by_role("alert")).to_contain_text("The monitor is not answering")


def test_names_and_messages_from_the_data_stay_text(page, source, scored, monitor):
    odd = """<img id=odd> "it's" $(x) #?&%41"""
    cell = SVG1.replace("svg1", odd)
    write_folder(source, cell, "pred", [spiky(video=f"{cell}/{odd}.mp4"), steady(status="failed", error=odd)])
    shutil.copy(source / SPIKY, source / cell / f"{odd}.mp4")
    run_flow(None, scored)
    cut_short(source, cell)
    run_flow(None, scored)

    def expect_text_only():
        expect(page.locator("main")).to_contain_text(odd)
        expect(page.locator("#odd")).to_have_count(0)

    page.goto(url := monitor().url)
    expect_text_only()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    assert shlex.split(page.evaluate("navigator.clipboard.readText()"))[-2:] == ["--cells", cell]
    for link in ("#attention .name", ".clips tbody a"):
        page.locator(link).click()
        expect_text_only()
    expect(page.locator("video")).to_have_js_property("duration", 6)
    for path in ("/compare", "/runs/2", "/runs/3"):
        page.goto(url + path)
        expect_text_only()
