"""Reviewing clips, in real Chromium. Frame n of the test video is one grey, so its pixels say which frame is shown."""

import re

import pytest
from playwright.sync_api import expect

from physgrade.monitor.rendering import cell_link, clip_link
from tests.monitor.folders import GREY_A_FRAME, SPIKY, SPIKY_PAGE, SPIKY_REAL, put_video, real_clips, spiky, steady
from tests.trees import DENSE, SVG1, clip, run_flow, write_folder

_FRAMES_ON_SCREEN = f"""() => [...document.querySelectorAll("video")].map((video) => {{
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(video, 0, 0, 1, 1);
  const [grey] = canvas.getImageData(0, 0, 1, 1).data;
  return video.seeking || video.readyState < 2 ? -1 : Math.round(grey / {GREY_A_FRAME});
}})"""


def expect_frames(page, *frames):
    """Waits until the videos show these frames."""
    page.wait_for_function(f"(wanted) => `${{({_FRAMES_ON_SCREEN})()}}` === `${{wanted}}`", arg=list(frames))


def expect_address(page, ending):
    expect(page).to_have_url(re.compile(re.escape(ending) + "$"))


def test_a_review_of_several_clips_with_two_videos(page, scored, monitor):
    page.goto(monitor().url)
    page.locator(f'[id="square-{SVG1}"]').click()
    page.locator(".clips tbody a").first.click()
    expect(page.locator("h1")).to_contain_text("episode_000002")
    expect(page.locator("#generated figcaption")).to_contain_text(
        re.compile(r"5 broken\s+jerk 3\.2.\s+rigidity 2\.5 mm")
    )
    expect(page.locator("#real figcaption")).to_contain_text(re.compile(r"2 minor\s+jerk 1\.33.\s+rigidity 1 mm"))

    page.locator('[data-axis="jerk"] .event').click(position={"x": 2, "y": 40})
    for frame in (14, 19, 12):  # The loop begins before the glitch, which comes before its jerk, and goes round.
        expect_frames(page, frame, frame)
    page.get_by_role("slider", name="Frame").fill("16")
    page.keyboard.press("ArrowRight")
    expect_address(page, "#frame=17")
    page.reload()
    expect_frames(page, 17, 17)
    event, playhead = (page.locator(f'[data-axis="jerk"] .{part}').bounding_box() for part in ("event", "playhead"))
    assert playhead["x"] == pytest.approx(event["x"] + event["width"] / 2, abs=2)

    page.keyboard.press("b")
    expect(page.locator("#way-back")).to_have_text(DENSE)
    expect(page.locator("#frame-shown")).to_have_text("frame 17")
    page.go_back()
    page.get_by_label("Speed").select_option("4")
    page.keyboard.press(" ")
    expect_address(page, "#frame=29")
    expect_frames(page, 29, 29)

    for key, position, episode in (("n", 2, 1), ("n", 3, 0), ("p", 2, 1)):
        page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(f"{position} of 3")
        page.wait_for_load_state()  # Until then, the new page's script may not be listening for keys.
        expect(page.locator("h1")).to_contain_text(f"episode_{episode:06}")


def test_next_follows_the_chosen_order_and_the_way_back_keeps_it_with_the_page(page, source, scored, monitor):
    write_folder(source, SVG1, "pred", [steady(rigidity=1.0 + number) for number in range(60)])
    run_flow(None, scored)
    page.goto(monitor().url + cell_link(SVG1, sort="rigidity", order="asc"))
    page.get_by_role("link", name="episode_000049").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_contain_text("episode_000050")
    page.locator("#way-back").click()
    expect(page.locator("[aria-sort=ascending]")).to_contain_text("rigidity")
    expect(page.locator(".clips tbody a").first).to_contain_text("episode_000050")


def test_a_strided_record_from_the_hub_shows_the_videos_own_frames(page, source, hub_of, out, monitor):
    strided = {"clip": {"fps": 5 / 3, "n_frames": 10, "stride": 3}}
    trace = [1.0, 1.0, 1.0, 1.0, 400.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    write_folder(source, DENSE, "gt", [clip(10.0, traces={"rigidity": [1.0] * 10}, **strided)] * 4)
    write_folder(source, SVG1, "pred", [clip(rigidity=40.9, traces={"rigidity": trace}, **strided)] * 4)
    hub = hub_of()
    commit = run_flow("lab/rollouts", out, cells=[SVG1]).source_commit
    page.goto(monitor().url + SPIKY_PAGE)
    for screen, video in (("generated", SPIKY), ("real", SPIKY_REAL)):
        address = f"{hub.url}/datasets/lab/rollouts/resolve/{commit}/{video}"
        expect(page.locator(f"#{screen} video")).to_have_attribute("src", address)
    expect(page.locator(".reading")).to_contain_text("Look first at the rigidity in frame 12.")
    page.get_by_role("link", name="Loop it").click()
    # A page may not read the pixels of another site's video. 2.5 s is the middle of frame 12.
    page.wait_for_function("() => [...document.querySelectorAll('video')].every((video) => video.currentTime == 2.5)")
    expect_address(page, "&loop=9-15")

    page.get_by_role("link", name="Next").click()  # The Hub has no video of this one.
    expect(page.locator("#generated").get_by_text("The dataset may lack it or be private")).to_be_visible()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#frame-shown")).to_have_text(re.compile(r"frame ([3-9]|\d\d)"))


def test_without_a_stated_rate_the_frames_span_the_video(page, source, scored, monitor):
    write_folder(source, SVG1, "pred", [steady(), steady(), spiky(fps=None), steady()])
    run_flow(None, scored)
    page.goto(f"{monitor().url}{SPIKY_PAGE}#frame=17")
    expect_frames(page, 17, 17)
    expect(page.locator("#generated")).to_contain_text("states no frame rate")


def test_a_link_to_a_frame_past_the_end_opens_at_the_last_one(page, scored, monitor):
    page.goto(f"{monitor().url}{SPIKY_PAGE}#frame=500")
    expect_address(page, "#frame=29")


def test_real_footage_at_another_rate_is_lined_up_by_time(page, source, scored, monitor):
    write_folder(source, DENSE, "gt", real_clips(fps=2.5))
    run_flow(None, scored)
    page.goto(f"{monitor().url}{SPIKY_PAGE}#frame=17")
    expect(page.locator("#real video")).to_have_js_property("currentTime", 3.4)  # the middle of its frame 8
    expect(page.locator("main")).to_contain_text("lined up by time")


def test_a_long_clip_zooms_and_a_short_video_does_not_trap_its_slider(page, source, scored, monitor):
    long = clip(rigidity=1.05, traces={"rigidity": [1.0] * 700 + [51.0] + [1.0] * 299}, frames=1000)
    write_folder(source, SVG1, "pred", [long] * 4)
    run_flow(None, scored)
    page.set_viewport_size({"width": 1024, "height": 768})
    page.goto(monitor().url + SPIKY_PAGE)
    page.get_by_role("slider", name="Frame").fill("700")
    expect_frames(page, 29, 29)
    expect(page.locator("#generated").get_by_text("This video has ended")).to_be_visible()
    for _ in range(4):
        page.keyboard.press("+")
    expect_address(page, "#frame=700&zoom=16")
    plot, event = (page.locator(f'[data-axis="rigidity"] .{part}').bounding_box() for part in ("window", "event"))
    assert event["width"] == pytest.approx(16 * plot["width"] / 1000, abs=0.5)
    assert event["x"] + event["width"] / 2 == pytest.approx(plot["x"] + plot["width"] / 2, abs=2)

    page.locator(".chart").last.scroll_into_view_if_needed()
    expect(page.locator("#generated video")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#frame-shown")).to_have_text(re.compile(r"frame (?!70[0-2])[7-9]\d\d"))


def test_nothing_spills_sideways_on_a_phone(page, source, scored, monitor):
    cell = SVG1.replace("svg1", "a_method_with_a_very_long_name_that_has_no_place_to_break")
    write_folder(source, cell, "pred", [spiky(), steady(status="failed", error="x" * 200)])
    put_video(source / (video := f"{cell}/episode_000000/pred_all_views.mp4"))
    (source / SVG1 / "pred" / "results.jsonl").write_text("{")
    run_flow(None, scored)
    page.set_viewport_size({"width": 360, "height": 740})
    url = monitor().url
    for path in ("/", cell_link(cell), cell_link(SVG1), clip_link(cell, video), "/compare", "/runs", "/runs/2"):
        page.goto(url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
