"""Fetching folders of raw files, and parsing them into the cache."""

from collections.abc import Mapping
from pathlib import Path

from physgrade.errors import cause_of
from physgrade.progress import Step, announce
from physgrade.sources.holdings import Holdings
from physgrade.sources.inputs import RawRun, Source
from physgrade.sources.parsing import read_run
from physgrade.tasks.common import log, step
from physgrade.values import Value
from physgrade.workers import RunStoppedError, Workers

# Prefect spends more on a task than a worker does on a folder, so a large source's folders share their tasks.
MOST_FETCH_TASKS = 16


class Fetch(Value, frozen=True):
    name: str
    runs: dict[str, RawRun]


class Fetched(Value, frozen=True):
    outcomes: dict[str, Holdings | Exception]  # for each run, what it holds or why it could not be had


def fetches_of(unread: Mapping[str, RawRun]) -> list[Fetch]:
    names, fetches = list(unread), []
    for start in range(min(len(names), MOST_FETCH_TASKS)):
        first, *rest = batch = names[start::MOST_FETCH_TASKS]  # Dealt out in turn, large folders spread evenly.
        name = f"{first} and {len(rest)} more" if rest else first
        fetches.append(Fetch(name, {run: unread[run] for run in batch}))
    return fetches


@step("fetch {fetch.name}")
def fetch_runs(fetch: Fetch, source: Source, tables: Path, workers: Workers) -> Fetched:
    """A run that cannot be had fails the tasks of the cells that need it, and no others."""
    outcomes: dict[str, Holdings | Exception] = {}
    for name, run in fetch.runs.items():
        try:
            workers.run_on_thread(source.fetch_run, run)
            outcomes[name] = workers.run(read_run, run, tables)
        except RunStoppedError:
            raise
        except Exception as error:
            log(f"{name} could not be fetched: {cause_of(error)}")
            outcomes[name] = error
        announce(Step())
    return Fetched(outcomes)
