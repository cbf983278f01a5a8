"""Everything that one run is asked to do. It is the flows' parameter, so it never holds a secret."""

from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError, model_validator

from physgrade.errors import SetupError, require_extra
from physgrade.store.output import OutputFolder
from physgrade.store.records import PushFlags
from physgrade.store.settings import Settings
from physgrade.store.setup import Setup

Model = TypeVar("Model", bound=BaseModel)

_AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Request(BaseModel):
    """The fields are the flags of `physgrade score`, and then what only the service sets."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str | None = None
    out: _AbsolutePath
    cells: list[str] = []
    thresholds: _AbsolutePath | None = None
    revision: str | None = None
    gt: _AbsolutePath | None = None
    no_gt: bool = False
    force: bool = False
    replace: bool = False
    clips_per_task: PositiveInt | None = None
    workers: PositiveInt | None = None
    dask: str | None = None
    push: bool = False
    to: str | None = None
    branch: str | None = None
    pr: bool = False
    public: bool = False

    trigger: str = "manual"
    only_failed: bool = False  # For a program that calls the flow: attend only to the cells that failed last time.
    keep_last_valid_thresholds: bool = False
    deadline_s: PositiveFloat | None = None

    @model_validator(mode="after")
    def _push_flags_need_push(self) -> Self:
        if not self.push and (flags := [name for name in ("to", "branch", "pr", "public") if getattr(self, name)]):
            raise ValueError(f"--{flags[0]} has no effect without --push. Add --push, or leave it out.")
        return self

    @model_validator(mode="after")
    def _gt_is_given_or_dropped(self) -> Self:
        if self.gt and self.no_gt:
            raise ValueError("--gt and --no-gt contradict each other. Leave one out.")
        return self

    @property
    def destination(self) -> PushFlags | None:
        return PushFlags(to=self.to, branch=self.branch, pr=self.pr, public=self.public) if self.push else None

    def check(self) -> None:
        """Refuses a slip before Prefect starts, so that it leaves nothing behind."""
        self.read_setup()

    def read_setup(self) -> Setup:
        """Fills in what the output folder remembers, and reads the thresholds file."""
        out = OutputFolder(self.out)
        settings = Settings.resolve(out, self.source, self.revision, self.gt, self.thresholds, self.no_gt)
        return Setup.read(out, settings, self.keep_last_valid_thresholds)


class MeasureRequest(BaseModel):
    """The fields are the arguments of `physgrade measure`."""

    model_config = ConfigDict(frozen=True)

    poses: _AbsolutePath
    robot: _AbsolutePath
    out: _AbsolutePath
    gt: _AbsolutePath | None = None
    force: bool = False
    workers: PositiveInt | None = None

    def check(self) -> None:
        require_extra("pinocchio", "measure")


def validated(model: type[Model], **fields: object) -> Model:
    """Makes a request, and words a bad field as a SetupError."""
    try:
        return model(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"][:1])
        raise SetupError(where + problem["msg"].removeprefix("Value error, ")) from None
