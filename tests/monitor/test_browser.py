"""In real Chromium."""

import re
import shlex
import shutil

from filelock import FileLock
from playwright.sync_api import expect
from prefect.client.schemas.filters import DeploymentFilter

from tests.monitor.folders import SPIKY, cut_short, spiky, steady
from tests.trees import DENSE, PISA, SVG1, run_flow, write_folder


def square(page, cell):
    return page.locator(f'[id="square-{cell}"]')


def test_a_failed_cell_is_cleared_by_repair_and_retry(page, source, scored, served, prefect_client):
    repair = cut_short(source, SVG1)
    service = served(source, "--out", scored, "--workers", 1)
    page.goto(service.monitor_url)
    expect(page.locator("h1")).to_have_text("1 of 3 cells failed")
    failed = page.locator("#attention tr", has_text=SVG1)
    expect(failed).to_contain_text("line 4, ends in the middle of a record")
    expect(failed.get_by_role("link", name="Prefect run")).to_have_attribute("href", re.compile("/flow-run/"))
    expect(square(page, SVG1)).to_contain_text("failed")

    repair()
    page.get_by_label("Filter").fill("SVG1, dense")
    with FileLock(scored / ".physgrade" / "lock"):  # The first run cannot begin before the second press.
        for _ in range(2):
            with page.expect_navigation():
                failed.get_by_role("button", name="Retry").click()
    expect(page.get_by_label("Filter")).to_have_value("SVG1, dense")
    expect(page.locator(".summary")).to_contain_text("Run 3, retry")
    expect(page.locator(".summary")).to_contain_text("Every cell is up to date")
    expect(page.locator("#attention")).to_have_count(0)
    expect(page.get_by_text("The run was requested")).to_have_count(0)
    expect(square(page, SVG1)).to_have_text("67%")
    deployment = prefect_client.read_deployment_by_name(service.retry_deployment)
    assert len(prefect_client.read_flow_runs(deployment_filter=DeploymentFilter(id={"any_": [deployment.id]}))) == 1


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
    expect(page.locator("#generated video")).to_have_js_property("duration", 6)
    for path in ("/compare", "/runs/2", "/runs/3"):
        page.goto(url + path)
        expect_text_only()
