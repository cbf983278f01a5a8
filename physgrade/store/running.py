"""The record of a run in progress: from its first moment to its last, it says what the run is doing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from physgrade.errors import SetupError
from physgrade.progress import Stage, announce
from physgrade.store import history
from physgrade.store.output import CATALOG_FOLDER, OutputFolder
from physgrade.store.records import RunRecord, now
from physgrade.values import Value


class Start(Value, frozen=True):
    record: RunRecord
    previous: RunRecord | None


def next_start(out: OutputFolder, trigger: str, facts: dict[str, Any]) -> Start:
    """The caller holds the folder's lock. Nothing is written."""
    previous = next(history.runs(out), None)
    if previous and previous.outcome == "running":  # It only looks alive, because the lock that it held is now ours.
        previous.outcome = "interrupted"
    if previous is None and (out.root / CATALOG_FOLDER).exists():
        from physgrade.store.recovery import record_from_tables  # pyarrow is slow to import.

        previous = record_from_tables(out)
    return Start(history.next_record(out, previous, trigger, facts), previous)


@contextmanager
def open_record(out: OutputFolder, trigger: str, facts: dict[str, Any]) -> Iterator[Start]:
    """If the run stops on an error, the record as it was last saved gets the cause."""
    start = next_start(out, trigger, facts)
    save_stage(out, start.record, "starting")
    try:
        yield start
    except BaseException as error:
        with suppress(OSError):  # The error on its way out says more than a full disk would here.
            _record_stop(out, history.read_run(out, start.record.id) or start.record, error)
        raise


def save_stage(out: OutputFolder, record: RunRecord, doing: str, n_steps: int | None = None) -> None:
    _save(out, record.model_copy(update={"doing": doing}))
    announce(Stage(doing, n_steps))


def save_finished(out: OutputFolder, record: RunRecord) -> RunRecord:
    ending = {"finished": now(), "doing": None, "outcome": "failed" if record.trouble else "completed"}
    _save(out, finished := record.model_copy(update=ending))
    with out.writing():
        history.prune(out)
    return finished


def _save(out: OutputFolder, record: RunRecord) -> None:
    with out.writing():
        history.write_run(history.record_path(out, record.id), record)


def _record_stop(out: OutputFolder, record: RunRecord, error: BaseException) -> None:
    path = history.record_path(out, record.id)
    if record.trigger == "manual" and not record.n_listed and isinstance(error, SetupError):
        path.unlink()  # A slip at the keyboard in a new folder is no run.
    elif not record.finished:
        cause = (str(error) or type(error).__name__) if isinstance(error, Exception) else None
        ending = {"finished": now(), "doing": None, "outcome": "failed" if cause else "interrupted", "error": cause}
        history.write_run(path, record.model_copy(update=ending))
