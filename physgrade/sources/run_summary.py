"""A run's summary.json: how many clips the scorer was given, and which reader measured them."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from pydantic_core import from_json

from physgrade.errors import InputError
from physgrade.public_text import path_without_address, public_name
from physgrade.scoring.formats.jsonl import IS_LFS_POINTER, LFS_POINTER
from physgrade.scoring.names import tidy

_SHOWN_DIGITS = 8
_WEIGHTS_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".safetensors")


@dataclass(frozen=True)
class Reader:
    """The model that read poses from the videos. Each version of the scorer says different things about it."""

    reader_id: str | None = None
    checksum: str | None = None  # of its weights
    weights: str | None = None  # their path on the scorer's machine

    @property
    def name(self) -> str | None:
        return self.reader_id or (PurePosixPath(path_without_address(self.weights)).stem if self.weights else None)

    @property
    def label(self) -> str | None:
        """What the outputs call it. Two trainings can share a name, so the checksum is part of it."""
        name = public_name(self.name) if self.name else ""
        return (f"{name}@{public_name(self.checksum[:_SHOWN_DIGITS])}" if self.checksum else name) or None

    def differs_from(self, other: Self) -> bool:
        """By the surest thing that both state. A reader of which nothing is known differs from none."""
        if self.checksum and other.checksum:
            return self.checksum != other.checksum
        if self.weights and other.weights:
            return self.weights != other.weights
        return bool(self.name and other.name and self.name != other.name)

    def __str__(self) -> str:
        return f"{self.label} ({self.weights})" if self.weights else str(self.label)


@dataclass(frozen=True)
class RunSummary:
    n_clips: int | None = None
    reader: Reader = Reader()

    @classmethod
    def parse(cls, data: bytes, name: str) -> Self:
        if data.startswith(LFS_POINTER):
            raise InputError(f"{name} {IS_LFS_POINTER}")
        try:
            content = from_json(data.decode("utf-8-sig"), allow_inf_nan=True)
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
        except ValueError as error:
            raise InputError(f"{name} is not valid JSON ({error}). Write or upload the file again.") from None
        if not isinstance(content, dict):
            return cls()
        texts = {key: value.strip() for key, value in content.items() if isinstance(value, str) and value.strip()}
        checksum = texts.get("checkpoint_sha256", "").lower()
        weights = tidy(texts.get("checkpoint") or texts.get("model", ""))
        reader = Reader(
            texts.get("reader_id"),
            checksum or None,
            # In other tools' summaries `model` is the generator's name, and no file.
            weights if weights.startswith("/") or weights.endswith(_WEIGHTS_SUFFIXES) else None,
        )
        n_clips = content.get("n_clips")
        return cls(int(n_clips) if isinstance(n_clips, int | float) and 0 <= n_clips < 2**53 else None, reader)
