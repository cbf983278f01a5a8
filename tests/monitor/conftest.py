"""The monitor in this process, and a real browser."""

import os
import shutil
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from starlette.testclient import TestClient

from physgrade.monitor.app import create_app
from physgrade.service.ports import listen, url_of
from physgrade.store.output import OutputFolder
from tests.monitor.folders import write_eventful_tree
from tests.trees import run_flow

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def _scored_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("monitor")
    run_flow(write_eventful_tree(root / "source"), root / "scores")
    return root


@pytest.fixture
def source(_scored_once, tmp_path):
    return shutil.copytree(_scored_once / "source", tmp_path / "source")


@pytest.fixture
def scored(_scored_once, source, out):
    """The output folder after one run on `source`. It is a copy, since a run takes most of a second."""
    shutil.copytree(_scored_once / "scores", out)
    for file in (out / ".physgrade").rglob("*.json"):
        file.write_text(file.read_text().replace(str(_scored_once / "source"), str(source)))
    return out


@pytest.fixture
def visit(out):
    """Asks the monitor on `out` for a path, and checks the status. Other keywords go to `create_app`."""

    def request(path, code=200, method="GET", headers=None, **options):
        client = TestClient(create_app(OutputFolder(out), **options), base_url="http://127.0.0.1:8420")
        response = client.request(method, path, headers=headers)
        assert response.status_code == code, response.text
        return response

    return request


@pytest.fixture
def monitor(out):
    """Serves `out` on a free port. Gives the uvicorn server, with its `url`. It works nothing out ahead."""
    with ExitStack() as stack:

        def start(**options):
            listener = stack.enter_context(listen(0, ""))
            app = create_app(OutputFolder(out), **options)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            server.url = url_of(listener)
            return server

        yield start


# For a module only: Playwright keeps an event loop running in this thread, which other tests should not meet.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The browser tests need Chromium on the PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=60_000)  # only ends a hang
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_QUIET) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, the page breaks its own security policy, or it asks for anything outside."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
        yield page
    assert not faults


@pytest.fixture
def hub_of(request):
    """Starts the stand-in Hub when it is called, so that a test can first change `source`."""
    return lambda: request.getfixturevalue("hub")
