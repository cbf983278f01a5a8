"""Finding a Hub dataset's raw files without listing its videos."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from huggingface_hub import RepoFile, RepoFolder
from pydantic import BaseModel

from physgrade.hub.client import Blob, HubRepo
from physgrade.scoring.names import RAW_FILES, RESULTS, parts_of
from physgrade.sources.inputs import ROLES, may_hold_cells
from physgrade.store.output import CATALOG_FOLDER

_RAW_PATHS = tuple(f"/{role}/{name}" for role in ROLES for name in RAW_FILES)
# Past this many subfolders that are no cells, one recursive listing is cheaper than a request for each.
_WIDE = 50


class HubListing(BaseModel):
    repo: str
    commit: str = ""
    trees: dict[str, str] = {}  # the id of each folder that was searched, by path
    files: dict[str, Blob] = {}

    def at(self, repo: HubRepo, commit: str) -> "HubListing":
        """The listing at another commit, a level of folders at a time. Unchanged subtrees are copied from this one."""
        if commit == self.commit:
            return self
        new = HubListing(repo=self.repo, commit=commit)
        level = [""]
        with ThreadPoolExecutor(8) as threads:
            while level:
                children = dict(zip(level, threads.map(partial(_subfolders, repo, commit), level), strict=True))
                found = {path: tree for folders in children.values() for path, tree in folders.items()}
                changed = {path for path, tree in found.items() if self.trees.get(path) != tree}
                new._copy(self, tuple(f"{path}/" for path in found.keys() - changed))
                new.trees |= found
                new.files |= repo.blobs([path + raw for path in sorted(changed) for raw in _RAW_PATHS], commit)
                level = []
                for parent, folders in children.items():
                    deeper = [path for path in folders if path in changed and new._may_lie_above_cells(path)]
                    if len(deeper) > _WIDE and parent:
                        new.files |= _all_raw_files(repo, commit, parent)
                    else:
                        level += deeper
        return new

    def _copy(self, old: "HubListing", prefixes: tuple[str, ...]) -> None:
        self.trees |= {path: tree for path, tree in old.trees.items() if path.startswith(prefixes)}
        self.files |= {path: blob for path, blob in old.files.items() if path.startswith(prefixes)}

    def _may_lie_above_cells(self, path: str) -> bool:
        return f"{path}/pred/{RESULTS}" not in self.files and not parts_of(path)["split"]


def _entries(repo: HubRepo, commit: str, path: str, recursive: bool = False) -> list[RepoFile | RepoFolder]:
    ask = partial(repo.api.list_repo_tree, repo.name, path or None, revision=commit, repo_type="dataset")
    return repo.with_retries(lambda: list(ask(recursive=recursive)))


def _subfolders(repo: HubRepo, commit: str, path: str) -> dict[str, str]:
    return {
        entry.path: entry.tree_id
        for entry in _entries(repo, commit, path)
        if isinstance(entry, RepoFolder) and entry.path != CATALOG_FOLDER and _is_searched(entry.path)
    }


def _all_raw_files(repo: HubRepo, commit: str, path: str) -> dict[str, Blob]:
    return {
        entry.path: Blob.of(entry)
        for entry in _entries(repo, commit, path, recursive=True)
        if isinstance(entry, RepoFile) and entry.path.endswith(_RAW_PATHS) and _is_searched(entry.path)
    }


def _is_searched(path: str) -> bool:
    return all(name and may_hold_cells(name) for name in path.split("/"))
