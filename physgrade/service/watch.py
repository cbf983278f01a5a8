"""Noticing that the values in a thresholds file have changed."""

from collections.abc import Callable
from pathlib import Path

from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.records import RunRecord
from physgrade.store.settings import load_thresholds


class ThresholdsWatch:
    """Reads the path afresh at each look, which works for saves by rename, links and network folders alike."""

    def __init__(
        self, path: Path, in_use: str, on_change: Callable[[ThresholdsFile], None], on_invalid: Callable[[str], None]
    ) -> None:
        self._path, self._on_change, self._on_invalid = path, on_change, on_invalid
        self._in_use = in_use  # the hash of the values that were last scored or announced
        self._seen: ThresholdsFile | str | None = None
        self._complaint: str | None = None

    def look(self) -> None:
        """Acts once two looks agree, since an editor may empty or remove the file on its way to saving it."""
        before = self._seen
        try:
            self._seen = seen = load_thresholds(self._path)
        except SetupError as error:
            self._seen = complaint = str(error)
            if complaint == before and complaint != self._complaint:
                self._complaint = complaint
                self._on_invalid(complaint)
            return
        if seen == before:
            self._complaint = None
            if seen.hash != self._in_use:
                self._on_change(seen)  # if this raises, the next look tries again
                self._in_use = seen.hash

    def note_run(self, record: RunRecord) -> None:
        """A run may have read values that came and went between two looks."""
        if record.thresholds_file == self._path and record.outcome != "interrupted" and not record.error:
            self._in_use = record.thresholds_hash
