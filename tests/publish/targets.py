"""Pushing to the stand-in Hub, and reading what it then holds."""

import io
import json

import pyarrow.parquet as pq

from physgrade.store.output import OutputFolder
from physgrade.store.running import open_record
from physgrade.tasks.fetch import fetch_runs, fetches_of
from physgrade.tasks.find import find_runs
from physgrade.tasks.plan import plan_run
from physgrade.tasks.publish import push_results
from physgrade.tasks.report import finish_run
from physgrade.tasks.request import Request
from physgrade.tasks.score import score_cell
from physgrade.tasks.write import write_results
from tests.trees import SVG1, InThisProcess, random_clips, raw_files, visible_files

REPO, SCORES = "lab/rollouts", "lab/scores"
MANIFEST, PROVENANCE = "physgrade/manifest.json", "physgrade/provenance.json"
THEIR_SCORES = b'{"episode": "episode_000000", "physics_severity": 5, "verdict": "broken"}\n'


def scored(cell):
    return f"{cell}/pred/scored.jsonl"


def score(out, source=REPO, **flags):
    """Calls the flow's tasks as plain functions, since Prefect's bookkeeping costs far more than such a small run."""
    request, workers = Request(source=source and str(source), out=out, **flags), InThisProcess()
    folder = OutputFolder(request.out)
    with folder.locked(), open_record(folder, request.trigger, {"destination": request.destination}) as start:
        found = find_runs.fn(request, start)
        fetched = [fetch_runs.fn(fetch, found.source, found.tables, workers) for fetch in fetches_of(found.unread)]
        plan = plan_run.fn(found, fetched)
        cells = {job.cell: _or_error(score_cell, job, [], None, workers) for job in plan.jobs}
        results = write_results.fn(plan, cells)
        return finish_run.fn(results, _or_error(push_results, results) if request.push else None).record


def _or_error(task, *arguments):
    try:
        return task.fn(*arguments)
    except Exception as error:
        return error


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


def published_states(hub, repo=REPO, rev="main"):
    """By cell. The manifest and the tables must agree."""
    files = hub.files(repo, rev)
    entries = json.loads(files[MANIFEST])["cells"]
    by_cell = {cell: entry["state"] for cell, entry in entries.items()}
    with_scores = {cell: state for cell, state in by_cell.items() if entries[cell]["signature"]}
    for name, expected in (("cells", by_cell), ("clips", with_scores)):
        table = pq.read_table(io.BytesIO(files[f"physgrade/{name}.parquet"])).to_pydict()
        assert dict(zip(table["cell"], table["state"], strict=True)) == expected
    return by_cell
