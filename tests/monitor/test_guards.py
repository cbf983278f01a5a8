import pytest

from physgrade.monitor.rendering import cell_link
from tests.monitor.folders import SPIKY, SYNTHETIC_VIDEO, add_run, put_video
from tests.trees import SVG1


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://other.test"}, {"Host": "other.test:8420"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_another_site_can_neither_read_nor_retry(scored, visit, headers):
    asked = []
    visit("/retry", 403, method="POST", headers=headers, retry=asked.append)
    assert not asked
    for path in ("/", cell_link(SVG1), f"/videos/{SPIKY}"):
        visit(path, 403, headers=headers)


def test_no_page_can_be_framed(scored, visit):
    assert "frame-ancestors 'none'" in visit("/").headers["Content-Security-Policy"]


def test_only_videos_within_the_folder_are_served(source, scored, visit, tmp_path):
    put_video(outside := tmp_path / "outside.mp4")
    (source / "link.mp4").symlink_to(outside)
    for path in ("%2e%2e/outside.mp4", str(outside), "link.mp4", f"{SVG1}/pred/results.jsonl", "a%00.mp4", "a" * 999):
        visit(f"/videos/{path}", 404)
    visit("/static/%2e%2e/app.py", 404)
    part = visit(f"/videos/{SPIKY}", 206, headers={"Range": "bytes=100-"})
    assert part.content == SYNTHETIC_VIDEO.read_bytes()[100:]


def test_only_a_web_address_in_a_record_becomes_a_link(scored, visit):
    add_run(scored, flow_run_url="http://127.0.0.1:4200/runs/flow-run/1")
    add_run(scored, flow_run_url="javascript:void(0)")
    assert 'href="http://127.0.0.1:4200/runs/flow-run/1"' in visit("/runs/2").text
    assert "javascript:" not in visit("/runs/3").text
