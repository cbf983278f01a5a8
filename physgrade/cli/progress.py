"""The progress bar."""

import sys
from typing import TYPE_CHECKING, Self

from physgrade.cli.terminal import note
from physgrade.tasks.fan_out import Observer
from physgrade.wording import counted

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar(Observer):
    """On a terminal, a bar that vanishes when it is done. In a log, one line."""

    def __init__(self, doing: str = "Scoring") -> None:
        self._doing = doing
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                "{task.description}",
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                "{task.fields[also]}",
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=5,
            )
            self._task = self._bar.add_task("Looking for changes", total=None, also="")
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def waiting(self) -> None:
        note("Another run is using the output folder. Waiting for it to end.")

    def planned(self, n_cells: int) -> None:
        if self._bar:
            self._bar.update(self._task, description=f"{self._doing} cells", total=n_cells)
        else:
            note(f"{self._doing} {counted(n_cells, 'cell')}.")

    def done(self, cell: str) -> None:
        if self._bar:
            self._bar.advance(self._task)

    def busy(self, doing: str) -> None:
        if self._bar:
            self._bar.update(self._task, also=doing and f"{doing}…")
