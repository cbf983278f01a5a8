import os

import pytest

from physgrade.planning import Selection
from physgrade.sources.relevance import relevant_runs
from physgrade.store import hashes
from tests.sources.runs import TAG, Reading, write_sweep
from tests.trees import DENSE, PISA, SVG1

RUN = f"pred/svg1.{TAG}"


@pytest.fixture
def sweep(tmp_path):
    return write_sweep(tmp_path / "sweep")


@pytest.fixture
def hashed_files(monkeypatch):
    """The files that are read for their hash."""
    seen, hash_file = [], hashes._hash
    monkeypatch.setattr(hashes, "_hash", lambda path, status: seen.append(path) or hash_file(path, status))
    return seen


def test_only_a_run_that_changed_is_parsed_again_even_if_it_is_broken(sweep, out):
    Reading(sweep, out)
    (sweep / RUN / "results.jsonl").write_text("oops")
    assert Reading(sweep, out).parsed == {RUN}
    again = Reading(sweep, out)
    assert (again.parsed, again.errors.keys()) == (set(), {SVG1})


def test_a_file_that_was_just_written_is_never_trusted(sweep, out, hashed_files, monkeypatch):
    monkeypatch.setattr(hashes, "SETTLED_NS", 3600 * 10**9)
    Reading(sweep, out), Reading(sweep, out)
    assert len(hashed_files) == 12


def test_an_older_file_is_trusted_until_it_is_edited_even_with_the_same_size_and_time(
    sweep, out, hashed_files, monkeypatch
):
    monkeypatch.setattr(hashes, "SETTLED_NS", 0)
    Reading(sweep, out), Reading(sweep, out)
    assert len(hashed_files) == 6
    before = (file := sweep / RUN / "results.jsonl").stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # until the file system's clock has ticked
        file.write_text(file.read_text().replace("episode_000003", "episode_000013"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Reading(sweep, out).parsed == {RUN}
    assert hashed_files[6:] == [file]


@pytest.mark.parametrize("spoil", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[::-1])])
def test_whatever_is_lost_or_damaged_in_the_store_is_made_again(sweep, out, spoil):
    expected = Reading(sweep, out).lines
    for file in [file for file in (out / ".physgrade").rglob("*") if file.is_file()]:
        spoil(file)
        assert Reading(sweep, out).lines == expected


TREE = [f"{DENSE}/gt", f"{DENSE}/pred", f"{PISA}/gt", f"{PISA}/pred", f"{SVG1}/pred"]
SWEEP = [f"gt/dense.{TAG}", "gt/dense.makovian.aloha", f"pred/dense.{TAG}", RUN, f"pred/svg2.{TAG}"]


@pytest.mark.parametrize(
    ("runs", "glob", "needed"),
    [
        (TREE, "svg1", {f"{SVG1}/pred", f"{DENSE}/gt"}),
        (TREE, "pisa", {f"{PISA}/pred", f"{PISA}/gt"}),
        (TREE[1:], "svg1", {f"{SVG1}/pred", f"{DENSE}/pred", f"{PISA}/gt"}),
        (SWEEP, "svg1", {RUN, f"gt/dense.{TAG}"}),
        (SWEEP, "svg*", {RUN, f"pred/svg2.{TAG}", f"gt/dense.{TAG}"}),
        ([*SWEEP, "out/any"], "svg1/single_arm/*", {*SWEEP[:2], RUN, "out/any"}),
        ([*SWEEP, f"pred/rerun.{TAG}"], "svg1", {RUN, f"pred/rerun.{TAG}", f"gt/dense.{TAG}"}),
        (SWEEP, "*/single_arm", set(SWEEP)),
        (SWEEP, "named_otherwise", set(SWEEP)),
    ],
)
def test_a_selection_needs_only_the_runs_that_can_matter(runs, glob, needed):
    assert relevant_runs(runs, {}, Selection((glob,)), trusts_sweep_names=True) == needed
