"""The dataset that a run will push to, checked before any scoring."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from physgrade.hub.client import HubRepo
from physgrade.publish.access import existing_or_created, require_no_leak, writable_branch
from physgrade.publish.branch import Branch, Tip
from physgrade.publish.identity import SourceIdentity
from physgrade.publish.ownership import require_no_foreign_files
from physgrade.publish.published import MANIFEST_PATH, Published
from physgrade.publish.raw_files import RawFiles
from physgrade.publish.thresholds import require_no_other_thresholds
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store import history
from physgrade.store.files import hash_of
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination, Publication, publication_at
from physgrade.store.records import RunRecord, Signature
from physgrade.store.settings import Settings
from physgrade.versions import RULES_VERSION


@dataclass(frozen=True)
class Target:
    """Each check raises SetupError. The push repeats them, since the target may change in the meantime."""

    branch: Branch
    tip: Tip  # as it was when it was checked
    published: Published  # at that tip
    known: Publication
    before: Mapping[str, Signature]  # the scores that the folder held when the run began
    source: SourceIdentity
    thresholds: ThresholdsFile
    replace: bool
    vetted: frozenset[str] = frozenset()  # the blob ids of files that were found to be ours

    @classmethod
    def checked(
        cls,
        destination: Destination,
        settings: Settings,
        opened_source: object,
        thresholds: ThresholdsFile,
        out: OutputFolder,
        replace: bool = False,
    ) -> Self:
        """Creates the dataset if it is missing, and checks our access, its visibility and its thresholds."""
        repo, source = HubRepo(destination.to, out.scratch), SourceIdentity.of(settings, opened_source)
        if not source.is_dataset(repo.name):
            info = existing_or_created(repo, destination.public, source.public_name, out)
            require_no_leak(source.info, info, is_meant=destination.public)
        branch = writable_branch(repo, destination)
        tip = repo.with_retries(branch.tip)
        known = publication_at(out, destination)
        last = next(history.runs(out), None)
        before = {cell.cell: cell.scores.signature for cell in (last.cells if last else ()) if cell.scores}
        target = cls(branch, tip, Published(repo, tip.commit, out), known, before, source, thresholds, replace)
        if replace:
            target.published.json(MANIFEST_PATH)  # A later release's format is refused even then.
        elif not target._is_as_we_left_it:
            require_no_other_thresholds(target.published, known, before, thresholds)
        return target

    def checked_for(self, cells: Collection[str]) -> Self:
        """Checks that writing those cells would replace no file of someone else's."""
        unknown = set(cells) - self.known.held.keys() if self._is_as_we_left_it else cells
        if self.replace or not unknown:
            return self
        return replace(self, vetted=require_no_foreign_files(self.published, unknown, self.vetted))

    def is_settled(self, record: RunRecord, raw: RawFiles) -> bool:
        """Whether neither side has changed since a push that left nothing out. It costs no request."""
        return not self.replace and self.known.settled == self.hash_of_both_sides(record, raw, self.tip)

    def hash_of_both_sides(self, record: RunRecord, raw: RawFiles, tip: Tip) -> str:
        cells = [(cell.cell, cell.error, cell.stale, cell.scores and cell.scores.summary_hash) for cell in record.cells]
        source = (self.source.id, self.source.revision, raw.is_all_seen, raw.is_all_placed, sorted(raw.keys))
        return hash_of(RULES_VERSION, tip.ref, tip.commit, source, self.thresholds.hash, cells)

    @property
    def _is_as_we_left_it(self) -> bool:
        return bool(self.known.settled) and self.tip.commit == self.known.revision
