"""Times physgrade against the plain scripts, and against itself at ten times the size. All inputs are synthetic.

    python -m benchmarks.speed [--seed 0] [--repeats 3] [--only CASE...] [--inputs FOLDER]

It needs a quiet machine, 25 GB of disk and about half an hour. --inputs keeps the generated trees for another time.
"""

import argparse
import json
import os
import shutil
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import httpx

from benchmarks.harness import PHYSGRADE, Command, module, peak_megabytes, running_server, seconds, workspace
from benchmarks.inputs import Inputs

TUNED = "[rigidity]\nedges = [5, 10, 15, 35]\n"
OTHER = "[jerk]\nedges = [1, 1.4, 2, 3]\n"


@dataclass(frozen=True)
class Bench:
    work: Path
    inputs: Inputs
    server: dict[str, str]
    repeats: int

    def score(self, source: Path, out: Path, *flags: str | Path) -> float:
        """On the running server, which is then given time to store the tasks' states."""
        taken = seconds(score(source, out, *flags), self.server)
        time.sleep(3)
        return taken

    def thresholds(self, text: str) -> list[str | Path]:
        (path := self.work / "thresholds.toml").write_text(text)
        return ["--thresholds", path]


def fresh(out: Path) -> Path:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()  # so that no case pays for writing out the files of the one before
    return out


def score(source: Path, out: Path, *flags: str | Path) -> Command:
    return [PHYSGRADE, "score", source, "--out", out, *flags]


def print_ratios(times: dict[str, list[float]]) -> None:
    """Against the first case."""
    baseline = median(next(iter(times.values())))
    print("\n| case | seconds | range | times faster |\n|---|--:|--:|--:|")
    for case, found in times.items():
        print(
            f"| {case} | {median(found):.2f} | {min(found):.2f} to {max(found):.2f} | {baseline / median(found):.1f} |"
        )


def tree(bench: Bench) -> None:
    source, out, times = bench.inputs["tree"], bench.work / "out", defaultdict(list)
    seconds([PHYSGRADE, "demo", "--folder", bench.work / "demo"])  # makes the temporary server's database
    for _ in range(bench.repeats):
        times["the plain script"].append(seconds(module("benchmarks.plain_rescore", source, fresh(out))))
        times["first run, temporary server"].append(seconds(score(source, fresh(out))))
        times["first run, server up"].append(bench.score(source, fresh(out)))
        times["nothing changed"].append(bench.score(source, out))
        times["thresholds changed"].append(bench.score(source, out, *bench.thresholds(TUNED)))
        (copy := fresh(bench.work / "copy")).mkdir()
        times["`cp -r` of the inputs and outputs"].append(
            seconds(["cp", "-r", "--reflink=never", source, *out.glob("[!.]*"), copy])
        )
        times["`scoring/` alone, one core"].append(seconds(module("benchmarks.scoring_alone", source, fresh(out))))
    print_ratios(times)


def sweep(bench: Bench) -> None:
    """plain_rescore.py knows only the nested layout, so it gets the same files in that."""
    source, nested, out, times = (
        bench.inputs["sweep"],
        bench.inputs["nested-sweep"],
        bench.work / "out",
        defaultdict(list),
    )
    for _ in range(bench.repeats):
        severity = seconds(module("benchmarks.plain_rescore", nested, fresh(out)))
        times["the two plain scripts"].append(severity + seconds(module("benchmarks.plain_flagged", source)))
        times["first run on a sweep, server up"].append(bench.score(source, fresh(out)))
    print_ratios(times)


def tenfold(bench: Bench) -> None:
    print("\n| source | first run, s | nothing changed, s | first run, peak MB |\n|---|--:|--:|--:|")
    for name in ("tree", "tenfold-frames", "tenfold-cells"):
        source, out = bench.inputs[name], bench.work / "out"
        megabytes = peak_megabytes(score(source, fresh(out)), bench.server)
        first = bench.score(source, fresh(out))
        quiet = median(bench.score(source, out) for _ in range(bench.repeats))
        print(f"| {name} | {first:.1f} | {quiet:.2f} | {megabytes:.0f} |", flush=True)


def clip_tasks(bench: Bench) -> None:
    """A task for each clip of the full tree: how long it takes, and how many of them the server has recorded."""
    out, began = fresh(bench.work / "out"), time.perf_counter()
    megabytes = peak_megabytes(score(bench.inputs["tree"], out, "--clips-per-task", "1"), bench.server)
    taken = time.perf_counter() - began
    time.sleep(15)
    flow_run = json.loads(next(out.glob(".physgrade/runs/*.json")).read_text())["flow_run_id"]
    completed = {"name": {"like_": ": "}, "state": {"type": {"any_": ["COMPLETED"]}}}
    with httpx.Client(base_url=bench.server["PREFECT_API_URL"], trust_env=False, timeout=60) as api:
        token = api.get("/csrf-token", params={"client": "benchmark"}).json()["token"]
        count = api.post(
            "/task_runs/count",
            json={"flow_runs": {"id": {"any_": [flow_run]}}, "task_runs": completed},
            headers={"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "benchmark"},
        ).json()
    print(f"\nA task a clip: {taken:.0f} s, {megabytes:.0f} MB, and {count:,} clip tasks recorded as completed.")


def commands(bench: Bench) -> None:
    """Every cell has changed between the last two runs, and would change again."""
    outs = [fresh(bench.work / name) for name in ("demo/scores", "out", "out-tenfold")]
    seconds([PHYSGRADE, "demo", "--folder", outs[0].parent], bench.server)
    for source, out in zip(
        (outs[0].parent / "synthetic", bench.inputs["tree"], bench.inputs["tenfold-cells"]), outs, strict=True
    ):
        bench.score(source, out)
        bench.score(source, out, *bench.thresholds(TUNED))
    (other := bench.work / "other.toml").write_text(OTHER)

    def call(name: str, out: Path) -> Command:
        if name.startswith("load"):
            return [
                sys.executable,
                "-c",
                f"import physgrade, sys; physgrade.{name.replace('()', '(sys.argv[1])')}",
                out,
            ]
        with next(out.glob("dense/**/scored.jsonl")).open() as lines:
            more = {"show": [json.loads(next(lines))["video"]], "whatif": ["--thresholds", other]}
        return [PHYSGRADE, name, *more.get(name, []), "--out", out]

    print("\n| seconds | 3 cells | 222 cells | 2,220 cells |\n|---|--:|--:|--:|")
    for name in ("status", "show", "compare", "diff", "whatif", "calibrate", "load()", "load().events"):
        found = [median(seconds(call(name, out)) for _ in range(bench.repeats)) for out in outs]
        print(f"| `{name}` | " + " | ".join(f"{taken:.2f}" for taken in found) + " |", flush=True)
    for out in outs[1:]:
        print(flush=True)
        seconds(module("benchmarks.pages", out, "--repeats", bench.repeats), show=True)


CASES = {case.__name__: case for case in (tree, sweep, tenfold, clip_tasks, commands)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--inputs", type=Path)
    args = parser.parse_args()
    with workspace() as work, running_server(work / "server") as server:
        for name in args.only:
            CASES[name](Bench(work, Inputs(args.inputs or work, args.seed), server, args.repeats))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
