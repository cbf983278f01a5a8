"""Fetching one folder of raw files, and parsing it into the cache."""

from pathlib import Path

from physgrade.progress import Step, announce
from physgrade.sources.holdings import Holdings
from physgrade.sources.inputs import RawRun, Source
from physgrade.sources.parsing import read_run
from physgrade.tasks.common import step
from physgrade.workers import Workers


@step("fetch {name}")
def fetch_run(name: str, run: RawRun, source: Source, tables: Path, workers: Workers) -> Holdings:
    try:
        workers.run_on_thread(source.fetch_run, run)
        return workers.run(read_run, run, tables)
    finally:
        announce(Step())
