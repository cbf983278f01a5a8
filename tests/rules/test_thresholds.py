import re

import pytest

from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import DEFAULTS_TEXT, ThresholdsFile
from physgrade.store.settings import load_thresholds

TUNED = "[rigidity]\nedges = [5, 10, 15, 35]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rigidity]\nedge = [1, 2, 3, 4]", "unknown key rigidity.edge"),
        ("[rigdity]\nedges = [1, 2, 3, 4]", "unknown key rigdity"),
        ("[jerk]\nedges = [1, 3, 2, 4]", "jerk.edges: the edges are out of order"),
        ("[jerk]\nedges = [1, 2, 3]", "jerk.edges"),
        ("[jerk]\nedges = [1, 2, 3, inf]", "jerk.edges[3]"),
        ('[jerk]\nedges = ["1", 2, 3, 4]', "jerk.edges[0]"),
        ("[teleport]\nedges = [0, 2, 5, 10]", "teleport.edges[1]"),
        ("jerk = 3", "jerk"),
        ('[segments]\naxes = ["teleport"]', "segments.axes[0]: input should be 'jerk' or 'rigidity'"),
        ("[segments]\ncuts = { rigidty = 3 }", "unknown key segments.cuts.rigidty"),
        ("[segments]\nframes = 0", "segments.frames"),
        ("[segments]\npercentile = 0.95", "segments.percentile"),
        ("[severity]\naxes = []", "severity.axes"),
        ("[records]\nfps = -1", "records.fps"),
        ('[cells."a/*".jerk]\nedges = [4, 3, 2, 1]', 'cells."a/*".jerk.edges'),
        ("cells = 1", "cells must hold tables"),
        ("[jerk\n", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_the_name_of_its_key(text, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        ThresholdsFile.parse(text)


def test_the_hash_is_of_the_values_alone():
    hashes = {ThresholdsFile.parse(text).hash for text in ("", DEFAULTS_TEXT, "# hm\n[jerk]\nedges=[1.0,1.5,2.0,3.0]")}
    assert len(hashes) == 1
    assert ThresholdsFile.parse(TUNED).hash not in hashes


def test_thresholds_keep_the_hash_that_the_first_release_gave_them():
    assert ThresholdsFile.parse("").hash == "fedefe6f6377"
    assert ThresholdsFile.parse('[cells."*/bimanual/*".rigidity]\nedges = [40, 55, 70, 100]').hash == "e2dc76f37cfa"


def test_each_later_key_changes_the_hash_but_the_order_of_axes_does_not():
    keys = ["segments.frames = 8", "segments.cuts.jerk = 1", 'severity.axes = ["jerk"]', "records.fps = 16", ""]
    assert len({ThresholdsFile.parse(text).hash for text in keys}) == len(keys)
    assert ThresholdsFile.parse('segments.axes = ["rigidity", "jerk", "jerk"]').hash == ThresholdsFile.parse("").hash


def test_a_glob_that_sets_one_cut_keeps_the_other():
    file = ThresholdsFile.parse(
        "segments.cuts.jerk = 1\ncells.a.segments.cuts.jerk = 2\ncells.'a/b'.segments.cuts.rigidity = 3"
    )
    assert file.for_cell("a/b").segments["cuts"] == {"jerk": 2, "rigidity": 3}


def test_a_glob_changes_only_its_cells_and_the_later_glob_wins():
    file = ThresholdsFile.parse(
        '[cells."*/bimanual/*".rigidity]\nedges = [40, 55, 70, 100]\n[cells."svg1".rigidity]\nedges = [1, 2, 3, 4]'
    )
    edges = [
        file.for_cell(cell).sections["rigidity"]["edges"][0] for cell in ("a/arm/x", "a/bimanual/x", "svg1/bimanual/x")
    ]
    assert edges == [5, 40, 1]
    assert file.for_cell("a/arm/x").hash == ThresholdsFile.parse("").hash


def test_a_published_set_reads_back_to_its_own_hash():
    values = ThresholdsFile.parse(TUNED + "[teleport]\nedges = [0, 1e-7, 0.3, 1]\n[segments]\ncuts.jerk = 1e22").base
    assert ThresholdsFile.parse(values.to_toml()).hash == values.hash


@pytest.mark.parametrize("saved", ["\ufeff" + TUNED, TUNED.replace("\n", "\r\n"), f"\n\n{TUNED.strip()}"])
def test_editors_habits_change_nothing(saved, tmp_path):
    (path := tmp_path / "mes seuils é.toml").write_bytes(saved.encode())
    assert load_thresholds(path).hash == ThresholdsFile.parse(TUNED).hash


@pytest.mark.parametrize(
    ("content", "message"), [(TUNED.encode("utf-16"), "not UTF-8"), (b"#" * 2**21, "limit")], ids=["utf-16", "huge"]
)
def test_an_unreadable_file_says_why(content, message, tmp_path):
    (path := tmp_path / "t.toml").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        load_thresholds(path)
