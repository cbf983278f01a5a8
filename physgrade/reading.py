"""A row of scored.jsonl in words, the same in the terminal and in the monitor."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from physgrade.figures import Ladders
from physgrade.scoring.axes import AXES, JERK, VERDICTS, Axis
from physgrade.scoring.thresholds import Thresholds
from physgrade.wording import absent_axes_notes, caveats, counted, percent, without_codes

Event = Mapping[str, Any]
AXIS_NAMED = {axis.name: axis for axis in AXES}

_NOTICEABLE = 3
# An event does not stand out if its peak is below this multiple of the clip's mean, or it has this share of the frames.
_FLAT_PEAK, _NEARLY_ALL_FRAMES = 1.2, 0.8


def frames_text(frames: list[int]) -> str:
    first, last = frames
    return f"{first}" if first == last else f"{first}-{last}"


def _culprit_text(culprit: Mapping[str, Any]) -> str:
    name, amount, is_above = culprit["name"], f"{abs(culprit['by']):g} {culprit['unit']}", culprit["by"] > 0
    if culprit["unit"] == "mm":
        return f"the bone from {name} is {amount} too {'long' if is_above else 'short'} at frame {culprit['frame']}"
    return f"{name} is {amount} past its {'upper' if is_above else 'lower'} limit at frame {culprit['frame']}"


def summary_caveats(summary: Mapping[str, Any]) -> list[str]:
    """All that has to be said of one cell, from its score_summary.json."""
    lost = [{"axis": axis, "reason": reason} for axis, reason in summary["lost_axes"].items()]
    return absent_axes_notes([summary]) + caveats({**summary, "lost_axes": lost})


def measured_axes(summary: Mapping[str, Any]) -> list[Axis]:
    """Those that some clip of the cell has. The others are named once, and get no rows of dashes."""
    return [axis for axis in AXES if any(summary["severity_histogram_by_metric"][axis.name].values())]


@dataclass(frozen=True)
class Reading:
    row: Mapping[str, Any]
    summary: Mapping[str, Any]  # of its cell
    thresholds: Thresholds | None  # those that it was scored with; None if they are no longer stored

    @cached_property
    def ladders(self) -> Ladders:
        return Ladders(self.thresholds, self.summary["band_jerk_mps3_from_gt"])

    def level(self, axis: Axis) -> int | None:
        level: int | None = self.row["severity_by_metric"][axis.name]
        return level

    @property
    def values(self) -> dict[str, tuple[float, int]]:
        """The value and the level of each axis that was measured."""
        return {axis.name: (self.row["values"][axis.value_key], level) for axis in AXES if (level := self.level(axis))}

    def value_text(self, axis: Axis) -> str:
        """What was measured, or why nothing was."""
        if not self.level(axis):
            return without_codes(self.row["unmeasured"][axis.name])
        measured = axis, *self.values[axis.name]
        text = self.ladders.amount(*measured)
        if culprit := self.row.get("culprits", {}).get(axis.name):
            return f"{text} ({_culprit_text(culprit)})"
        return f"{text}, {self.ladders.ratio(*measured)} times the ground truth's median" if axis.is_relative else text

    def peak_text(self, event: Event) -> str:
        return self.ladders.amount(AXIS_NAMED[event["metric"]], event["peak_val"], event["severity"])

    @cached_property
    def events(self) -> list[Event]:
        """The one to look at first, then those beyond real footage, so that a short list never leaves those out."""
        return sorted(self._by_problem, key=lambda event: (event is not self.first_look, not event["beyond_gt"]))

    @property
    def notable_events(self) -> list[Event]:
        return list(filter(self._is_notable, self.events))

    @cached_property
    def first_look(self) -> Event | None:
        """The event that best shows what the verdict is about; None if there is nowhere to point."""
        severity, levels = self.row["physics_severity"], self.row["severity_by_metric"]
        candidates = [event for event in self._by_problem if levels[event["metric"]] == severity > 1]
        if severity < _NOTICEABLE:  # The verdict finds little wrong, so an event beyond real footage is worth a look.
            candidates += filter(self._is_notable, self._by_problem)
        return next(filter(self._stands_out, candidates), None)

    @property
    def flagged_segments(self) -> list[list[int]] | None:
        """None if the clip has no flagged share, as in every folder of format 1."""
        return self.row.get("flagged_segments")

    @property
    def flagged_text(self) -> str | None:
        """The flagged share, beside that of real footage."""
        if self.flagged_segments is None:
            return None
        real = (self.summary["gt_control"] or {}).get("pct_flagged")
        text = f"{percent(self.row['pct_flagged'])} of its segments"
        return text if real is None else f"{text}, against {percent(real)} of real footage's"

    @property
    def sentence(self) -> str:
        return " ".join(filter(None, [self._verdict(), self._events(), self._advice()]))

    @property
    def warnings(self) -> list[str]:
        """Why the score may look better or worse than the clip is."""
        found = summary_caveats(self.summary)
        found += [
            f"{axis} is not measured in this clip: {without_codes(reason)}"
            for axis, reason in self.row["unmeasured"].items()
            if self.summary["lost_axes"].get(axis) != reason and axis not in self.summary.get("absent_axes", [])
        ]
        if self.thresholds and self.ladders.band and self.level(JERK):
            limit = self.thresholds.ground_truth["too_smooth_ratio"]
            if self.row["values"][JERK.value_key] / self.ladders.band < limit:
                found.append(f"the clip is too smooth, under {limit:g} times real footage's {JERK.name}: is it frozen?")
        return found

    @cached_property
    def _by_problem(self) -> list[Event]:
        """The main problem's events come first, then those beyond real footage. Otherwise they are worst first."""
        headline = self.row["headline"]
        return sorted(self.row["violations"], key=lambda event: (event["metric"] != headline, not event["beyond_gt"]))

    def _is_notable(self, event: Event) -> bool:
        """Real footage has spikes too. This one goes beyond it, or is on an axis where the whole clip scores badly."""
        return bool(event["beyond_gt"] or self.row["severity_by_metric"][event["metric"]] >= _NOTICEABLE)

    def _stands_out(self, event: Event) -> bool:
        axis = AXIS_NAMED[event["metric"]]
        if axis.is_flag:
            return bool(event["peak_val"] < _NEARLY_ALL_FRAMES)
        return bool(event["peak_val"] >= _FLAT_PEAK * self.row["values"][axis.value_key])

    def _verdict(self) -> str:
        verdict = f"The verdict is {self.row['verdict']} (level {self.row['physics_severity']} of {len(VERDICTS)})"
        if self.row["unmeasured"]:
            verdict += f" on the {len(AXES) - len(self.row['unmeasured'])} of {len(AXES)} axes that were measured"
        if not (axis := AXIS_NAMED.get(self.row["headline"])):
            return f"{verdict}."
        return f"{verdict}. The main problem is {axis.name}, {'in' if axis.is_flag else 'at'} {self.value_text(axis)}."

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
        return f"The clip has {counted(len(marks), 'event')}, {held}."

    def _advice(self) -> str | None:
        if event := self.first_look:
            name, (first, last) = event["metric"], event["frames"]
            if first == last:
                return f"Look first at the {name} in frame {first}."
            if AXIS_NAMED[name].is_flag:
                return f"Look first at the {name} in frames {first}-{last}."
            return f"Look first at frame {event['peak_frame']}, where the {name} of frames {first}-{last} peaks."
        if not (name := self.row["headline"]) or self.row["n_violation_events"] is None:
            return None
        if any(event["metric"] == name for event in self.events):
            return f"The {name} is much the same all through the clip, so there is no moment to point at."
        return f"No event is on {name}, so there is no moment to point at."
