"""What a run leaves behind. Prefect can drop task states under load, so this record is the truth."""

from collections import Counter
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, BeforeValidator

from physgrade.store.regressions import Regression
from physgrade.versions import FORMAT_VERSION
from physgrade.wording import counted

CellState = Literal["scored", "reused", "failed", "missing"]
Outcome = Literal["running", "completed", "failed", "interrupted"]
_MOST_NAMES = 20


def now() -> datetime:
    return datetime.now(UTC)


class Change(Enum):
    """Why a cell needs scoring. The code is what gets stored, and `str` gives the explanation."""

    NEW = "new"
    RULES = "rules"
    UNKNOWN_INPUTS = "unknown-inputs"
    INPUTS = "inputs"
    GROUND_TRUTH = "ground-truth"
    THRESHOLDS = "thresholds"
    OUTPUTS = "outputs"
    FORCED = "forced"

    def __str__(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Change.NEW: "never scored",
    Change.RULES: "the rules changed",
    Change.UNKNOWN_INPUTS: "the record of its inputs is lost",
    Change.INPUTS: "its inputs changed",
    Change.GROUND_TRUTH: "its ground truth changed",
    Change.THRESHOLDS: "the thresholds changed",
    Change.OUTPUTS: "its outputs are missing or altered",
    Change.FORCED: "--force",
}
# Format 1 stored these very sentences, so one that is reworded above must stay here as it was.
_CHANGE_IN_FORMAT_1 = {text: change for change, text in _EXPLANATIONS.items()}


class Signature(BaseModel):
    """As in score_summary.json."""

    rules: int
    thresholds: str
    inputs: str
    scored: str


class StoredScores(BaseModel):
    """A cell's two files on disk, and what they were made from."""

    signature: Signature
    summary_hash: str
    table: str  # the parsed clips' key in the cache; it changes whenever their raw files do
    gt_table: str | None
    scored_at: datetime
    source_commit: str | None


class CellRecord(BaseModel):
    cell: str
    state: CellState
    selected: bool = True  # False if this run left the cell alone, and only carries its state on
    error: str | None = None
    stale: bool = False  # the files on disk are from older inputs or thresholds
    change: Annotated[Change, BeforeValidator(lambda text: _CHANGE_IN_FORMAT_1.get(text, text))] | None = None
    pending: bool = False  # the run was about to score it, when this record was saved
    since: datetime | None = None  # when it became failed, missing or stale
    flow_run_url: str | None = None  # of the run in which it last failed
    scores: StoredScores | None = None


class PushFlags(BaseModel, frozen=True):
    """Where a run is asked to push, as it was given."""

    to: str | None = None
    branch: str | None = None
    pr: bool = False
    public: bool = False


class Push(BaseModel):
    repo: str
    ref: str  # a branch, or refs/pr/N
    revision: str | None = None  # the commit that holds this run's results
    url: str | None = None
    n_files: int = 0  # 0 if the target already had them, and no commit was made
    error: str | None = None
    warnings: list[str] = []  # also among those of the run


class RunRecord(BaseModel):
    """Lists every known cell, so that the newest record alone describes the output folder."""

    format_version: int = FORMAT_VERSION
    id: int
    trigger: str
    started: datetime
    finished: datetime | None = None
    outcome: Outcome = "running"
    doing: str | None = None  # while it runs, such as "scoring 3 cells"
    error: str | None = None  # of the run as a whole
    warnings: list[str] = []
    source: str = ""
    source_commit: str | None = None
    gt: Path | None = None
    thresholds_file: Path | None = None
    thresholds_hash: str = ""
    selection: list[str] = []
    flow_run_id: UUID | None = None
    flow_run_url: str | None = None
    destination: PushFlags | None = None  # None if the run was not asked to push
    push: Push | None = None
    failed_push: int | None = None  # the earlier run that tried to push last, if that failed
    n_listed: int = 0  # cells in the source, also those that no run has scored yet
    catalog: dict[str, str] = {}  # the hashes of the manifest and the tables, by file name
    cells: list[CellRecord] = []
    regressions: list[Regression] = []  # all that still stand, also those of earlier runs

    @property
    def counts(self) -> Counter[CellState]:
        return Counter(cell.state for cell in self.cells if cell.selected)

    @property
    def counts_text(self) -> str:
        counts = self.counts
        missing = f", {counts['missing']} missing" if counts["missing"] else ""
        return f"{counts['scored']} scored, {counts['reused']} reused, {counts['failed']} failed{missing}"

    @property
    def came_to_its_end(self) -> bool:
        """Cells or the push may have failed in it."""
        return self.outcome in ("completed", "failed") and not self.error

    @property
    def failures(self) -> list[CellRecord]:
        return [cell for cell in self.cells if cell.selected and cell.state == "failed"]

    @property
    def push_error(self) -> str | None:
        return self.push.error if self.push else None

    @property
    def trouble(self) -> str | None:
        """What failed, in one line that names the cells; None if nothing did."""
        names = [cell.cell for cell in self.failures]
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        parts = [
            self.error,
            names and f"{counted(len(names), 'cell')} failed: {', '.join(names[:_MOST_NAMES])}{more}.",
            self.push_error and f"The push failed. {self.push_error}",
        ]
        return " ".join(part for part in parts if isinstance(part, str)) or None
