"""Synthetic runs in each layout, and reading a source as the flow does, but without Prefect."""

import json
from pathlib import Path

import numpy as np

from physgrade.planning import Selection
from physgrade.scoring.cell import Scores
from physgrade.scoring.records import scored_lines
from physgrade.scoring.summary import summarise
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.sources.folder import FolderSource
from physgrade.sources.parsing import read_run
from physgrade.sources.runs import cells_in, list_runs
from physgrade.store.output import OutputFolder
from physgrade.store.table_cache import TableCache
from tests.trees import DENSE, SETUP, jsonl

TAG = "makovian.sv1_4x3.a1x"


def records(method, side="pred", count=10, setup=SETUP):
    """Of the KIVA shape. They name their cell and side in their paths."""
    rng = np.random.default_rng(list(f"{method} {side}".encode()))
    made = []
    for number in range(count):
        series = {"jerk": rng.lognormal(9, 0.6, 12), "rigidity": rng.lognormal(1.5, 0.6, 12)}
        name = f"episode_{number:06}{'_gt' if side == 'gt' else ''}.mp4"
        violations = {axis: {"per_frame": frames.round(1).tolist()} for axis, frames in series.items()}
        made.append({"source_path": f"/data/{method}/{setup}/{name}", "violations": violations})
    return made


def moved(made, folder):
    """The same records, with paths that name no cell."""
    return [record | {"source_path": f"{folder}/{Path(record['source_path']).name}"} for record in made]


def write_run(folder, made, **summary):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.jsonl").write_bytes(jsonl(made))
    (folder / "summary.json").write_text(json.dumps({"n_clips": len(made)} | summary))
    return folder


def write_sweep(root, **summary):
    for method, side in (("dense", "gt"), ("dense", "pred"), ("svg1", "pred")):
        write_run(root / side / f"{method}.{TAG}", records(method, side), **summary)
    return root


def keep_lines(file, count):
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:count]))


class Reading:
    def __init__(self, source, out, gt=None, globs=()):
        self.out = OutputFolder(out)
        name = str(source)
        source = FolderSource(source, gt, self.out) if isinstance(source, Path) else source
        runs = list_runs(source, name, self.out, Selection(tuple(globs)))
        for run in runs.unread.values():
            source.fetch_run(run)
        found = cells_in(runs, {name: read_run(run, self.out.tables) for name, run in runs.unread.items()}, self.out)
        self.parsed, self.cells, self.warnings = set(runs.unread), found.inputs, runs.listing.warnings + found.warnings
        self.errors = {cell: inputs.error for cell, inputs in self.cells.items() if inputs.error}

    def scores(self, cell=DENSE):
        inputs, cache = self.cells[cell], TableCache(self.out.tables)
        assert not inputs.error
        real = cache.load(inputs.real.key) if inputs.real else None
        return Scores.of(cache.load(inputs.generated.key), real, ThresholdsFile.parse("").base)

    def files(self, cell):
        """The content of its scored.jsonl and score_summary.json."""
        lines = scored_lines(scores := self.scores(cell))
        return lines, summarise(scores, lines)

    @property
    def lines(self):
        """The scored.jsonl of each cell."""
        return {cell: scored_lines(self.scores(cell)) for cell in self.cells}
