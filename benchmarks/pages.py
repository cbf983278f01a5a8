"""Time each page of the monitor, and `physgrade show`, on an output folder.

    python -m benchmarks.pages OUT [--repeats 10]

It starts `physgrade ui`, waits until it is up, and asks for each page over HTTP. The cell is the one with the largest
scored.jsonl, and the clip its one with the most events. The runs are the last two that scored a cell.

The monitor works out the default comparison and the last of those runs' diff ahead of time, and the pages are timed
once that is done. The run before it and the new choice of cells show what a first answer costs without that. "Later"
is the median of the repeats.
"""

import argparse
import json
import re
import statistics
import subprocess
import time
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import PHYSGRADE
from physgrade.cli.terminal import table
from physgrade.monitor.rendering import cell_link, clip_link, link
from physgrade.scoring.names import parts_of
from physgrade.store import history
from physgrade.store.output import OutputFolder, scored_path


def heaviest_clip(out: OutputFolder) -> tuple[str, dict]:
    cells = [cell.cell for cell in history.latest_run(out).cells if cell.scores]
    cell = max(cells, key=lambda name: (out.root / scored_path(name)).stat().st_size)
    return cell, json.loads(max((out.root / scored_path(cell)).read_bytes().splitlines(), key=len))


def pages_of(out: OutputFolder, cell: str, video: str) -> dict[str, str]:
    runs = [run for run in history.runs(out) if run.counts["scored"]][:2]
    return {
        "overview": "/",
        "overview, filtered": link("/", q=parts_of(cell)["method"]),
        "cell": cell_link(cell),
        "clip": clip_link(cell, video),
        "runs": "/runs",
        **{f"run {run.id}, with its diff": f"/runs/{run.id}" for run in runs},
        "compare": "/compare",
        "compare, a method's cells": link("/compare", method=parts_of(cell)["method"]),
        "compare, a new choice of cells": link("/compare", cells="*"),
    }


def time_page(client: httpx.Client, server: psutil.Process, path: str) -> tuple[float, float]:
    """Wall time and the server's CPU time, in ms."""
    cpu, start = sum(server.cpu_times()[:2]), time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start), 1000 * (sum(server.cpu_times()[:2]) - cpu)


def since_start(server: psutil.Process) -> tuple[float, float]:
    return 1000 * (time.time() - server.create_time()), 1000 * sum(server.cpu_times()[:2])


def time_show(out: OutputFolder, clip: str) -> tuple[float, float]:
    cpu, start = sum(psutil.Process().cpu_times()[2:4]), time.perf_counter()
    subprocess.run([PHYSGRADE, "show", clip, "--out", out.root], check=True, capture_output=True)
    return 1000 * (time.perf_counter() - start), 1000 * (sum(psutil.Process().cpu_times()[2:4]) - cpu)


def row(name: str, times: list[tuple[float, float]]) -> list[str]:
    later = map(statistics.median, zip(*times[1:], strict=True))
    return [name, *(f"{ms:.0f}" for ms in (*times[0], *later))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()
    out, turns = OutputFolder(arguments.out), range(1 + max(1, arguments.repeats))
    cell, clip = heaviest_clip(out)

    rows = []
    with subprocess.Popen([PHYSGRADE, "ui", "--out", out.root, "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            url = re.search(r"http://[\d.]+:\d+", server.stdout.readline().decode())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.get("/static/icon.svg")
                process = psutil.Process(server.pid)
                rows.append(["start, to the first answer", *(f"{ms:.0f}" for ms in since_start(process)), "", ""])
                while process.cpu_percent(1) > 3:
                    pass
                rows.append(["start, to all worked out", "", f"{since_start(process)[1]:.0f}", "", ""])
                for name, path in pages_of(out, cell, clip["video"]).items():
                    rows.append(row(name, [time_page(client, process, path) for _ in turns]))
        finally:
            server.terminate()
    for key in ("video", "episode"):
        rows.append(row(f"physgrade show {key.upper()}", [time_show(out, clip[key]) for _ in turns]))
    print(table(["ms", "first", "first, CPU", "later", "later, CPU"], rows))


if __name__ == "__main__":
    main()
