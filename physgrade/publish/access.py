"""Opening a target: creating it if need be, and refusing one that we may not write to or would leak scores to."""

from contextlib import suppress
from functools import partial

from physgrade.errors import SetupError
from physgrade.hub.client import LOG_IN, ForbiddenError, HubRepo, NoSuchRepoError, RepoInfo
from physgrade.publish.branch import Branch
from physgrade.publish.furnishing import card_for, with_lfs_rule
from physgrade.publish.published import Published
from physgrade.store.output import OutputFolder
from physgrade.store.publications import Destination


def existing_or_created(repo: HubRepo, is_public: bool, source_name: str, out: OutputFolder) -> RepoInfo:
    """A new dataset gets its card and its rule for large files at once, on main, wherever the scores then go."""
    with suppress(NoSuchRepoError):
        return repo.info()
    try:
        repo.with_retries(
            partial(repo.api.create_repo, repo.name, repo_type="dataset", exist_ok=True, private=not is_public)
        )
    except ForbiddenError:
        raise SetupError(
            f"{repo.name} does not exist, and your token may not create it. "
            "Use a write token, and give --to a name under your own account."
        ) from None

    def furnish() -> None:
        main = Branch(repo, Destination(to=repo.name))
        empty = Published(repo, (tip := main.tip()).commit, out)
        if files := card_for(empty, source_name) | with_lfs_rule(empty):
            main.commit(tip, empty, "add the card and the rule for large files", "", empty.staged(files))

    repo.with_retries(furnish)
    return repo.info()


def require_no_leak(source: RepoInfo | None, target: RepoInfo, is_meant: bool) -> None:
    if source and (source.private or source.gated) and not target.private and not is_meant:
        raise SetupError(
            f"{source.id} is {'private' if source.private else 'gated'}, and {target.id} is public. "
            "Push to a private dataset, or add --public to publish the scores all the same."
        )


def writable_branch(repo: HubRepo, destination: Destination) -> Branch:
    if destination.pr:
        user = repo.with_retries(repo.api.whoami)
        if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise SetupError(f"Your Hub token can only read, and --pr needs a write token. Log in with {LOG_IN}.")
        return Branch(repo, destination, author=user["name"])
    try:
        repo.with_retries(partial(repo.api.auth_check, repo.name, repo_type="dataset", write=True))
    except ForbiddenError:
        raise SetupError(
            f"Your Hub token may not write to {repo.name}. If the dataset is yours, log in with a write token.\n"
            "Push to a dataset of your own with --to OWNER/NAME, or open a pull request with --pr."
        ) from None
    return Branch(repo, destination)
