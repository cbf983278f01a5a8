import shutil
from pathlib import Path

import pytest

from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import DEFAULTS_TEXT
from physgrade.store.output import OutputFolder
from physgrade.store.settings import last_valid_thresholds, load_thresholds


@pytest.mark.parametrize("text", ["", "\ufeff", " \r\n", "# Tuned on the\n", "[jerk]\n", '[cells."svg1".jerk]\n'])
def test_a_thresholds_file_that_sets_nothing_is_invalid(tmp_path, text):
    (path := tmp_path / "my thresholds.toml").write_text(text, "utf-8")
    with pytest.raises(SetupError, match=r"sets no threshold(.|\n)*physgrade thresholds > '.*my thresholds.toml'"):
        load_thresholds(path)


def test_the_printed_defaults_are_the_way_back(tmp_path):
    (path := tmp_path / "thresholds.toml").write_text(DEFAULTS_TEXT, "utf-8")
    assert load_thresholds(path).hash == load_thresholds(None).hash


def test_an_empty_last_valid_copy_of_format_1_still_opens(out):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/scores", out)
    assert last_valid_thresholds(OutputFolder(out), None).hash == load_thresholds(None).hash
