"""Counts what scoring and pushing the full synthetic tree asks of a stand-in Hub that also holds 120,000 videos.

python -m benchmarks.hub_traffic
"""

import threading
from collections import Counter

from huggingface_hub import HfApi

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
            results = sorted(path for path in hub.files() if path.endswith("pred/results.jsonl"))
            # Our large commit changed every folder, so the first listing after it can skip none.
            for case, path in (("one cell changed", results[0]), ("then another", results[-1])):
                hub.edit({path: hub.files()[path].partition(b"\n")[2]})
                report(f"{case}, with `--push`", "--push")
            hub.stats.clear()
            list(HfApi(endpoint=hub.url, token=False).list_repo_tree(hub.source, repo_type="dataset", recursive=True))
            print(
                f"\nOne recursive listing: {hub.n_requests()} requests, {hub.stats['tree']['bytes_out'] / 1e6:.0f} MB"
            )
            hub.shutdown()


if __name__ == "__main__":
    main()
