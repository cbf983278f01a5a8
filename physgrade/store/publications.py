"""The Hub datasets that an output folder pushes to, and which of its scores each is known to hold."""

import shlex
from collections.abc import Iterable
from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from physgrade.errors import SetupError
from physgrade.store import history
from physgrade.store.files import write_atomically
from physgrade.store.output import OutputFolder, read_model
from physgrade.store.records import CellRecord, Signature
from physgrade.store.settings import repo_named
from physgrade.versions import FORMAT_VERSION
from physgrade.wording import counted

_FILE = "publications.json"


class Destination(BaseModel):
    """Where results are pushed. The fields are the flags of the same names."""

    model_config = ConfigDict(frozen=True)

    to: str
    branch: str | None = None  # None for main
    pr: bool = False
    public: bool = False

    @classmethod
    def of(cls, source_repo: str | None, to: str | None, branch: str | None, pr: bool, public: bool = False) -> Self:
        """Without `to`, results go back to the source dataset."""
        if to is None and source_repo is None:
            raise SetupError("This source is no Hub dataset, so results cannot go back to it. Add --to OWNER/NAME.")
        if (name := source_repo if to is None else repo_named(to)) is None:
            raise SetupError(f"--to {to} is not a Hub dataset. Write it as OWNER/NAME.")
        return cls(to=name, branch=None if branch == "main" else branch, pr=pr, public=public)

    @property
    def name(self) -> str:
        return self.to + (f", branch {self.branch}" if self.branch else "") + (", by pull request" if self.pr else "")

    @property
    def flags(self) -> str:
        words = ["--push", "--to", self.to, *(("--branch", self.branch) if self.branch else ())]
        return shlex.join(words + ["--pr"] * self.pr + ["--public"] * self.public)

    def is_same_place(self, other: "Destination") -> bool:
        return (self.to.lower(), self.branch, self.pr) == (other.to.lower(), other.branch, other.pr)


class Publication(BaseModel):
    """What this folder knows of one target, as of its last push that succeeded."""

    model_config = ConfigDict(frozen=True)

    destination: Destination
    revision: str | None = None
    url: str | None = None
    pushed_at: datetime | None = None
    held: dict[str, Signature] = {}  # by cell: this folder's scores that the target has as its current ones
    left_out: dict[str, str] = {}  # by cell: why the push held its scores back
    # The hashes of the inputs and the thresholds files that this folder has put there, or has begun to. If the target
    # still has these and the folder has moved on, the folder's are the newer ones.
    own_inputs: frozenset[str] = frozenset()
    own_thresholds: frozenset[str] = frozenset()
    settled: str | None = None  # a hash of both sides; while it stays the same, a push has nothing to compare

    def unpublished(self, cells: Iterable[CellRecord]) -> list[str]:
        """The cells that have current scores in this folder, which the target is not known to hold."""
        return [
            cell.cell
            for cell in cells
            if cell.scores and not cell.stale and self.held.get(cell.cell) != cell.scores.signature
        ]


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    targets: list[Publication]


def publications(out: OutputFolder) -> list[Publication]:
    """One for each target. The one that a run asked for last comes first."""
    stored = read_model(_Stored, out.store / _FILE)
    return stored.targets if stored else _from_run_records(out)


def publication_at(out: OutputFolder, destination: Destination) -> Publication:
    known = (found for found in publications(out) if found.destination.is_same_place(destination))
    return next(known, Publication(destination=destination)).model_copy(update={"destination": destination})


def remember_publication(out: OutputFolder, publication: Publication) -> None:
    """Puts it first. Other targets that were never written to, such as a mistyped name, are dropped."""
    others = [
        other
        for other in publications(out)
        if (other.revision or other.own_thresholds) and not other.destination.is_same_place(publication.destination)
    ]
    with out.writing():
        write_atomically(out.store / _FILE, _Stored(targets=[publication, *others]).model_dump_json().encode())


def reminder_to_push(out: OutputFolder, cells: Iterable[CellRecord]) -> str | None:
    """For a run without --push, if the last target lacks scores that a push would send."""
    last = next(iter(publications(out)), None)
    if last and (waiting := set(last.unpublished(cells)) - last.left_out.keys()):
        verb = "is" if len(waiting) == 1 else "are"
        return f"{counted(len(waiting), 'cell')} {verb} not published. To publish, add: {last.destination.flags}"
    return None


def _from_run_records(out: OutputFolder) -> list[Publication]:
    """For a folder of format 1, or one that lost the file. A push held at least the cells that its run selected."""
    last = next(history.runs(out), None)
    has_notes = any((out.store / name).exists() for name in (_FILE, "pushed.json"))
    if not (has_notes or (last and (last.push or last.failed_push))):
        return []  # This spares a folder that never pushed from reading all its records.
    found: dict[Destination, Publication] = {}
    for record in reversed(list(history.runs(out))):
        if not (push := record.push):
            continue
        is_pr = push.ref.startswith("refs/pr/")
        destination = Destination.of(None, push.repo, None if is_pr else push.ref, is_pr)
        known = found.pop(destination, Publication(destination=destination))
        if not (push.error or push.warnings):
            left_out = " ".join(warning for warning in record.warnings if warning.startswith("Not pushed"))
            held = known.held | {
                cell.cell: cell.scores.signature
                for cell in record.cells
                if cell.selected and cell.scores and not cell.stale and cell.cell not in left_out
            }
            known = Publication(
                destination=destination,
                revision=push.revision,
                url=push.url,
                pushed_at=record.finished,
                held=held,
                own_inputs=frozenset(signature.inputs for signature in held.values()),
            )
        found[destination] = known
    return list(reversed(found.values()))
