"""Settings files: from a path to a validated model, with errors that name the key."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from physgrade.errors import SetupError
from physgrade.limits import MAX_SETTINGS_BYTES


def read_settings(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise SetupError(f"{path} is over the limit of {MAX_SETTINGS_BYTES >> 20} MiB. Is it the right file?")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{name} is not valid TOML: {error}. Correct that line.") from None


def explain(error: ValidationError, within: Sequence[str] = ()) -> str:
    """The first problem, as `key: what is wrong`."""
    problem = error.errors()[0]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in (*within, *problem["loc"]))
    key = key.removeprefix(".")
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}"
    if problem["type"] == "missing":
        return f"{key} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message[0].lower()}{message[1:]} (got {problem['input']!r:.80})"
