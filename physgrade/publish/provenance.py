"""provenance.json: what a target's scores were made with, so that any folder can tell whether its own are newer."""

import orjson
from pydantic import BaseModel, ConfigDict

from physgrade.store.output import CATALOG_FOLDER
from physgrade.versions import FORMAT_VERSION

PROVENANCE = f"{CATALOG_FOLDER}/provenance.json"


class Origin(BaseModel):
    """Where one cell's published scores came from."""

    model_config = ConfigDict(frozen=True)

    source: str  # a hash that stands for the source, whose name may be private
    is_dataset: bool = False  # The source is a dataset's main branch, for which no copy of it may speak.
    runs: list[str] = []  # the keys of the folders of raw files that it was made from
    size: int | None = None  # of scored.jsonl; it shows without a download that nobody has written over the file
    # That source has since changed or lost those raw files. This outlives a forgotten cell, so that an old copy of
    # the source cannot bring the cell back.
    superseded: bool = False


class Provenance(BaseModel):
    """A target of format 1 has none."""

    format_version: int = FORMAT_VERSION
    thresholds: str | None = None  # the values of the thresholds file, with its overrides
    cells: dict[str, Origin] = {}

    def to_bytes(self) -> bytes:
        content = self.model_dump() | {"format_version": FORMAT_VERSION}
        return orjson.dumps(content, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE)
