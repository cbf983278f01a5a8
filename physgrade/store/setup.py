"""What a run works with: the settings that were given or remembered, and the values of its thresholds."""

from typing import Self

from physgrade.errors import SetupError
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.output import OutputFolder
from physgrade.store.settings import (
    Settings,
    last_valid_copy,
    last_valid_thresholds,
    load_thresholds,
    remember_valid_thresholds,
)
from physgrade.values import Value


class Setup(Value, frozen=True):
    settings: Settings
    thresholds: ThresholdsFile
    warnings: list[str]

    @classmethod
    def read(cls, out: OutputFolder, settings: Settings, keep_last_valid: bool) -> Self:
        """With `keep_last_valid`, an invalid thresholds file gives its last valid values and a warning."""
        try:
            return cls(settings, load_thresholds(settings.thresholds), [])
        except SetupError as error:
            last = last_valid_thresholds(out, settings.thresholds)
            if last and keep_last_valid:
                return cls(settings, last, [f"The last valid thresholds were used. {error}"])
            if not (last and last.text):
                raise
            copy = last_valid_copy(out, settings.thresholds)
            raise SetupError(f"{error}\nA copy of the file from when it was last valid is in {copy}") from None

    def remember(self, out: OutputFolder) -> None:
        with out.writing():
            self.settings.remember(out)
            remember_valid_thresholds(out, self.settings.thresholds, self.thresholds)
