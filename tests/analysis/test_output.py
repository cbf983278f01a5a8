import csv
import io
import json
import re
import shutil
import subprocess
import sys

import pytest

from physgrade.cli import app
from tests.analysis.folders import at_levels, scored
from tests.trees import DENSE, SETUP, run_flow

ODD = "=a_b|<i>&$x#{^~}%é中"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    cells = {DENSE: at_levels(1, 1, 3), f"{ODD}/{SETUP}": at_levels(1, 0, 2), f"[x]/{SETUP}": at_levels(2, 2, 3)}
    return scored(tmp_path_factory.mktemp("output"), cells)


@pytest.fixture
def compare(folder, capsys):
    def run(*flags):
        assert app(["compare", "--out", str(folder.root), *flags], exit_on_error=False) == 0
        return capsys.readouterr().out

    return run


def test_json_has_the_documented_keys(compare):
    found = json.loads(compare("--format", "json"))
    cell = found["cells"][0]
    expected = {"cell": f"{ODD}/{SETUP}", "n_pairs": 2, "worse": 0, "tied": 1, "better": 1, "p_value": 1}
    assert {key: cell[key] for key in expected} == expected
    assert [clip["kind"] for clip in cell["left_out"]] == ["unscored", "unpaired"]
    assert [method["axes"]["rigidity"]["worse"] for method in found["methods"]] == [0, 2]


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "latex"])
@pytest.mark.parametrize("more", [[], ["--left-out"]])
def test_every_form_is_signed_without_a_machine_path(compare, folder, form, more):
    text = compare("--format", form, *more)
    assert f"physgrade rules 1; thresholds {folder.summary(DENSE)['signature']['thresholds']}" in text
    assert str(folder.root.parent) not in text
    assert ("episode" in text and "000001" in text) == (bool(more) or form == "json")


def test_a_name_is_no_formula_and_a_number_stays_one(compare):
    row = next(csv.DictReader(io.StringIO(compare("--format", "csv"))))
    assert (row["method"], row["axis"], float(row["net_worse"])) == (f"'{ODD}", "overall", -0.5)


def test_a_name_stays_in_its_markdown_column(compare):
    text = compare("--format", "markdown")
    lines = text.split("\n\n")[1].splitlines()
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in lines}) == 1
    assert r"=a\_b\|\<i\>" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(compare, tmp_path):
    body = compare("--format", "latex", "--by-axis")
    start = r"\documentclass{article}\usepackage{graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert r"=a\_b\textbar{}" in body


def test_a_hub_source_is_cited_by_its_commit(hub, out, capsys):
    commit = run_flow("lab/rollouts", out).source_commit
    app(["compare", "--out", str(out), "--format", "json"])
    assert f"lab/rollouts at commit {commit}" in json.loads(capsys.readouterr().out)["signature"]["text"]


def test_the_commands_load_no_prefect(folder, tmp_path):
    (tmp_path / "new.toml").write_text("[rigidity]\nedges = [1, 2, 3, 4]")
    script = """
import sys
from physgrade.cli import app
for command in (["compare"], ["diff"], ["whatif", "--thresholds", "new.toml"]):
    app([*command, "--out", sys.argv[1]])
assert "prefect" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script, folder.root], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "would rescore 3 cells" in done.stdout
