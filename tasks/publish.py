"""Pushing the results to the Hub, as one revision."""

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
    return HUB_PREFIX + results.target.branch.repo.name


@materialize(f"{HUB_PREFIX}target", by="physgrade", name="push", task_run_name="push", **OPTIONS)
def push_results(results: Results) -> Results:
    """Gives the results back with the push in their record."""
    from physgrade.publish.pushing import push_scores  # The Hub's client is slow to import.

    assert results.target
    save_stage(results.out, results.record, "pushing")
    push = push_scores(results.target, results.record, results.raw, results.catalog)
    record = results.record.model_copy(update={"push": push, "warnings": results.record.warnings + push.warnings})
    pushed = msgspec.structs.replace(results, record=record)
    if push.error:
        raise PushError(pushed)
    if AssetContext.get():
        add_asset_metadata(asset_of(results), {"revision": push.revision, "url": push.url, "files": push.n_files})
    log(f"{push.repo} has the results at {push.revision}.")
    return pushed
