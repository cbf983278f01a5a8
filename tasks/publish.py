"""Pushing the results to the Hub, as one revision."""

from contextlib import suppress

import msgspec
from prefect.assets import add_asset_metadata, materialize
from prefect.context import AssetContext

from physgrade.errors import PhysgradeError
from physgrade.store.running import save_stage
from physgrade.store.settings import HUB_PREFIX
from physgrade.tasks.common import OPTIONS, log
from physgrade.tasks.write import Results


class PushError(PhysgradeError):
    """It fails the push's task, and carries on the results, whose record has the cause."""

    def __init__(self, results: Results) -> None:
        super().__init__(results.record.push_error)
        self.results = results


def asset_of(results: Results) -> str:
    """The dataset, as Prefect's assets name it."""
    assert results.target
    return HUB_PREFIX + results.target.repo.name


@materialize(f"{HUB_PREFIX}target", by="physgrade", name="push", task_run_name="push", **OPTIONS)
def push_results(results: Results) -> Results:
    """Gives the results back with the push in their record."""
    assert results.target
    record = results.record.model_copy(update={"warnings": list(results.record.warnings)})
    save_stage(results.out, record, "pushing")
    with suppress(Exception):  # The cause is in the record.
        results.target.publish(record, results.catalog)
    pushed, push = msgspec.structs.replace(results, record=record), record.push
    if not push or push.error:
        raise PushError(pushed)
    if AssetContext.get():
        add_asset_metadata(asset_of(results), {"revision": push.revision, "url": push.url, "files": push.n_files})
    log(f"{push.repo} has the results at {push.revision}.")
    return pushed
