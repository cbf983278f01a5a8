"""Times physgrade against the plain script, side by side, on synthetic trees. It takes about ten minutes.

python -m benchmarks.speed [--seed 0] [--repeats 3] [--only ratios|commands|scaling]
"""

import argparse
import os
import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.harness import PHYSGRADE, Command, module, peak_megabytes, running_server, seconds, workspace

TUNED = "[rigidity]\nedges = [5, 10, 15, 35]\n"
BASELINE = "the plain script"


def fresh(out: Path) -> Path:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()  # so that no case pays for writing out the files of the one before
    return out


def score(tree: Path, out: Path, *flags: str | Path) -> Command:
    return [PHYSGRADE, "score", tree, "--out", out, *flags]


def ratios(work: Path, tree: Path, server: dict[str, str], repeats: int) -> None:
    out, times = work / "out", defaultdict(list)
    seconds([PHYSGRADE, "demo", "--folder", work / "demo"])  # makes the temporary server's database
    for _ in range(repeats):
        times[BASELINE].append(seconds(module("benchmarks.plain_rescore", tree, fresh(out))))
        times["`scoring/` alone, one core"].append(seconds(module("benchmarks.scoring_alone", tree, fresh(out))))
        times["first run, temporary server"].append(seconds(score(tree, fresh(out))))
        for case, command in {
            "first run, server up": score(tree, fresh(out)),
            "nothing changed, server up": score(tree, out),
            "thresholds changed, server up": score(tree, out, "--thresholds", work / "tuned.toml"),
        }.items():
            times[case].append(seconds(command, server))
            time.sleep(3)  # the server is still storing the tasks' states
        times["`cp -r` of the inputs and outputs"].append(_copying(tree, out, fresh(work / "copy")))
    print("\n| case | seconds | range | times faster |\n|---|---|---|---|")
    for case, found in times.items():
        ratio = median(times[BASELINE]) / median(found)
        print(f"| {case} | {median(found):.2f} | {min(found):.2f} to {max(found):.2f} | {ratio:.1f} |")


def _copying(tree: Path, out: Path, to: Path) -> float:
    to.mkdir()
    return seconds(["cp", "-r", "--reflink=never", tree, *out.glob("[!.]*"), to])


def commands(work: Path, tree: Path, server: dict[str, str], repeats: int) -> None:
    small, large = work / "demo/scores", fresh(work / "out")
    seconds([PHYSGRADE, "demo", "--folder", small.parent], server)
    seconds(score(tree, large), server)
    (other := work / "other.toml").write_text("[jerk]\nedges = [1, 1.4, 2, 3]\n")
    for out in (small, large):
        seconds([PHYSGRADE, "score", "--out", out, "--thresholds", work / "tuned.toml"], server)
    time.sleep(3)
    print("\n| command | 3 cells, seconds | 222 cells, seconds |\n|---|---|---|")
    for name in ("--help", "thresholds", "status", "show", "compare", "diff", "whatif"):
        found = []
        for out in (small, large):
            first_line = next(out.glob("dense/**/scored.jsonl")).read_text().partition("\n")[0]
            more = {"show": [first_line.split('"')[3]], "whatif": ["--thresholds", other]}.get(name, [])
            where = [] if name in ("--help", "thresholds") else ["--out", out]
            found.append(median(seconds([PHYSGRADE, name, *more, *where]) for _ in range(2 * repeats + 1)))
        print(f"| `{name}` | {found[0]:.2f} | {found[1]:.2f} |")


def scaling(work: Path, tree: Path, server: dict[str, str], seed: int) -> None:
    out, trees = work / "out", {"222 cells": tree}
    for name, flags in {
        "24 cells": [],
        "24 cells, 10x clips": ["--clips", 10],
        "24 cells, 10x frames": ["--frames", 10],
    }.items():
        trees[name] = work / name
        seconds(module("benchmarks.make_dataset", trees[name], "--seed", seed, "--methods", 1, *flags))
    print("\n| first run on | seconds, server up | MB, server up | MB, with the temporary server |\n|---|---|---|---|")
    for name, source in trees.items():
        taken = seconds(score(source, fresh(out)), server)
        megabytes = [peak_megabytes(score(source, fresh(out)), env) for env in (server, None)]
        print(f"| {name} | {taken:.1f} | {megabytes[0]:.0f} | {megabytes[1]:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["ratios", "commands", "scaling"])
    args = parser.parse_args()
    with workspace() as work, running_server(work / "server") as server:
        (work / "tuned.toml").write_text(TUNED)
        seconds(module("benchmarks.make_dataset", tree := work / "tree", "--seed", args.seed))
        if args.only in (None, "ratios"):
            ratios(work, tree, server, args.repeats)
        if args.only in (None, "commands"):
            commands(work, tree, server, args.repeats)
        if args.only in (None, "scaling"):
            scaling(work, tree, server, args.seed)


if __name__ == "__main__":
    main()
