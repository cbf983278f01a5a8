"""The branch or pull request that a push changes: finding its tip, and adding one commit to it."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete
from pathspec import GitIgnoreSpec

from physgrade.errors import PhysgradeError, SetupError
from physgrade.hub.client import HubRepo, HubUnavailableError, NoSuchRevisionError
from physgrade.publish.published import IGNORED, Published
from physgrade.store.publications import Destination

LATE_COMMIT_S = 60.0  # the Hub works on a commit for up to a minute, whether or not we are still waiting
_LOOKS = 30


@dataclass(frozen=True)
class Tip:
    ref: str  # a branch, or refs/pr/N
    commit: str
    exists: bool = True  # False if the branch or pull request has yet to be made, from that commit

    @property
    def is_pull_request(self) -> bool:
        return self.ref.startswith("refs/pr/")


@dataclass(frozen=True)
class Branch:
    repo: HubRepo
    destination: Destination
    author: str | None = None  # of our pull request

    @property
    def name(self) -> str:
        return self.destination.branch or "main"

    def tip(self) -> Tip:
        if pull_request := self._open_pull_request():
            return Tip(pull_request, self._head(pull_request))
        with suppress(NoSuchRevisionError):
            return Tip(self.name, self._head(self.name), exists=not self.destination.pr)
        if self.destination.pr:
            raise SetupError(
                f"{self.repo.name} has no branch {self.name} to open a pull request against. Check --branch."
            )
        return Tip(self.name, self._head("main"), exists=False)

    def url_of(self, tip: Tip) -> str:
        page = f"discussions/{tip.ref.rpartition('/')[2]}" if tip.is_pull_request else f"commit/{tip.commit}"
        return f"{self.repo.api.endpoint}/datasets/{self.repo.name}/{page}"

    def commit(
        self, tip: Tip, parent: Published, title: str, body: str, files: dict[str, Path], deleted: Collection[str] = ()
    ) -> Tip:
        """Fails as an outage does if someone has committed since `tip`, so that the caller starts again."""
        _require_none_ignored(parent, files)
        opens_pull_request = self.destination.pr and not tip.exists
        if not tip.exists and not opens_pull_request:
            self.repo.api.create_branch(self.repo.name, branch=tip.ref, repo_type="dataset", exist_ok=True)
        additions = [CommitOperationAdd(path, str(file)) for path, file in files.items()]
        if opens_pull_request:  # An outage in this part cannot have opened one, and so needs no waiting.
            self.repo.api.preupload_lfs_files(
                self.repo.name, additions, repo_type="dataset", revision=tip.ref, create_pr=True, free_memory=False
            )
        try:
            made = self.repo.api.create_commit(
                self.repo.name,
                [*additions, *(CommitOperationDelete(path, is_folder=False) for path in deleted)],
                repo_type="dataset",
                revision=tip.ref,
                parent_commit=tip.commit,
                create_pr=opens_pull_request,
                commit_message=self._title_prefix + title,
                commit_description=body,
            )
        except HubUnavailableError as outage:
            if opens_pull_request and (outage.status is None or outage.status == 408 or outage.status >= 500):
                self._wait_for_pull_request()
            raise
        if lost := list(Published(self.repo, made.oid, parent.out).differing(files)):
            raise PhysgradeError(
                f"Commit {made.oid} of {self.repo.name} lacks {len(lost)} of our files, such as {lost[0]}. "
                "Check the dataset's .gitignore."
            )
        return Tip(made.pr_revision or tip.ref, made.oid)

    @property
    def _title_prefix(self) -> str:
        """Of our commits, and so of our pull request, which is found by it."""
        return "physgrade: " if self.name == "main" else f"physgrade on {self.name}: "

    def _head(self, ref: str) -> str:
        return str(self.repo.info(ref).sha)

    def _open_pull_request(self) -> str | None:
        if not self.destination.pr:
            return None
        found = self.repo.api.get_repo_discussions(
            self.repo.name,
            repo_type="dataset",
            author=self.author,
            discussion_type="pull_request",
            discussion_status="open",
        )
        ours = sorted((pr for pr in found if pr.title.startswith(self._title_prefix)), key=lambda pr: pr.num)
        return ours[0].git_reference if ours else None

    def _wait_for_pull_request(self) -> None:
        """A commit that got no answer may still land, and `parent_commit` does not stop a second pull request."""
        for _ in range(_LOOKS):
            with suppress(HubUnavailableError):
                if self._open_pull_request():
                    return
            time.sleep(LATE_COMMIT_S / _LOOKS)


def _require_none_ignored(published: Published, paths: Collection[str]) -> None:
    """The Hub would leave such files out of the commit, and report success."""
    rules = GitIgnoreSpec.from_lines(published.content(IGNORED).decode(errors="replace").splitlines())
    if ignored := sorted(rules.match_files(paths)):
        raise PhysgradeError(
            f"The .gitignore of {published.repo.name} would drop {len(ignored)} of our files, such as {ignored[0]}, "
            "so nothing was committed. Remove its rule for them."
        )
