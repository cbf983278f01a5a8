"""What each run of the source held when it was last read, so that an unchanged run is not parsed again."""

from collections.abc import Mapping

from physgrade.sources.holdings import Holdings
from physgrade.store.memo import read_memo, write_memo
from physgrade.store.output import OutputFolder
from physgrade.store.table_cache import TableCache


class Ledger:
    def __init__(self, out: OutputFolder) -> None:
        self._out, self._path = out, out.store / "holdings"
        self.runs = read_memo(self._path, dict[str, Holdings]) or {}
        self._has_checked_tables = False

    @property
    def table_keys(self) -> set[str]:
        return {part.key for run in self.runs.values() for part in run.parts if not part.error}

    def lost_tables(self) -> set[str]:
        """The keys of those that are gone or damaged. Only one that was touched after the ledger has to be read."""
        if not self.runs:
            return set()
        cache, keys = TableCache(self._out.tables), self.table_keys
        doubted = keys - cache.untouched_since(self._path.stat().st_mtime_ns)
        self._has_checked_tables = bool(doubted)
        return {key for key in doubted if cache.load(key) is None}

    def save(self, runs: Mapping[str, Holdings]) -> None:
        if runs != self.runs or self._has_checked_tables:
            with self._out.writing():
                write_memo(self._path, runs)
