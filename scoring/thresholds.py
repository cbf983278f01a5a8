"""The thresholds in effect for one cell, and their hash."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from physgrade.scoring.axes import Axis

Sections = dict[str, dict[str, Any]]


def hash_of_values(values: object) -> str:
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]


@dataclass(frozen=True)
class Thresholds:
    """The values in effect for one cell. thresholds.toml says what each means."""

    sections: Sections

    def edges(self, axis: Axis) -> list[float]:
        edges: list[float] = self.sections[axis.name]["edges"]
        return edges

    @property
    def events(self) -> dict[str, Any]:
        return self.sections["events"]

    @property
    def ground_truth(self) -> dict[str, Any]:
        return self.sections["ground_truth"]

    @cached_property
    def hash(self) -> str:
        return hash_of_values(self.sections)

    def to_toml(self) -> str:
        return "\n".join(
            f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in section.items())
            for name, section in self.sections.items()
        )
