"""The commands of docs/walkthrough.md, as a shell runs them."""

import os
import re
import subprocess
from pathlib import Path

from tests.conftest import PHYSGRADE
from tests.trees import visible_files

PAGE = Path(__file__).parents[2] / "docs/walkthrough.md"


def test_the_walkthrough_leads_from_runs_to_a_table_and_a_revision(hub, out, tmp_path, run_module):
    run_module("benchmarks.make_sweep", tmp_path / "runs", "--methods", 2, "--clips", 0.2)
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(PHYSGRADE).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The verdict is" in done.stdout and hub.log("you/scores")[0].sha in done.stdout
    assert r"\begin{tabular}" in (tmp_path / "table.tex").read_text()
    assert (tmp_path / "shares.pdf").read_bytes().startswith(b"%PDF")
    published = hub.files("you/scores")
    assert all(published[path] == content for path, content in visible_files(out).items() if "/pred/" in path)
