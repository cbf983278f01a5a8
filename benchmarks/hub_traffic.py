"""Measures physgrade against a stand-in Hub that holds the full synthetic tree.

python -m benchmarks.hub_traffic [--only requests|speed] [--repeats 3]

`requests` counts what scoring and pushing ask of a dataset that also holds 120,000 videos. `speed` times a first run,
at 100 ms a request, against `snapshot_download` followed by the plain script. It needs a quiet machine.
"""

import argparse
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.harness import PHYSGRADE, Command, module, peak_megabytes, running_server, seconds, workspace
from benchmarks.speed import fresh
from tests.standin_hub import Faults, Hub
from tests.standin_hub.routes import RESOLVERS, STORAGE

N_VIDEOS = 120_000
LATENCY_S = 0.1
SNAPSHOT = """
import sys
from huggingface_hub import snapshot_download
snapshot_download(sys.argv[1], repo_type="dataset", local_dir=sys.argv[2], allow_patterns=["*.jsonl", "*.npz"])
"""


@contextmanager
def standin(tree: Path, server: dict[str, str]) -> Iterator[tuple[Hub, dict[str, str]]]:
    """The stand-in, and the environment in which commands use it."""
    with Hub(tree) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub, server | {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_madeUp"}
        hub.shutdown()


def count_requests(work: Path, hub: Hub, env: dict[str, str]) -> None:
    def report(case: str, command: Command) -> None:
        hub.stats.clear()
        peak = peak_megabytes(command, env)
        total = sum(hub.stats.values(), Counter[str]())
        downloads, storage = hub.n_requests(*RESOLVERS), hub.n_requests(*STORAGE)
        requests = f"{total['requests'] - downloads - storage} | {downloads} | {storage}"
        print(f"| {case} | {requests} | {total['bytes_out'] / 1e6:.1f} | {total['bytes_in'] / 1e6:.1f} | {peak:.0f} |")

    hub.set_faults(Faults(phantom_mp4=N_VIDEOS))
    score: Command = [PHYSGRADE, "score", hub.source, "--out", fresh(work / "out")]
    print("| run | API requests | download requests | storage requests | MB down | MB up | peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    report("`snapshot_download` of the raw files", snapshot(hub, work))
    report("first, without a push", score)
    report("pushing all of it", [*score, "--push"])
    report("a quiet night, with `--push`", [*score, "--push"])
    results = sorted(path for path in hub.files() if path.endswith("pred/results.jsonl"))
    # Our large commit changed every folder, so the first listing after it can skip none.
    for case, path in (("one cell changed", results[0]), ("then another", results[-1])):
        hub.edit({path: hub.files()[path] + b"\n"})
        report(f"{case}, with `--push`", [*score, "--push"])


def time_first_run(work: Path, hub: Hub, env: dict[str, str], repeats: int) -> None:
    print("| dataset | `snapshot_download` | the plain script | physgrade | faster by |\n|---|--:|--:|--:|--:|")
    for case, n_videos in (("raw files only", 0), (f"with {N_VIDEOS:,} videos", N_VIDEOS)):
        hub.set_faults(Faults(latency_s=LATENCY_S, phantom_mp4=n_videos))
        assert hub.at(hub.source, "main").paths  # the stand-in builds its index now, so that no command pays for it
        times = defaultdict(list)
        for _ in range(repeats):
            times["xet"].append(seconds(snapshot(hub, work), env))
            times["http"].append(seconds(snapshot(hub, work), env | {"HF_HUB_DISABLE_XET": "1"}))
            times["plain"].append(seconds(module("benchmarks.plain_rescore", work / "snapshot", fresh(work / "out"))))
            times["ours"].append(seconds([PHYSGRADE, "score", hub.source, "--out", fresh(work / "out")], env))
        xet, http, plain, ours = (median(times[name]) for name in ("xet", "http", "plain", "ours"))
        download = min(xet, http)  # the baseline gets whichever way is faster
        print(f"| {case} | {download:.1f} s | {plain:.1f} s | {ours:.1f} s | {(download + plain) / ours:.1f}x |")


def snapshot(hub: Hub, work: Path) -> Command:
    fresh(work / "hub")  # the client's cache
    return [sys.executable, "-c", SNAPSHOT, hub.source, fresh(work / "snapshot")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["requests", "speed"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with workspace() as work, running_server(work / "server") as server:
        seconds(module("benchmarks.make_dataset", work / "tree"))
        if arguments.only != "speed":
            with standin(work / "tree", server) as (hub, env):
                count_requests(work, hub, env)
        if arguments.only != "requests":
            with standin(work / "tree", server) as (hub, env):
                time_first_run(work, hub, env, arguments.repeats)


if __name__ == "__main__":
    main()
