import re
import signal
import subprocess
import sys

import httpx
import psutil
import pytest

from physgrade.cli.show import show
from physgrade.cli.ui import ui
from physgrade.errors import SetupError
from physgrade.store.output import scored_path
from tests.conftest import PHYSGRADE
from tests.monitor.folders import SPIKY, cut_short, steady
from tests.monitor.test_cell_and_clip import SENTENCE
from tests.trees import DENSE, PISA, SVG1, run_flow, write_folder


@pytest.fixture
def shown(scored, capsys):
    def run(name, **flags):
        show(name, out=scored, **flags)
        return "".join(capsys.readouterr())

    return run


def test_show_reads_a_clip_out_without_the_heavy_libraries(scored):
    command = [sys.executable, "-X", "importtime", "-m", "physgrade", "show", SPIKY, "--out", scored]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert SENTENCE in done.stdout
    assert re.search(r"jerk +16-18 +17 +450 m/s³ +yes\nrigidity +6-8 +7 +25 mm +yes", done.stdout)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "orjson" in imported
    assert not imported & {"numpy", "pyarrow", "prefect"}


def test_show_lists_the_candidates_until_one_is_left(shown):
    assert shown("episode_000002").splitlines()[:3] == [SPIKY.replace(SVG1, cell) for cell in (DENSE, PISA, SVG1)]
    assert SENTENCE in shown("episode_000002", cells=["svg1"])
    assert SENTENCE in shown(f"/data/videos/{SPIKY}")
    with pytest.raises(SetupError, match="is called episode_00000"):
        shown("episode_00000")
    with pytest.raises(SetupError, match="matches svg9"):
        shown("episode_000002", cells=["svg9"])


def test_show_says_when_a_clip_is_unscored_or_stale_or_a_cell_unreadable(source, scored, shown):
    assert "This clip is unscored: cannot decode" in shown(SPIKY.replace("000002", "000003"))
    cut_short(source, SVG1)
    run_flow(None, scored)
    (scored / scored_path(PISA)).write_text((scored / scored_path(PISA)).read_text().splitlines()[0])
    assert "These scores are stale: pred/results.jsonl, line 4" in shown(SPIKY)
    assert f"1 cell, such as {PISA}" in shown("episode_000002")


def test_show_lists_no_events_that_real_footage_has_too_for_a_minor_clip(source, scored, shown):
    write_folder(source, SVG1, "pred", [steady(spikes={"jerk": dict.fromkeys(range(4, 25, 3), 35)})] * 4)
    run_flow(None, scored)
    text = shown("episode_000000", cells=["svg1"])
    assert "The verdict is minor" in text
    assert "Not listed: 7 lesser events" in text
    assert "broken" not in text


def test_ui_serves_on_loopback_without_prefect_and_stops_cleanly(scored, tmp_path):
    (blocked := tmp_path / "blocked").mkdir()
    (blocked / "prefect.py").write_text("raise SystemExit('Prefect was loaded')")
    command = [PHYSGRADE, "ui", "--out", scored, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env={"PYTHONPATH": blocked}, text=True, **pipes) as process:
        try:
            url = re.search(r"http://[\d.]+:\d+", process.stdout.readline())[0]
            for path in ("/", "/compare", "/runs/1"):
                assert SVG1[:4] in httpx.get(url + path, timeout=60, trust_env=False).text
            assert {connection.laddr.ip for connection in psutil.Process(process.pid).net_connections()} == {
                "127.0.0.1"
            }
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == ""
    assert process.returncode == 0


def test_ui_refuses_a_folder_without_runs_and_absent_videos(scored, tmp_path):
    with pytest.raises(SetupError, match="has no run on record"):
        ui(out=tmp_path / "mistyped")
    with pytest.raises(SetupError, match="is not a folder"):
        ui(out=scored, videos=str(tmp_path / "mistyped"))
