"""Counts what scoring and pushing the full synthetic tree asks of a stand-in Hub that also holds 120,000 videos.

python -m benchmarks.hub_traffic
"""

import threading
from collections import Counter

from benchmarks.harness import PHYSGRADE, module, peak_megabytes, running_server, seconds, workspace
from tests.standin_hub import Faults, Hub

DOWNLOADS = ("head", "download", "cdn", "cdn_head")


def main() -> None:
    with workspace() as work, running_server(work / "server") as server:
        seconds(module("benchmarks.make_dataset", work / "tree"))
        with Hub(work / "tree") as hub:
            hub.set_faults(Faults(phantom_mp4=120_000))
            threading.Thread(target=hub.serve_forever, daemon=True).start()
            env = server | {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_madeUp", "HF_HUB_DISABLE_XET": "1"}

            def report(case: str, *flags: str) -> None:
                hub.stats.clear()
                peak = peak_megabytes([PHYSGRADE, "score", hub.source, "--out", work / "out", *flags], env)
                total, downloads = sum(hub.stats.values(), Counter[str]()), hub.n_requests(*DOWNLOADS)
                traffic = f"{total['bytes_out'] / 1e6:.1f} | {total['bytes_in'] / 1e6:.1f}"
                print(f"| {case} | {total['requests'] - downloads} | {downloads} | {traffic} | {peak:.0f} |")

            print("| run | API requests | download requests | MB down | MB up | peak MB |\n|---|---|---|---|---|---|")
            report("first, without a push")
            report("pushing all of it", "--push")
            report("a quiet night, with `--push`", "--push")
            path = next(path for path in hub.files() if path.endswith("pred/results.jsonl"))
            hub.edit({path: hub.files()[path].partition(b"\n")[2]})
            report("one cell changed, with `--push`", "--push")
            hub.shutdown()


if __name__ == "__main__":
    main()
