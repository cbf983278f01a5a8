"""Everything that one run is asked to do. It is the flows' parameter, so it never holds a secret."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator

_AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Request(BaseModel):
    """The fields are the flags of `physgrade score`, and then what only the service sets."""

    model_config = ConfigDict(extra="forbid")

    source: str | None = None
    out: _AbsolutePath
    cells: list[str] = []
    thresholds: _AbsolutePath | None = None
    revision: str | None = None
    gt: _AbsolutePath | None = None
    force: bool = False
    clips_per_task: PositiveInt | None = None
    workers: PositiveInt | None = None
    dask: str | None = None
    push: bool = False
    to: str | None = None
    branch: str | None = None
    pr: bool = False
    public: bool = False

    trigger: str = "manual"
    only_failed: bool = False
    keep_last_valid_thresholds: bool = False
    deadline_s: PositiveFloat | None = None

    @model_validator(mode="after")
    def _push_flags_need_push(self) -> Self:
        if not self.push and (flags := [name for name in ("to", "branch", "pr", "public") if getattr(self, name)]):
            raise ValueError(f"--{flags[0]} has no effect without --push. Add --push, or leave it out.")
        return self
