"""What an output folder remembers, so that a quick rerun cannot overwrite tuned scores with defaults."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from physgrade.errors import SetupError
from physgrade.scoring.names import RESULTS
from physgrade.scoring.thresholds import Thresholds
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.files import sha256, write_atomically
from physgrade.store.history import runs
from physgrade.store.output import CATALOG_FOLDER, OutputFolder, read_model, thresholds_path
from physgrade.toml_files import parse_toml, read_settings
from physgrade.versions import FORMAT_VERSION

HUB_PREFIX, BUCKET_PREFIX = "hf://datasets/", "hf://buckets/"
DEFAULT_SOURCE = f"{HUB_PREFIX}doanh25032004/video_gen_physics"
_REPO = re.compile(r"(?:hf://datasets/|https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)/?")
_BUCKET = re.compile(r"(?:hf://|https://huggingface\.co/)buckets/(\w[\w.-]*/\w[\w.-]*(?:/(?!\.\.?(?:/|$))[^/]+)*)/*")


def name_on_hub(place: str) -> str | None:
    """For a place as `locate` gives it: a dataset's owner/name, a bucket's whole address, or None for a folder."""
    return place.removeprefix(HUB_PREFIX) if place.startswith((HUB_PREFIX, BUCKET_PREFIX)) else None


def repo_named(text: str) -> str | None:
    found = _REPO.fullmatch(text)
    return found[1] if found else None


def locate(text: str) -> str:
    """An absolute folder, `hf://datasets/owner/name` or `hf://buckets/owner/name[/prefix]`.

    A folder that exists wins over a repo of the same name.
    """
    path = Path(text).expanduser()
    if path.is_dir():
        return os.path.abspath(path)  # noqa: PTH100 - a link into a tree has to keep its place there
    if path.name == RESULTS and path.is_file():
        return locate(str(path.parent))
    if repo := repo_named(text):
        return HUB_PREFIX + repo
    if bucket := _BUCKET.fullmatch(text):
        return BUCKET_PREFIX + bucket[1]
    raise SetupError(
        f"{text} is not a folder, nor a Hub dataset written as owner/name, nor a bucket written as "
        f"{BUCKET_PREFIX}owner/name. Check the path."
    )


class Settings(BaseModel):
    format_version: int = FORMAT_VERSION
    source: str
    revision: str | None = None
    gt: Path | None = None
    thresholds: Path | None = None

    @property
    def repo(self) -> str | None:
        return self.source.removeprefix(HUB_PREFIX) if self.source.startswith(HUB_PREFIX) else None

    @property
    def bucket(self) -> str | None:
        """As owner/name[/prefix]."""
        return self.source.removeprefix(BUCKET_PREFIX) if self.source.startswith(BUCKET_PREFIX) else None

    @property
    def is_on_hub(self) -> bool:
        return bool(name_on_hub(self.source))

    @classmethod
    def remembered(cls, out: OutputFolder) -> Self | None:
        return read_model(cls, out.store / "settings.json")

    @classmethod
    def resolve(
        cls,
        out: OutputFolder,
        source: str | None,
        revision: str | None,
        gt: Path | None,
        thresholds: Path | None,
        no_gt: bool = False,
    ) -> Self:
        """What was given, and for the rest what the folder remembers."""
        old = cls.remembered(out) or cls._recovered(out, source, thresholds)
        if source and locate(source) != old.source and not has_read_a_source(out):
            old = cls(source=locate(source))  # What a mistyped first run left binds nobody.
        if source is None:
            source, revision = old.source, revision or old.revision
        gt = None if no_gt else gt or old.gt
        new = cls(source=locate(source), revision=revision, gt=gt, thresholds=thresholds or old.thresholds)
        if Path(new.source).resolve() != Path(old.source).resolve():
            raise SetupError(
                f"{out.root} holds the scores of {old.source}, not of {new.source}. Choose another --out.\n"
                f"If the source has only moved, correct it in {out.store / 'settings.json'}."
            )
        if new.is_on_hub and new.gt:
            raise SetupError("--gt is for a folder source. On the Hub, each cell's ground truth is in its gt/ folder.")
        if not new.repo and new.revision:
            kind = "bucket" if new.bucket else "folder"
            raise SetupError(f"--revision is for a Hub dataset, and {new.source} is a {kind}. Leave it out.")
        if not new.is_on_hub and Path(new.source).resolve() == out.root:
            raise SetupError(f"--out is the source, {out.root}, which is never written to. Choose another --out.")
        return new

    @classmethod
    def _recovered(cls, out: OutputFolder, source: str | None, thresholds: Path | None) -> Self:
        """For a new folder, or one whose settings were lost. Scores that stand there may be tuned ones."""
        if (record := next(runs(out), None)) and record.n_listed:
            return cls(source=record.source, gt=record.gt, thresholds=record.thresholds_file)
        sets_used = {path.stem for path in (out.root / CATALOG_FOLDER).glob("thresholds/*.toml")}
        if (sets_used and not source) or (sets_used - {load_thresholds(None).hash} and not thresholds):
            raise SetupError(
                f"{out.root} holds scores, but no record of their source and thresholds. "
                f"Give SOURCE and --thresholds; {CATALOG_FOLDER}/thresholds/ has the values that were used."
            )
        return cls(source=locate(source or DEFAULT_SOURCE))

    def remember(self, out: OutputFolder) -> None:
        write_atomically(out.store / "settings.json", self.model_dump_json(indent=1).encode())


def has_read_a_source(out: OutputFolder) -> bool:
    return (out.root / CATALOG_FOLDER).exists() or any(record.n_listed for record in runs(out))


def load_thresholds(path: Path | None) -> ThresholdsFile:
    """The defaults if there is no file. A file that sets nothing is invalid, since a failed save leaves one."""
    if path is None:
        return ThresholdsFile.parse("")
    text = read_settings(path)
    if not _sets_a_value(parse_toml(text, str(path))):
        raise SetupError(
            f"{path} sets no threshold. If a save has failed, restore the file.\n"
            f"To go back to the defaults, run: physgrade thresholds > {shlex.quote(str(path))}"
        )
    return ThresholdsFile.parse(text, str(path))


def _sets_a_value(table: dict[str, Any]) -> bool:
    return any(not isinstance(value, dict) or _sets_a_value(value) for value in table.values())


def remember_valid_thresholds(out: OutputFolder, path: Path | None, thresholds: ThresholdsFile) -> None:
    write_atomically(last_valid_copy(out, path), thresholds.text.encode())


def last_valid_copy(out: OutputFolder, path: Path | None) -> Path:
    return out.store / "last-valid-thresholds" / f"{sha256(os.fsencode(path or ''))[:12]}.toml"


def last_valid_thresholds(out: OutputFolder, path: Path | None) -> ThresholdsFile | None:
    """The copy may be empty: that of the defaults is, and so is that of a file that release 0.1.0 took for them."""
    try:
        return ThresholdsFile.parse(read_settings(last_valid_copy(out, path)))
    except SetupError:
        return None


def stored_thresholds(out: OutputFolder, wanted: str) -> Thresholds | None:
    """None if the file of that hash is gone, or no longer holds those values."""
    for path in (out.root / thresholds_path(wanted), None):
        with suppress(SetupError):
            if (thresholds := load_thresholds(path).base).hash == wanted:
                return thresholds
    return None
