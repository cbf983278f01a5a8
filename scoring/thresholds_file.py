"""The thresholds file: validated, and resolved for each cell."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from physgrade.errors import SetupError
from physgrade.scoring.axes import AXES, AXIS_NAMES, SEGMENT_AXIS_NAMES
from physgrade.scoring.names import matches
from physgrade.scoring.thresholds import Sections, Thresholds, hash_of_values
from physgrade.toml_files import explain, parse_toml

DEFAULTS_TEXT = Path(__file__).with_name("thresholds.toml").read_text("utf-8")


def _rising(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("the edges are out of order; each must be above the one before")
    return edges


def _some_of(names: tuple[str, ...]) -> object:
    """The type of a list of axes. Their order and repeats mean nothing, so they must not reach the hash."""
    in_order = AfterValidator(lambda given: [name for name in names if name in given])
    return Annotated[list[Literal[names]], Field(min_length=1), in_order]  # type: ignore[valid-type]


_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), AfterValidator(abs)]  # abs: -0.0 hashes as 0.0
_Share = Annotated[_Amount, Field(le=1)]
_Level = Annotated[int, Field(ge=2, le=5)]
_Percentile = Annotated[_Amount, Field(ge=50, le=100)]
_Count = Annotated[int, Field(ge=1, le=10**9)]
_Four = Field(min_length=4, max_length=4)


class _Ladder(TypedDict):
    edges: Annotated[list[_Amount], _Four, AfterValidator(_rising)]


class _ShareLadder(TypedDict):
    edges: Annotated[list[_Share], _Four, AfterValidator(_rising)]


class _Severity(TypedDict):
    axes: _some_of(AXIS_NAMES)  # type: ignore[valid-type]


class _Cuts(TypedDict, total=False):
    jerk: _Amount
    rigidity: _Amount


class _Segments(TypedDict):
    frames: Annotated[int, Field(ge=1, le=256)]
    axes: _some_of(SEGMENT_AXIS_NAMES)  # type: ignore[valid-type]
    percentile: _Percentile
    min_gt_segments: _Count
    cuts: _Cuts


class _Records(TypedDict):
    fps: Annotated[_Amount, Field(le=10_000)]


class _Events(TypedDict):
    min_level: _Level
    gt_percentile: _Percentile
    min_gt_clips: _Count


class _GroundTruth(TypedDict):
    fps_tolerance: _Share
    too_smooth_ratio: _Share
    unreliable_level: _Level


_SECTIONS: dict[str, Any] = {
    **{axis.name: _ShareLadder if axis.is_flag else _Ladder for axis in AXES},
    "severity": _Severity,
    "segments": _Segments,
    "events": _Events,
    "ground_truth": _GroundTruth,
    "records": _Records,
    "kiva": TypedDict("kiva", {axis.kiva.cut: _Amount for axis in AXES if axis.kiva.cut}),  # type: ignore[operator]
}
_STRICT = with_config(ConfigDict(strict=True, extra="forbid"))
_SCHEMA: TypeAdapter[Any] = TypeAdapter(_STRICT(TypedDict("Thresholds", _SECTIONS)))  # type: ignore[operator]


@dataclass(frozen=True)
class ThresholdsFile:
    text: str
    base: Thresholds
    overrides: dict[str, Sections]  # by glob of cells, in the file's order

    @classmethod
    def parse(cls, text: str, name: str = "thresholds") -> Self:
        given = parse_toml(text, name)
        by_glob = given.pop("cells", {})
        if not isinstance(by_glob, dict) or not all(isinstance(changes, dict) for changes in by_glob.values()):
            raise SetupError(f'{name}: cells must hold tables, as in [cells."*/bimanual/*".rigidity].')
        base = _validated(_overlaid(parse_toml(DEFAULTS_TEXT, "the defaults"), given), name)
        overrides = {}
        for glob, changes in by_glob.items():
            checked = _validated(_overlaid(base, changes), name, "cells", f'"{glob}"')
            overrides[glob] = _only(checked, changes)
        return cls(text, Thresholds(base), overrides)

    def for_cell(self, cell: str) -> Thresholds:
        thresholds = self.base
        for glob, changes in self.overrides.items():
            if matches(cell, [glob]):
                thresholds = Thresholds(_overlaid(thresholds.sections, changes))
        return thresholds

    def warnings(self, cells: Collection[str]) -> list[str]:
        idle = (glob for glob in self.overrides if not any(matches(cell, [glob]) for cell in cells))
        return [f'The thresholds under [cells."{glob}"] match no cell.' for glob in idle]

    @cached_property
    def hash(self) -> str:
        """Of all the values. Without overrides it is also each cell's hash."""
        if not self.overrides:
            return self.base.hash
        return hash_of_values([self.base.hashed_sections, list(self.overrides.items())])


def _overlaid(base: Any, changes: Any) -> Any:
    """Tables are merged key by key, at any depth."""
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    return base | {key: _overlaid(base.get(key), change) for key, change in changes.items()}


def _only(values: Any, given: Any) -> Any:
    """The values of the keys that were given, at any depth."""
    return {key: _only(values[key], given[key]) for key in given} if isinstance(given, dict) else values


def _validated(sections: Sections, name: str, *within: str) -> Sections:
    try:
        checked: Sections = _SCHEMA.validate_python(sections)
    except ValidationError as error:
        raise SetupError(
            f"{name}: {explain(error, within)}.\nCorrect it; `physgrade thresholds` lists the keys."
        ) from None
    return checked
