"""The thresholds in effect for one cell, and their hash."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from physgrade.scoring.axes import Axis

Sections = dict[str, dict[str, Any]]

# The sections that came after format 1, with the values that they began with. A hash leaves out a section that
# still has them, so that thresholds keep their hash from one release to the next. Never edit these; add to them.
_LATER_SECTIONS: Sections = {
    "severity": {"axes": ["jerk", "rigidity", "joint_limit", "teleport"]},
    "segments": {"frames": 16, "percentile": 95, "min_gt_segments": 40, "axes": ["jerk", "rigidity"], "cuts": {}},
    "records": {"fps": 0},
}


def hash_of_values(values: object) -> str:
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]


def toml_value(value: object) -> str:
    """A number, a text, or a list or table of them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in sorted(value.items())) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return orjson.dumps(value).decode() if isinstance(value, str) else str(value).removesuffix(".0")


@dataclass(frozen=True)
class Thresholds:
    """The values in effect for one cell. thresholds.toml says what each means."""

    sections: Sections

    def __hash__(self) -> int:
        return hash(self.hash)

    def edges(self, axis: Axis) -> list[float]:
        edges: list[float] = self.sections[axis.name]["edges"]
        return edges

    @property
    def severity_axes(self) -> list[str]:
        """The names of the axes that count towards a clip's severity."""
        names: list[str] = self.sections["severity"]["axes"]
        return names

    @property
    def segments(self) -> dict[str, Any]:
        return self.sections["segments"]

    @property
    def events(self) -> dict[str, Any]:
        return self.sections["events"]

    @property
    def ground_truth(self) -> dict[str, Any]:
        return self.sections["ground_truth"]

    @property
    def hashed_sections(self) -> Sections:
        return {name: section for name, section in self.sections.items() if section != _LATER_SECTIONS.get(name)}

    @cached_property
    def hash(self) -> str:
        return hash_of_values(self.hashed_sections)

    def to_toml(self) -> str:
        return "\n".join(
            f"[{name}]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in section.items())
            for name, section in self.sections.items()
        )
