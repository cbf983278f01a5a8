"""One page of a long table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    n_pages: int
    first: int  # counted from 1, as `last`
    last: int
    total: int


def page_of(rows: Sequence[T], number: int, size: int) -> Page[T]:
    """An old link to a page that is gone shows the nearest one."""
    n_pages = max(1, -(-len(rows) // size))
    number = min(max(number, 1), n_pages)
    start = (number - 1) * size
    shown = rows[start : start + size]
    return Page(shown, number, n_pages, start + 1, start + len(shown), len(rows))
