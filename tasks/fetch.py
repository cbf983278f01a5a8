"""Fetching one folder of raw files, and parsing it into the cache."""

from pathlib import Path

from physgrade.progress import Step, announce
from physgrade.sources.inputs import RawFolder, Source
from physgrade.sources.runs import RunContents, read_run
from physgrade.tasks.common import step
from physgrade.workers import Workers


@step("fetch {name}")
def fetch_run(name: str, run: RawFolder, source: Source, tables: Path, workers: Workers) -> RunContents:
    try:
        workers.run_on_thread(source.fetch, run)
        return workers.run(read_run, run, tables)
    finally:
        announce(Step())
