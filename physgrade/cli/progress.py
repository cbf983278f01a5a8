"""The progress bar."""

import sys
from typing import TYPE_CHECKING, Self

from physgrade.cli.terminal import note
from physgrade.progress import News, Notice, Stage, Step

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    """On a terminal, a bar that vanishes when it is done. In a log, a line for each stage that has work to do."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                "{task.description}",
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=5,
            )
            self._task = self._bar.add_task("Starting Prefect", total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, news: News) -> None:
        match news:
            case Notice(text):
                note(text)
            case Stage(doing, n_steps) if self._bar:
                self._bar.remove_task(self._task)
                self._task = self._bar.add_task(doing.capitalize(), total=n_steps or None)
            case Stage(doing, n_steps) if n_steps:
                note(f"{doing.capitalize()}.")
            case Step() if self._bar:
                self._bar.advance(self._task)
