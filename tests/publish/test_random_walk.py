"""Two folders push to one target, while the raw files and the thresholds change and runs are killed.

For a longer search: pytest tests/publish/test_random_walk.py --walks 20 --steps 40
"""

import json
import random
import re
import shlex
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

import physgrade
from physgrade.errors import SetupError
from physgrade.publish.branch import Branch
from tests.publish.targets import MANIFEST, PROVENANCE, REPO, SCORES, published_states, push, scored, write_files
from tests.trees import DENSE, PISA, SVG1, random_clips, raw_files, rows_of

CELLS = (DENSE, SVG1, PISA)
REAL, BROKEN, REMOVED = "real", "broken", "removed"


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("walks")))


class Killed(BaseException):
    """Like a kill, it gives the push no chance to note anything."""


def tuning(number):
    return f"[rigidity]\nedges = [{1 + number / 8}, 30, 40, 50]\n[events]\nmin_gt_clips = {number}\n"


@cache
def fresh_rows(version, real_version, tuned):
    rows = rows_of(random_clips(version, roughness=2), random_clips(real_version), tuning(tuned))
    return [row | {"video": None} for row in rows]


class Walk:
    """`versions` has the seed of each cell's newest clips. Tunings are numbered in the order of their making."""

    def __init__(self, seed, hub, source, root):
        self.rng, self.hub, self.root, self.log = random.Random(seed), hub, root, []
        ways = [(REPO, REPO, "main"), (source, SCORES, "main"), (REPO, SCORES, "main"), (REPO, REPO, "scores")]
        self.source, self.target, self.branch = ways[seed % len(ways)]
        self.versions, self.tunings, self.last_tuning, self.in_force = {}, {"a": 1, "b": 1}, 1, 1
        self.revisions, self.contents, self.n_compared = [], {}, 0
        for cell in (REAL, *CELLS):
            self.change(cell, self.rng.randrange(4))

    def change(self, cell, version):
        self.versions[cell] = version
        folder, role = (DENSE, "gt") if cell == REAL else (cell, "pred")
        clips = random_clips(version if isinstance(version, int) else 0, roughness=1 if cell == REAL else 2)
        files = {f"{folder}/{role}/{name}": data for name, data in raw_files(clips, folder, role).items()}
        if version == REMOVED:
            files = dict.fromkeys(files)
        elif version == BROKEN:
            files[f"{cell}/pred/results.jsonl"] = b"{"
        self.hub.edit(files) if self.source == REPO else write_files(self.source, files)
        if len(self.versions) > len(CELLS):
            self.revisions.append(self.hub.log()[0].sha)
        self.log.append(f"{cell[:5]} becomes {version}")

    def step(self, monkeypatch):
        rng, name = self.rng, self.rng.choice("ab")
        for cell in rng.sample((REAL, *CELLS), rng.choice([0, 1, 1, 2])):
            # There are few versions, so that edits are often undone.
            self.change(cell, rng.choice([0, 1, 2, 3] + ([BROKEN, REMOVED] if cell in (SVG1, PISA) else [])))
        if rng.random() < 0.25:
            self.tunings[name] = self.last_tuning = self.last_tuning + 1
        if rng.random() < 0.1:
            shutil.rmtree(self.root / name, ignore_errors=True)
        flags = {"cells": [rng.choice(CELLS)]} if rng.random() < 0.3 else {}
        if self.source == REPO and rng.random() < 0.25:
            flags["revision"] = rng.choice(self.revisions)
        with monkeypatch.context() as patches:
            if kill := rng.choice([None, None, None, None, "before", "after"]):
                patches.setattr(Branch, "commit", killed(kill))
            self.log.append(f"{name} pushes tuning {self.tunings[name]} with {flags}; killed: {kill}")
            record = self.push(name, flags)
        self.check(name, record, flags)
        if record and rng.random() < 0.3:
            with suppress(SetupError):  # Nothing may be missing.
                self.log.append(str(physgrade.forget("*", out=self.root / name, push=True)))
            self.check(name, None, {})

    def push(self, name, flags):
        """None if the run was killed or refused."""
        (file := self.root / f"{name}.toml").write_text(tuning(self.tunings[name]))
        try:
            return push(self.root / name, self.source, to=self.target, branch=self.branch, thresholds=file, **flags)
        except Killed:
            return None
        except SetupError as refusal:
            self.log.append(str(refusal))
            if "matches no cell" not in str(refusal):
                [copy] = shlex.split(re.search("--thresholds (.*)", str(refusal))[1])
                self.tunings[name] = tuning_in(Path(copy).read_text())
                assert self.tunings[name] == self.in_force, self.log
            return None

    def check(self, name, record, flags):
        log = "\n".join(self.log)
        if f"refs/heads/{self.branch}" not in self.hub.refs.get(self.target, ()):
            return
        if MANIFEST not in (files := self.hub.files(self.target, self.branch)):
            return
        in_force = tuning_in(json.loads(files[PROVENANCE])["thresholds"])
        assert in_force >= self.in_force, log
        states = published_states(self.hub, self.target, self.branch)
        current = [cell for cell in states if states[cell] == "current"]
        contents = {cell: files[scored(cell)] for cell in current}
        # Until a run has read the newest raw files, nobody can know which published scores they have outdated.
        has_read_newest = record and "revision" not in flags
        for cell in current:
            if has_read_newest or contents[cell] != self.contents.get(cell) or in_force != self.in_force:
                assert isinstance(self.versions[cell], int), log
                rows = [json.loads(line) | {"video": None} for line in contents[cell].splitlines()]
                assert rows == fresh_rows(self.versions[cell], self.versions[REAL], in_force), log
                self.n_compared += 1
        if has_read_newest:
            healthy = {cell for cell in flags.get("cells", CELLS) if isinstance(self.versions[cell], int)}
            assert healthy <= set(current) and in_force == self.tunings[name] and not record.push.error, log
        self.in_force, self.contents = in_force, contents


def tuning_in(text):
    return int(re.search(r"min_gt_clips = (\d+)", text)[1])


def killed(when, commit=Branch.commit):
    def commit_and_die(*arguments):
        if when == "after":
            commit(*arguments)
        raise Killed

    return commit_and_die


def test_no_current_cell_differs_from_a_fresh_run_on_the_newest_inputs(
    hub, source, tmp_path, monkeypatch, request, seed
):
    walk = Walk(seed, hub, source, tmp_path)
    for _ in range(request.config.getoption("steps")):
        walk.step(monkeypatch)
    assert walk.n_compared
