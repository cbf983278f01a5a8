"""Deciding, cell by cell, what a push sends, what it holds back, and which published scores it marks as outdated."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from physgrade.publish.provenance import Origin
from physgrade.publish.published import Entry
from physgrade.store.records import CellRecord, Signature
from physgrade.versions import RULES_VERSION

OLD_REVISION = "the source has newer raw files than those that were read"
OTHER_RAW_FILES = "the target holds other raw files than those that were read"
OTHER_SOURCE = "the published scores were made from other raw files, which may be newer"
SUPERSEDED = "another copy of the source has since changed or removed those raw files"
MUCH_LESS = "over a tenth of the published clips, or their ground truth, would be lost"
_GONE = "it is no longer in the source."


@dataclass(frozen=True)
class Ours:
    """What this folder knows of one cell."""

    record: CellRecord | None = None
    thresholds: str = ""  # the hash of the values that it should be scored with
    is_in_source: bool = False
    is_gone: bool = False  # the source was seen whole and as it is now, without the cell
    runs: frozenset[str] = frozenset()  # the keys of the folders of raw files that it is made from
    is_read: bool = False  # without an error, so that those are all of them
    raw_has_changed: bool = False  # since this folder last scored it
    outdated: str | None = None  # why the raw files that were read are not the newest
    is_beside_target: bool = False  # the target holds the very raw files that were read

    @property
    def current(self) -> Signature | None:
        record = self.record
        return record.scores.signature if record and record.scores and not record.stale else None


@dataclass(frozen=True)
class Theirs:
    """What the target holds of one cell."""

    entry: Entry | None = None
    origin: Origin | None = None
    is_of_our_source: bool = False  # and was there before we read that source, so what we read is at least as new
    is_of_our_inputs: bool = False  # of raw files that this folder has had in common with the target
    has_lost_a_run: bool = False  # a folder of raw files that they were made from is not in our source as it was
    has_much_more: bool = False  # than our scores: over a tenth more clips, or ground truth where ours have none

    @property
    def signature(self) -> Signature | None:
        return self.entry.signature if self.entry else None

    @property
    def state(self) -> str | None:
        return self.entry.state if self.entry else None


@dataclass(frozen=True)
class Merge:
    sent: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by cell
    marks: list[CellRecord] = field(default_factory=list)  # new states of cells that are not sent
    superseded: list[str] = field(default_factory=list)  # those of the marked cells whose raw files changed or went
    dropped: list[str] = field(default_factory=list)  # cells that never had scores, and have left the source


def merge(cells: Mapping[str, tuple[Ours, Theirs]], replace: Collection[str] = ()) -> Merge:
    """The cells in `replace` are sent whatever the target holds."""
    result = Merge()
    for cell, (ours, theirs) in sorted(cells.items()):
        if ours.is_gone and theirs.entry and not theirs.signature and (theirs.is_of_our_source or not theirs.origin):
            result.dropped.append(cell)
            continue
        if ours.current:
            if cell in replace or (reason := _reason_to_hold_back(ours, theirs)) is None:
                result.sent.append(cell)
                continue
            if (theirs.signature, theirs.state) != (ours.current, "current") or _is_superseded(ours, theirs):
                result.left_out[cell] = reason
        if _is_superseded(ours, theirs):
            result.superseded.append(cell)
        if mark := _mark(cell, ours, theirs):
            result.marks.append(mark)
    return result


def _reason_to_hold_back(ours: Ours, theirs: Theirs) -> str | None:
    if ours.outdated:
        return ours.outdated
    if theirs.has_much_more and not theirs.is_of_our_inputs:  # For its own scores, the folder has checked this.
        return MUCH_LESS
    if ours.is_beside_target or theirs.is_of_our_source:
        return None
    if theirs.signature and ours.current and theirs.signature.inputs != ours.current.inputs:
        return None if theirs.is_of_our_inputs else OTHER_SOURCE
    return SUPERSEDED if theirs.origin and theirs.origin.superseded else None


def _is_superseded(ours: Ours, theirs: Theirs) -> bool:
    """Whether we know that the raw files behind the published scores have changed or gone.

    A cell that only failed here, for instance on a full disk, says nothing about them.
    """
    if not theirs.entry or not (theirs.is_of_our_source or theirs.is_of_our_inputs):
        return False
    if not ours.is_in_source:
        return ours.is_gone and (theirs.is_of_our_source or ours.record is not None)
    if not theirs.signature or theirs.signature.rules != RULES_VERSION:
        return False  # Keys of raw files cannot be compared across versions of the rules.
    if theirs.is_of_our_source and theirs.origin and theirs.origin.runs:
        is_of_the_runs_read = ours.runs == set(theirs.origin.runs)
        if ours.outdated:
            return ours.outdated == OLD_REVISION and is_of_the_runs_read
        return theirs.has_lost_a_run or (ours.is_read and not is_of_the_runs_read)
    if not theirs.is_of_our_inputs or ours.outdated or not (ours.record and ours.record.scores):
        return False
    return ours.raw_has_changed or ours.record.scores.signature.inputs != theirs.signature.inputs


def _mark(cell: str, ours: Ours, theirs: Theirs) -> CellRecord | None:
    """The cell's new state in the target; None if it stays as it is."""
    is_superseded = _is_superseded(ours, theirs)
    if is_superseded and not ours.is_in_source:
        return CellRecord(cell=cell, state="missing", error=_GONE)
    failure = ours.record if ours.record and ours.record.state == "failed" and not ours.outdated else None
    if theirs.signature is None:
        return failure
    is_otherwise_made = theirs.signature.thresholds != ours.thresholds or theirs.signature.rules < RULES_VERSION
    if is_superseded or (is_otherwise_made and theirs.state != "missing"):
        # The cause that someone else has published stays, unless we have one of our own.
        return failure or (None if theirs.state == "stale" else CellRecord(cell=cell, state="reused", stale=True))
    return None
