"""The dataset that a run is pushed to: checked before any scoring, and then changed by exactly one commit."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import orjson
from huggingface_hub import CommitOperationAdd, DatasetInfo

from physgrade.errors import PhysgradeError, SetupError, cause_of
from physgrade.hub.client import ForbiddenError, HubRepo, NoSuchRepoError, NoSuchRevisionError
from physgrade.publish.revision import Revision, commit_description
from physgrade.sources.dataset import HubSource
from physgrade.sources.inputs import Source
from physgrade.store.catalog import Catalog
from physgrade.store.files import hash_of, write_atomically
from physgrade.store.output import OutputFolder, read_versioned
from physgrade.store.records import Push, RunRecord
from physgrade.store.settings import repo_named

_OTHER_WAYS = "Push to a dataset of your own with --to OWNER/NAME, or open a pull request with --pr."


@dataclass(frozen=True)
class Destination:
    """Where a run is asked to push: the flags of the same names."""

    to: str | None = None
    branch: str | None = None
    pr: bool = False
    public: bool = False


@dataclass
class Target:
    repo: HubRepo
    destination: Destination
    source: HubSource | None
    out: OutputFolder
    author: str | None = None  # of our pull request

    @classmethod
    def checked(cls, destination: Destination, source: Source, out: OutputFolder) -> Self:
        """Creates the dataset if it is missing. Refuses if we may not write to it, or would leak scores to it."""
        hub_source = source if isinstance(source, HubSource) else None
        if destination.to is None and not hub_source:
            raise SetupError("A folder has no dataset to push back to. Name one with --to OWNER/NAME.")
        name = hub_source.repo.name if hub_source and destination.to is None else repo_named(destination.to or "")
        if not name:
            raise SetupError(f"--to {destination.to} is not a Hub dataset. Write it as OWNER/NAME.")
        target = cls(HubRepo(name, out.scratch), destination, hub_source, out)
        if not target._is_source:
            target._require_no_leak(target._existing_or_created())
        target._require_write_access()
        return target

    def publish(self, record: RunRecord, catalog: Catalog) -> None:
        """Fills in `record.push`, with the cause if it fails."""
        push = record.push = record.push or Push(repo=self.repo.name, ref=self._branch)
        push.error = "It was stopped before it ended."
        try:
            self.repo.with_retries(partial(self._attempt, push, record, catalog))
        except Exception as error:
            push.error = cause_of(error)
            raise
        push.error = None

    def has_results_of(self, record: RunRecord) -> bool:
        ref = self.repo.with_retries(self._our_pull_request) or self._branch
        head = self.repo.with_retries(partial(self._head, ref))
        return self._notes().get("agreed") == self._agreement(ref, head, record)

    @property
    def _branch(self) -> str:
        return self.destination.branch or "main"

    @property
    def _title_prefix(self) -> str:
        """Of our commits, and so of our pull request, which is found by it."""
        return "physgrade: " if self._branch == "main" else f"physgrade on {self._branch}: "

    @property
    def _is_source(self) -> bool:
        return bool(self.source and self.source.repo.name.lower() == self.repo.name.lower())

    def _existing_or_created(self) -> DatasetInfo:
        repo = self.repo
        with suppress(NoSuchRepoError):
            return repo.with_retries(repo.info)
        self._note(created=repo.name)  # beforehand, so that it gets its card even if we are killed now
        create = partial(repo.api.create_repo, repo.name, repo_type="dataset", exist_ok=True)
        try:
            repo.with_retries(partial(create, private=not self.destination.public))
        except ForbiddenError:
            self._note(created=None)
            raise SetupError(
                f"{repo.name} does not exist, and your token may not create it. "
                "Use a write token, and give --to a name under your own account."
            ) from None
        return repo.with_retries(repo.info)

    def _require_no_leak(self, info: DatasetInfo) -> None:
        source = self.source and self.source.info
        if source and (source.private or source.gated) and not info.private and not self.destination.public:
            raise SetupError(
                f"{source.id} is {'private' if source.private else 'gated'}, and {self.repo.name} is public. "
                "Push to a private dataset, or add --public to publish the scores all the same."
            )

    def _require_write_access(self) -> None:
        repo = self.repo
        if self.destination.pr:
            user = repo.with_retries(repo.api.whoami)
            if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
                raise SetupError("Your Hub token can only read, and --pr needs a write token. Run `hf auth login`.")
            self.author = user["name"]
            return
        try:
            repo.with_retries(partial(repo.api.auth_check, repo.name, repo_type="dataset", write=True))
        except ForbiddenError:
            raise SetupError(
                f"Your Hub token may not write to {repo.name}. If the dataset is yours, log in with a write token.\n"
                + _OTHER_WAYS
            ) from None

    def _attempt(self, push: Push, record: RunRecord, catalog: Catalog) -> None:
        """Starts from the target as it is now, since an earlier attempt may have landed without saying so."""
        pull_request = self._our_pull_request()
        push.ref = pull_request or self._branch
        head = self._head(push.ref)
        if self._notes().get("agreed") != self._agreement(push.ref, head, record):
            is_ours = self._notes().get("created") == self.repo.name
            revision = Revision(self.repo, head, self.out)
            if changes := revision.changes(record, catalog, is_ours, self._outdated_cells):
                push.n_files = len(changes)
                operations = [CommitOperationAdd(path, str(file)) for path, file in changes.items()]
                parent, head = (
                    head,
                    self._commit(push, operations, head, record, self.destination.pr and not pull_request),
                )
                Revision(self.repo, head, self.out).require_files(changes)
                if self.source and self._is_source and push.ref == (self.source.revision or "main"):
                    self.source.count_as_seen(head, parent)
            if revision.left_alone:
                names = ", ".join(sorted(revision.left_alone))
                record.warnings.append(f"Not pushed, as that could roll back scores of newer raw files: {names}.")
            else:
                self._note(agreed=self._agreement(push.ref, head, record))
            if push.ref == "main":  # which now has its card
                self._note(created=None)
        page = f"discussions/{push.ref.rpartition('/')[2]}" if push.ref.startswith("refs/pr/") else f"commit/{head}"
        push.revision, push.url = head, f"{self.repo.api.endpoint}/datasets/{self.repo.name}/{page}"

    def _commit(
        self, push: Push, operations: list[CommitOperationAdd], parent: str, record: RunRecord, opens_pr: bool
    ) -> str:
        api, name = self.repo.api, self.repo.name
        api.preupload_lfs_files(
            name, operations, repo_type="dataset", revision=push.ref, create_pr=opens_pr, free_memory=False
        )
        # The client would leave these out and report success.
        if ignored := [operation.path_in_repo for operation in operations if operation._should_ignore]:
            raise PhysgradeError(
                f"The .gitignore of {name} would drop {len(ignored)} of our files, such as {ignored[0]}, "
                "so nothing was committed. Remove its rule for them."
            )
        commit = api.create_commit(
            name,
            operations,
            repo_type="dataset",
            revision=push.ref,
            parent_commit=parent,
            create_pr=opens_pr,
            commit_message=self._title_prefix + record.counts_text,
            commit_description=commit_description(record),
        )
        push.ref = commit.pr_revision or push.ref
        return commit.oid

    def _outdated_cells(self) -> set[str]:
        """Beside the source's own raw files, it is those on main that count, whichever revision was read."""
        if not self.source:
            return set()
        return self.source.cells_changed_at(
            None if self._is_source and self._branch == "main" else self.source.revision
        )

    def _our_pull_request(self) -> str | None:
        if not self.destination.pr:
            return None
        found = self.repo.api.get_repo_discussions(
            self.repo.name,
            repo_type="dataset",
            author=self.author,
            discussion_type="pull_request",
            discussion_status="open",
        )
        return next((pr.git_reference for pr in found if pr.title.startswith(self._title_prefix)), None)

    def _head(self, ref: str) -> str:
        repo = self.repo
        with suppress(NoSuchRevisionError):
            return str(repo.once(partial(repo.info, ref)).sha)
        if self.destination.pr:
            raise SetupError(f"{repo.name} has no branch {ref} to open a pull request against. Check --branch.")
        repo.api.create_branch(repo.name, branch=ref, repo_type="dataset", exist_ok=True)
        return str(repo.info(ref).sha)

    def _agreement(self, ref: str, head: str, record: RunRecord) -> str:
        """Stands for "that commit holds these results". While neither changes, a night needs no comparison."""
        cells = [(c.cell, c.error, c.scores and c.scores.summary_hash) for c in record.cells if c.selected]
        return hash_of(self.repo.api.endpoint, self.repo.name, ref, head, cells)

    def _notes(self) -> dict[str, object]:
        return read_versioned(self.out.store / "pushed.json") or {}

    def _note(self, **facts: str | None) -> None:
        write_atomically(self.out.store / "pushed.json", orjson.dumps(self._notes() | facts))
