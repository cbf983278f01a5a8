"""Pushing to the stand-in Hub, and reading what it then holds."""

import io
import json

import pyarrow.parquet as pq

from tests.trees import SVG1, random_clips, raw_files, run_flow, visible_files

REPO, SCORES = "lab/rollouts", "lab/scores"
MANIFEST, PROVENANCE = "physgrade/manifest.json", "physgrade/provenance.json"
THEIR_SCORES = b'{"episode": "episode_000000", "physics_severity": 5, "verdict": "broken"}\n'


def scored(cell):
    return f"{cell}/pred/scored.jsonl"


def score(out, source=REPO, **flags):
    return run_flow(source, out, clips_per_task=100, **flags)  # A task for each clip would only slow these tests.


def push(out, source=REPO, **flags):
    return score(out, source, push=True, **flags)


def new_results(cell=SVG1, seed=9):
    """Other raw files for a cell, by their paths in the source."""
    return {f"{cell}/pred/{name}": data for name, data in raw_files(random_clips(seed, roughness=3), cell).items()}


def write_files(root, files):
    """None deletes a file."""
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).unlink(missing_ok=True) if content is None else (root / path).write_bytes(content)


def without(cell):
    """The change that removes a cell from a source."""
    return dict.fromkeys(new_results(cell))


def thresholds_file(path, first_edge):
    path.write_text(f"[rigidity]\nedges = [{first_edge}, 6, 8, 10]\n")
    return path


def ours(hub, repo=REPO, rev="main"):
    return [commit for commit in hub.log(repo, rev) if commit.title.startswith("physgrade")]


def is_published(hub, out, repo=REPO, rev="main"):
    return len(visible_files(out)) >= 10 and visible_files(out).items() <= hub.files(repo, rev).items()


def published_states(hub, repo=REPO):
    """By cell. The manifest and the tables must agree."""
    files = hub.files(repo)
    entries = json.loads(files[MANIFEST])["cells"]
    by_cell = {cell: entry["state"] for cell, entry in entries.items()}
    with_scores = {cell: state for cell, state in by_cell.items() if entries[cell]["signature"]}
    for name, expected in (("cells", by_cell), ("clips", with_scores)):
        table = pq.read_table(io.BytesIO(files[f"physgrade/{name}.parquet"])).to_pydict()
        assert dict(zip(table["cell"], table["state"], strict=True)) == expected
    return by_cell
