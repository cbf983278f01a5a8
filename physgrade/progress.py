"""How a run is getting on. The news travels as log records, so no task needs to know who is listening."""

import logging
from dataclasses import dataclass

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    """Something that the user should read at once. Any warning on the `physgrade` logger becomes one."""

    text: str


@dataclass(frozen=True)
class Stage:
    doing: str  # such as "scoring 3 cells"
    n_steps: int | None = None


@dataclass(frozen=True)
class Step:
    """One of the stage's steps is over, for better or worse."""


@dataclass(frozen=True)
class Ended:
    """The work is done and saved. The flow may still hold the folder's lock, and Prefect's bookkeeping remains."""

    result: object


class ServerSilent:
    """Prefect's server failed to answer just now."""


News = Notice | Stage | Step | Ended


def announce(news: News) -> None:
    _LOGGER.debug("%s", type(news).__name__, extra={"news": news})


def news_in(record: logging.LogRecord) -> News | None:
    if record.levelno >= logging.WARNING:
        return Notice(record.getMessage())
    return getattr(record, "news", None)
