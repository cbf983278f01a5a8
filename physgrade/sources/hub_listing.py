"""Finding the raw files of a dataset or a bucket, in few requests and with many of them under way at once."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from physgrade.hub.blob import Blob
from physgrade.hub.patience import overlapped
from physgrade.hub.place import HubPlace
from physgrade.scoring.names import may_hold_cells
from physgrade.sources.inputs import is_run_file

# A recursive listing gives 1,000 entries a request, but only one page after another. So folders are opened one by one
# until there are this many to list side by side.
_ENOUGH_TO_OVERLAP = 8
# Past this many changed subfolders, one recursive listing of their parent takes fewer requests than one for each.
_WIDE = 50


@dataclass(frozen=True)
class HubListing:
    commit: str = ""
    folders: dict[str, str] = field(default_factory=dict)  # git's id for each searched folder; "" in a bucket
    files: dict[str, Blob] = field(default_factory=dict)

    def at(self, place: HubPlace, commit: str) -> "HubListing":
        """The listing at another commit. Folders with an unchanged id are copied from this one."""
        new, level, to_list_whole = HubListing(commit=commit), [""], []
        while level and len(level) < _ENOUGH_TO_OVERLAP:
            found = _listed(place, commit, level, recursive=False)
            changed = {path for path, tree in found.folders.items() if not tree or self.folders.get(path) != tree}
            new._add(found)
            new._add(self._below(found.folders.keys() - changed))
            wide = {parent for parent, count in Counter(map(_parent, changed)).items() if count > _WIDE}
            level = sorted(path for path in changed if _parent(path) not in wide)
            to_list_whole += sorted(wide)
        new._add(_listed(place, commit, to_list_whole + level, recursive=True))
        return new

    def _add(self, other: "HubListing") -> None:
        self.folders.update(other.folders)
        self.files.update(other.files)

    def _below(self, folders: set[str]) -> "HubListing":
        prefixes = tuple(f"{folder}/" for folder in folders)
        return HubListing(
            folders={path: tree for path, tree in self.folders.items() if path.startswith(prefixes)},
            files={path: blob for path, blob in self.files.items() if path.startswith(prefixes)},
        )


def _listed(place: HubPlace, commit: str, folders: list[str], recursive: bool) -> HubListing:
    listing = HubListing()
    for part in overlapped(partial(_listed_folder, place, commit, recursive), folders):
        listing._add(part)
    return listing


def _listed_folder(place: HubPlace, commit: str, recursive: bool, folder: str) -> HubListing:
    listing = HubListing()
    for entry in place.entries(folder, commit, recursive):
        path = entry["path"]
        if entry["type"] == "file" and is_run_file(path):
            listing.files[path] = Blob.of(entry)
        elif entry["type"] == "directory" and all(map(may_hold_cells, path.split("/"))):
            listing.folders[path] = entry.get("oid", "")
    return listing


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
