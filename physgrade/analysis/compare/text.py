"""The words and numbers of a comparison that the terminal, the documents, the plot and the monitor share."""

import math

from physgrade.analysis.compare.comparison import Comparison, Estimate, Group, Measure
from physgrade.analysis.statistics import fewest_clusters
from physgrade.wording import counted

DETAIL_EXPLANATION = (
    "Each clip is held against the baseline's clip of the same episode, on the axes measured in both and with jerk "
    "against one band. Net worse is (worse - better) / pairs. p is the exact two-sided sign test, in which an "
    "episode's pairs count as one piece of evidence. It and the interval of net worse are Holm-adjusted over the rows "
    "of their table, where the axes make one table. Severe is the share at level 4 or 5, with a 95% interval. "
    "Inconclusive means too little evidence; it does not mean that the methods are equal."
)
_MEANINGS: dict[Measure, str] = {
    "flagged": "Flagged is the mean share of a clip's segments above a cut that is calibrated on real footage.",
    "severe": "Severe is the share of clips at level 4 or 5.",
    "levels": "Net worse is the share of pairs at a higher level, less that at a lower one.",
}


def explanation(comparison: Comparison) -> str:
    pairing = "unpaired" if comparison.is_against_real else "paired by episode"
    # Rounded down, so that it is never 100%.
    confidence = f"{math.floor(1e4 * comparison.confidence + 1e-6) / 100:g}%"
    tested = [measure for entry in comparison.entries for measure in entry.differences]
    hidden = ", those on levels included" if set(tested) - set(comparison.measures) else ""
    adjusted = f" (Holm's adjustment for {len(tested)} tests{hidden})" if len(tested) > 1 else ""
    return (
        f"{' '.join(_MEANINGS[measure] for measure in comparison.measures)} Shares have 95% intervals. Differences "
        f"from {comparison.against} are in points and {pairing}, with {confidence} intervals{adjusted}. "
        "Inconclusive means too little evidence, not equality."
    )


def findings(comparison: Comparison) -> list[str]:
    """At least one sentence."""
    if found := [_placed(group, text, comparison) for group in comparison.groups for text in group.findings]:
        return found
    if not any(entry.differences for entry in comparison.entries):
        lacking = "no other method and no real footage" if comparison.is_against_real else "no pair of clips"
        return [f"Nothing could be compared: there is {lacking}."]
    subject = comparison.baseline if comparison.is_against_real else "any method"
    sentence = f"There is too little evidence that {subject} differs from {comparison.against}."
    most, needed = (
        max(entry.n_episodes or 0 for entry in comparison.entries),
        fewest_clusters(1 - comparison.confidence),
    )
    if 0 < most < needed:
        sentence += f" With {counted(most, 'episode')} no difference can be significant: that takes at least {needed}."
    return [sentence]


def difference_heading(measure: Measure, comparison: Comparison) -> str:
    return (
        "net worse %" if measure == "levels" else f"vs {'real' if comparison.is_against_real else comparison.baseline}"
    )


def share_text(share: Estimate | None) -> str:
    return "-" if share is None else f"{100 * share.value:.1f} ({100 * share.low:.1f}, {100 * share.high:.1f})"


def difference_text(difference: Estimate | None) -> str:
    if difference is None:
        return "-"
    return f"{points(difference.value)} ({points(difference.low)}, {points(difference.high)})"


def points(difference: float) -> str:
    """Only 0 itself has no sign, so the side on which an interval ends is always plain."""
    return f"{100 * difference:+.1f}" if abs(difference) > 1e-12 else "0.0"


def _placed(group: Group, finding: str, comparison: Comparison) -> str:
    if not group.name or len(comparison.groups) == 1:
        return finding
    is_only_one = sum(other.embodiment == group.embodiment for other in comparison.groups) == 1
    return f"On {group.embodiment if group.embodiment and is_only_one else group.name}, {finding}"
