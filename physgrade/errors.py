"""Expected errors. Each says what is wrong, where, and what to do."""

import re
from importlib.util import find_spec

from physgrade.versions import FORMAT_VERSION


class PhysgradeError(Exception):
    """Shown as a message, never as a traceback."""


class InputError(PhysgradeError):
    """Bad data. It fails one cell, and trying again would not help."""


class TransientError(PhysgradeError):
    """An outage. The same work may well succeed a little later."""


class SetupError(PhysgradeError):
    """A bad flag, thresholds file or source, so that nothing can start."""


class NewerFormatError(SetupError):
    """Stored by a later release. Unlike damage, this is never repaired by writing over it."""


class DeadlineError(TimeoutError):
    def __init__(self, *_: object) -> None:
        super().__init__("The run passed its deadline, and was stopped. If it needs longer, raise --deadline-hours.")


def require_extra(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise SetupError(
            f"This needs the '{extra}' extra, which is not installed.\n"
            f"In a clone of physgrade, run: uv tool install --force '.[{extra}]'  (or: pip install '.[{extra}]')"
        )


def require_known_format(version: object, what: str) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{what} has format version {version}, and this physgrade reads up to {FORMAT_VERSION}. Upgrade physgrade."
        )


_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def one_line(text: str) -> str:
    """Text from the data or from a server must not forge a line of our own, or steer the terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in _COLOUR_CODE.sub("", text)).split())


def cause_of(error: BaseException) -> str:
    """The whole text, for this machine. What is published of it goes through `public_reason`."""
    return one_line(str(error) if isinstance(error, PhysgradeError) else f"{type(error).__name__}: {error}")
