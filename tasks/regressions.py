"""Looking for cells that got worse with their new raw files."""

import msgspec

from physgrade.analysis.uploads import still_standing
from physgrade.errors import PhysgradeError
from physgrade.store.records import RunRecord
from physgrade.tasks.common import step
from physgrade.tasks.write import Results


@step("regressions")
def find_regressions(results: Results, earlier: RunRecord) -> Results:
    """Gives the results back with the regressions in their record. What it finds never fails the run."""
    from physgrade.analysis.regressions import new_regressions  # scipy is slow to import.

    record = results.record
    try:
        found, unchecked = new_regressions(results.out, earlier, record)
        warnings = [f"{sentence} A regression there would go unseen." for sentence in unchecked]
    except PhysgradeError as error:
        found, warnings = [], [f"The new scores could not be checked for regressions. {error}"]
    update = {"regressions": found + still_standing(earlier, record), "warnings": record.warnings + warnings}
    return msgspec.structs.replace(results, record=record.model_copy(update=update))
