"""Scores a tree with `scoring/` alone, in one process: no Prefect, no cache, no workers.

python -m benchmarks.scoring_alone SOURCE OUT
"""

import gc
import sys
from functools import lru_cache
from pathlib import Path

import orjson

from physgrade.scoring.cell import Scores
from physgrade.scoring.formats import read_table
from physgrade.scoring.names import BASELINE_METHOD, RAW_FILES, under_method
from physgrade.scoring.records import scored_lines
from physgrade.scoring.summary import summarise
from physgrade.scoring.table import ClipTable
from physgrade.scoring.thresholds_file import ThresholdsFile


def main(source: Path, out: Path) -> None:
    @lru_cache(maxsize=32)  # ground truth that several cells borrow
    def table(cell: str, role: str) -> ClipTable:
        files = {name: path.read_bytes() for name in RAW_FILES if (path := source / cell / role / name).exists()}
        return read_table(files, cell, role, "")

    gc.set_threshold(200_000)  # as in the product's workers
    thresholds = ThresholdsFile.parse("").base
    cells = [path.parents[1].relative_to(source).as_posix() for path in source.glob("**/pred/results.jsonl")]
    for cell in sorted(cells, key=lambda cell: cell.partition("/")[2]):
        lender = cell if (source / cell / "gt").exists() else under_method(cell, BASELINE_METHOD)
        scores = Scores.of(table(cell, "pred"), table(lender, "gt"), thresholds)
        lines = scored_lines(scores)
        (folder := out / cell / "pred").mkdir(parents=True, exist_ok=True)
        (folder / "scored.jsonl").write_bytes(lines)
        (folder / "score_summary.json").write_bytes(orjson.dumps(summarise(scores, lines), option=orjson.OPT_INDENT_2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
