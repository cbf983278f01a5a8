"""A row of scored.jsonl in words, the same in the terminal and in the monitor."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from physgrade.scoring.axes import AXES, JERK, VERDICTS, Axis
from physgrade.scoring.thresholds import Thresholds
from physgrade.wording import caveats, counted

Event = Mapping[str, Any]
_AXIS_NAMED = {axis.name: axis for axis in AXES}


def figure(value: float) -> str:
    """Three significant digits, or the whole part if that has more. A small value never reads as 0."""
    return f"{value:,.0f}" if 999 < abs(value) < 1e9 else f"{value:.3g}"


def amount(axis: Axis, value: float) -> str:
    return f"{figure(100 * value)}% of frames" if axis.is_flag else f"{figure(value)} {axis.unit}"


def level_text(level: int | None) -> str:
    return f"{level} {VERDICTS[level - 1]}" if level else "not measured"


def frames_text(event: Event) -> str:
    first, last = event["frames"]
    return f"{first}" if first == last else f"{first}-{last}"


def peak_text(event: Event) -> str:
    return amount(_AXIS_NAMED[event["metric"]], event["peak_val"])


def summary_caveats(summary: Mapping[str, Any]) -> list[str]:
    """As `caveats`, from score_summary.json."""
    lost = [{"axis": axis, "reason": reason} for axis, reason in summary["lost_axes"].items()]
    return caveats({**summary, "lost_axes": lost})


@dataclass(frozen=True)
class Reading:
    row: Mapping[str, Any]
    summary: Mapping[str, Any]  # of its cell
    thresholds: Thresholds | None  # those that it was scored with; None if they are no longer stored

    @property
    def band(self) -> float | None:
        band: float | None = self.summary["band_jerk_mps3_from_gt"]
        return band

    def level(self, axis: Axis) -> int | None:
        level: int | None = self.row["severity_by_metric"][axis.name]
        return level

    def value_text(self, axis: Axis) -> str:
        """What was measured, or why nothing was."""
        value = self.row["values"][axis.value_key]
        if not self.level(axis):
            return str(self.row["unmeasured"][axis.name])
        if axis.is_relative:
            return f"{amount(axis, value)}, {figure(value / self.band)} times the ground truth's median"
        return amount(axis, value)

    @cached_property
    def events(self) -> list[Event]:
        """Those beyond the ground truth first, since real footage has the others too. Then worst first."""
        return sorted(self.row["violations"], key=lambda event: not event["beyond_gt"])

    @property
    def sentence(self) -> str:
        return f"{self._verdict()} {self._events()}"

    @property
    def warnings(self) -> list[str]:
        """Why the score may look better or worse than the clip is."""
        found = summary_caveats(self.summary)
        found += [
            f"{axis} is not measured in this clip: {reason}"
            for axis, reason in self.row["unmeasured"].items()
            if self.summary["lost_axes"].get(axis) != reason
        ]
        if self.thresholds and self.band and self.level(JERK):
            limit = self.thresholds.ground_truth["too_smooth_ratio"]
            if self.row["values"][JERK.value_key] / self.band < limit:
                found.append(f"the clip is too smooth, under {limit:g} times real footage's {JERK.name}: is it frozen?")
        return found

    def _verdict(self) -> str:
        verdict = f"The verdict is {self.row['verdict']} (level {self.row['physics_severity']} of {len(VERDICTS)})"
        if self.row["unmeasured"]:
            verdict += f" on the {len(AXES) - len(self.row['unmeasured'])} of {len(AXES)} axes that were measured"
        if not (axis := _AXIS_NAMED.get(self.row["headline"])):
            return f"{verdict}."
        problem = f"{axis.name}, {'in' if axis.is_flag else 'at'} {self.value_text(axis)}"
        # A 0/1 trace would have given an event, and the events of other axes must not pass for this one's.
        if axis.is_flag and self.events and all(event["metric"] != axis.name for event in self.events):
            problem += ", though no trace says which"
        return f"{verdict}. The main problem is {problem}."

    def _events(self) -> str:
        if self.row["n_violation_events"] is None:
            return "The clip has no traces, so the frames that go wrong are not known."
        if not self.events:
            return "The traces show no events."
        marks = [event["beyond_gt"] for event in self.events]
        beyond, unknown = marks.count(True), marks.count(None)
        if unknown == len(marks):
            held = "with no ground-truth trace to compare"
        else:
            held = f"{beyond or 'none'} beyond what real footage reaches"
            held += f" and {unknown} with no ground-truth trace to compare" if unknown else ""
        first = self.events[0]
        span = f"frame{'' if len(set(first['frames'])) == 1 else 's'} {frames_text(first)}"
        peak = f", which peaks at frame {first['peak_frame']}"
        if _AXIS_NAMED[first["metric"]].is_flag or len(set(first["frames"])) == 1:
            peak = ""
        advice = f"Look first at the {first['metric']} in {span}{peak}."
        return f"The clip has {counted(len(marks), 'event')}, {held}. {advice}"
