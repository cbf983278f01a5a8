"""Running the two flows from Python."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from physgrade.api.arguments import AnyPath, as_globs
from physgrade.progress import News, Notice, Stage
from physgrade.service.supervisor import flow_process
from physgrade.store.records import RunRecord
from physgrade.tasks.request import MeasureRequest, Request, validated

if TYPE_CHECKING:
    from physgrade.kinematics.measured_cell import Outcome

_LOGGER = logging.getLogger("physgrade")


@dataclass(frozen=True)
class RunResult:
    """What one call of `score` did."""

    id: int
    """The run's number in its output folder, as `diff` takes it."""
    scored: list[str]
    """The cells that it scored."""
    reused: list[str]
    """The cells whose scores were up to date."""
    missing: list[str]
    """The cells that are no longer in the source."""
    failed: dict[str, str]
    """The cause for each cell that could not be scored. Such a cell keeps its last good scores."""
    revision: str | None
    """The commit that holds the results on the Hub; None if there was no push, or if it failed."""
    push_error: str | None
    """Why the push failed."""
    regressions: dict[str, str]
    """How each cell got worse with its latest raw files, in this run or an earlier one. That is no failure."""
    warnings: list[str]

    @property
    def ok(self) -> bool:
        """Whether no cell and no push failed, which is when the command exits with 0."""
        return not self.failed and not self.push_error


def score(
    source: AnyPath | None = None,
    *,
    out: AnyPath = "scores",
    cells: str | Sequence[str] = (),
    thresholds: AnyPath | None = None,
    revision: str | None = None,
    gt: AnyPath | None = None,
    no_gt: bool = False,
    force: bool = False,
    replace: bool = False,
    clips_per_task: int | None = None,
    workers: int | None = None,
    dask: str | None = None,
    push: bool = False,
    to: str | None = None,
    branch: str | None = None,
    pr: bool = False,
    public: bool = False,
    verbose: bool = False,
) -> RunResult:
    """Scores the cells that changed, and pushes the results if asked to, as `physgrade score` does.

    The Prefect flow runs in a child process. Its progress and warnings go to the `physgrade` logger.

    Args:
        source: A folder, or a Hub dataset or bucket. Left out, it is the one that `out` remembers.
        out: The output folder.
        cells: Only the cells that match one of these globs.
        thresholds: A thresholds file. Left out, it is the one that `out` remembers, or else the defaults.
        revision: The branch, tag or commit of a Hub source.
        gt: The folder with the ground truth's raw files, for a source of one cell.
        no_gt: Forget the `gt` that `out` remembers.
        force: Score cells that have not changed, too.
        replace: Replace scores that a run would otherwise refuse to replace.
        clips_per_task: How many clips one Prefect task scores.
        workers: How many processes score.
        dask: The address of a Dask scheduler to score on.
        push: Publish the results as one commit.
        to: The dataset to push to, if not the source.
        branch: The branch to push to.
        pr: Push as a pull request.
        public: Make a new dataset public, or let a private source's scores go to a public one.
        verbose: Show Prefect's own logs.

    Raises:
        PhysgradeError: Nothing could start. A failed cell or push raises nothing, and is in the result.

    Example:
        >>> run = physgrade.score("tree", out="scores", thresholds="thresholds.toml")
        >>> run.failed
        {}
    """
    request = validated(
        Request,
        source=None if source is None else os.fspath(source),
        out=out,
        cells=as_globs(cells),
        thresholds=thresholds,
        revision=revision,
        gt=gt,
        no_gt=no_gt,
        force=force,
        replace=replace,
        clips_per_task=clips_per_task,
        workers=workers,
        dask=dask,
        push=push,
        to=to,
        branch=branch,
        pr=pr,
        public=public,
    )
    with flow_process("score", _log, verbose) as run:
        record: RunRecord = run(request)
    for warning in record.warnings:
        _LOGGER.warning("%s", warning)

    def in_state(state: str) -> list[str]:
        return [cell.cell for cell in record.cells if cell.selected and cell.state == state]

    return RunResult(
        id=record.id,
        scored=in_state("scored"),
        reused=in_state("reused"),
        missing=in_state("missing"),
        failed={cell.cell: str(cell.error) for cell in record.failures},
        revision=record.push.revision if record.push and not record.push_error else None,
        push_error=record.push_error,
        regressions={found.cell: found.text for found in record.regressions},
        warnings=record.warnings,
    )


def demo(folder: AnyPath = "physgrade-demo", *, verbose: bool = False) -> RunResult:
    """Makes a small synthetic sample and scores it, as `physgrade demo` does. It needs no network.

    Args:
        folder: The sample goes into its `synthetic`, and the scores into its `scores`.
        verbose: Show Prefect's own logs.

    Example:
        >>> physgrade.demo()
        >>> physgrade.load("physgrade-demo/scores").clips
    """
    from physgrade.sample.tree import write_sample

    folder = Path(folder).expanduser().absolute()
    write_sample(folder / "synthetic")
    return score(folder / "synthetic", out=folder / "scores", force=True, verbose=verbose)


def measure(
    poses: AnyPath,
    *,
    robot: AnyPath,
    out: AnyPath = "raw",
    gt: AnyPath | None = None,
    force: bool = False,
    workers: int | None = None,
    verbose: bool = False,
) -> list["Outcome"]:
    """Turns a folder of poses into cells that `score` can read, as `physgrade measure` does.

    Args:
        poses: The folder of pose files, or a LeRobot dataset.
        robot: A robot file (TOML), or a bare URDF.
        out: Where the cells go.
        gt: The real footage's poses, if they are kept apart.
        force: Measure cells that have not changed, too.
        workers: How many processes measure.
        verbose: Show Prefect's own logs.

    Returns:
        An outcome for each cell, with its `cell`, its `state` (measured, reused or failed), any `error`, and its
        `notes`: likely causes of bad scores that are not the model's. Those also go to the `physgrade` logger.

    Example:
        >>> outcomes = physgrade.measure("poses", robot="panda.toml", out="raw")
        >>> physgrade.score("raw")
    """
    request = validated(MeasureRequest, poses=poses, robot=robot, out=out, gt=gt, force=force, workers=workers)
    with flow_process("measure", _log, verbose) as run:
        outcomes: list[Outcome] = run(request)
    for outcome in outcomes:
        for note in outcome.notes:
            _LOGGER.warning("%s: %s", outcome.cell, note)
    return outcomes


def _log(news: News) -> None:
    if isinstance(news, Notice):
        _LOGGER.warning("%s", news.text)
    elif isinstance(news, Stage):
        _LOGGER.info("%s.", news.doing.capitalize())
