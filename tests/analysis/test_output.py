import csv
import io
import json
import re
import shutil
import subprocess
import sys

import pytest

from physgrade.cli import app
from physgrade.errors import SetupError
from physgrade.versions import RULES_VERSION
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
@pytest.mark.parametrize("more", [[], ["--detail"], ["--left-out"]])
def test_every_form_is_signed_without_a_machine_path(compare, folder, form, more):
    text = compare("--format", form, *more)
    assert f"physgrade rules {RULES_VERSION}; thresholds {folder.summary(DENSE)['signature']['thresholds']}" in text
    assert str(folder.root.parent) not in text
    assert ("episode" in text and "000001" in text) == ("--left-out" in more or form == "json")


def test_a_name_is_no_formula_and_a_number_stays_one(compare):
    row = next(csv.DictReader(io.StringIO(compare("--format", "csv"))))
    assert (row["method"], row["axis"], float(row["net_worse"])) == (f"'{ODD}", "overall", -0.5)


def test_csv_keeps_the_columns_of_the_first_release_in_their_places(compare):
    def interval(name):
        return f"{name},{name}_low,{name}_high"

    assert compare("--format", "csv").startswith(
        "cell,method,baseline_cell,band_source,axis,n_pairs,n_episodes,n_lost,worse,tied,better,"
        f"{','.join(map(interval, ['net_worse', 'severe', 'baseline_severe', 'gt_severe']))},p_value,p_holm,conclusion,"
        "n_cells,n_unpaired,n_unscored,n_ambiguous,n_too_smooth,baseline_n_too_smooth,caveats,baseline,notes,signature,"
    )


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "latex"])
def test_every_form_holds_the_baseline_alone_against_real_footage(compare, form):
    assert "real footage" in compare("--format", form, "--cells", "dense", "--detail")


def test_the_table_is_short_and_the_details_are_behind_a_flag(compare):
    names = [line.split()[0] for line in compare().split("\n\n")[0].splitlines()]
    assert names == ["method", "single_arm", "real", "dense", ODD, "[x]"]
    assert SETUP not in compare()
    assert SETUP in compare("--detail")


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG")])
def test_the_plot_takes_its_format_from_its_name(compare, tmp_path, name, start):
    assert "dense" in compare("--plot", str(tmp_path / name))
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("name", "why"), [("a.gif", "ends in .pdf"), ("absent/a.svg", "Cannot write")])
def test_a_plot_that_cannot_be_written_says_why(compare, tmp_path, name, why):
    with pytest.raises(SetupError, match=why):
        compare("--plot", str(tmp_path / name))


@pytest.mark.parametrize("more", [[], ["--detail"]])
def test_a_name_stays_in_its_markdown_column(compare, more):
    text = compare("--format", "markdown", *more)
    lines = text.split("\n\n")[1].splitlines()
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in lines}) == 1
    assert r"=a\_b\|\<i\>" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(compare, tmp_path):
    body = compare("--format", "latex") + compare("--format", "latex", "--by-axis")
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
assert "prefect" not in sys.modules and "matplotlib" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script, folder.root], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "would rescore 3 cells" in done.stdout
