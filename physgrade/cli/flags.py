"""Options that several commands share."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

if TYPE_CHECKING:
    from physgrade.tasks.request import Request

DEFAULT_OUT = Path("scores")

Out = Annotated[Path, Parameter(help="The output folder.")]
Json = Annotated[bool, Parameter(help="Print JSON, for programs.")]
Verbose = Annotated[bool, Parameter(help="Show Prefect's own logs.")]
Port = Annotated[int, Parameter(help="The monitor's port on 127.0.0.1; 0 takes a free one.")]
Videos = Annotated[str | None, Parameter(help="The folder, dataset or bucket with the videos. Left out, the source.")]
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
Source = Annotated[
    str | None,
    Parameter(
        help="A folder, a Hub dataset as owner/name, or a bucket as hf://buckets/owner/name[/prefix]. "
        "Left out, it is the one that --out remembers, or else doanh25032004/video_gen_physics."
    ),
]
_PUSH = Parameter(group="Pushing to the Hub")


@Parameter(name="*")
@dataclass(kw_only=True)
class ScoreFlags:
    out: Out = DEFAULT_OUT
    cells: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    """Only the cells that match this glob, or lie below this folder. Can be repeated."""
    thresholds: Path | None = None
    """A thresholds file. Left out, it is the one that --out remembers, or else the defaults."""
    revision: str | None = None
    """The branch, tag or commit of a Hub source."""
    gt: Path | None = None
    """The folder with the ground truth's raw files, for a source of one cell."""
    no_gt: bool = False
    """Forget the --gt that the output folder remembers."""
    force: bool = False
    """Score cells that have not changed, too."""
    replace: bool = False
    """Replace scores that a run would otherwise refuse to replace. Its refusal says what would be lost."""
    clips_per_task: Count = None
    """How many clips one Prefect task scores. By default one; in a run of over 500 clips, a whole cell."""
    workers: Count = None
    """How many processes score. By default one a core, and at most 8."""
    dask: str | None = None
    """Score on the Dask cluster whose scheduler has this address."""
    push: Annotated[bool, _PUSH] = False
    """Publish the results as one commit."""
    to: Annotated[str | None, _PUSH] = None
    """The dataset to push to, if not the source. It is created if need be."""
    branch: Annotated[str | None, _PUSH] = None
    """The branch to push to."""
    pr: Annotated[bool, _PUSH] = False
    """Push as a pull request."""
    public: Annotated[bool, _PUSH] = False
    """Make a new dataset public, or let a private source's scores go to a public one."""

    def request(self, source: str | None) -> "Request":
        from physgrade.tasks.request import Request, validated

        return validated(Request, source=source, **asdict(self))
