"""The answer: each method against the baseline, for each robot, model and view apart."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from physgrade.analysis.compare import caveats
from physgrade.analysis.compare.choice import Choice, by_method
from physgrade.analysis.compare.comparison import HEADLINE_MEASURES, REAL_FOOTAGE, Entry, Group
from physgrade.analysis.compare.conclusions import Judgement, judge
from physgrade.analysis.compare.findings import Outcome, findings_of
from physgrade.analysis.compare.judging import Rules
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast, Side
from physgrade.scoring.names import dataset_path, parts_of

_UNPAIRED = "not all clips have a partner, so its differences, which are over the pairs, are not those of the shares"


@dataclass(frozen=True)
class _Draft:
    entry: Entry
    contrast: Contrast | None = None  # None if it is held against nothing


def groups_of(choice: Choice) -> tuple[list[Group], float]:
    """Also gives the confidence of the differences' intervals. All groups together are one table for Holm's."""
    members = defaultdict(list)
    for name in (*choice.baseline_cells, *choice.pairs):
        members[_group_name(name)].append(name)
    drafts = {name: _drafts(choice, members[name]) for name in sorted(members)}
    table = [(draft.contrast, SEVERITY_ROW) for group in drafts.values() for draft in group if draft.contrast]
    judgements, confidence = judge(table, HEADLINE_MEASURES)
    in_turn, against = iter(judgements), choice.baseline if choice.pairs else REAL_FOOTAGE

    groups = []
    for name, group in drafts.items():
        outcomes = [Outcome(draft.entry.name, draft.contrast, next(in_turn)) for draft in group if draft.contrast]
        judged = iter(outcomes)
        entries = [_judged(draft.entry, next(judged).judgement) if draft.contrast else draft.entry for draft in group]
        subjects = [entry.caveats for entry in entries if entry.conclusion]
        shared = [text for text in subjects[0] if all(text in texts for texts in subjects)] if len(subjects) > 1 else []
        entries = [replace(entry, caveats=[text for text in entry.caveats if text not in shared]) for entry in entries]
        parts = parts_of(members[name][0])
        findings = findings_of(outcomes, against)
        groups.append(Group(name, parts["embodiment"], parts["view"], parts["model"], entries, shared, findings))
    return groups, confidence


def _group_name(cell: str) -> str:
    """Outside the dataset's layout any folder may name a robot, so all but the method's sets cells apart."""
    parts = parts_of(cell)
    if not parts["embodiment"]:
        return cell.partition("/")[2]
    folder = cell.removesuffix(dataset_path(cell))
    return f"{folder}{parts['embodiment']} ({parts['model']}, {parts['view']})"


def _drafts(choice: Choice, names: list[str]) -> list[_Draft]:
    others = [name for name in names if name in choice.pairs]
    baseline_cells = [name for name in names if name not in choice.pairs]
    used = {pairs.rules.baseline.name: pairs.rules for name in others if (pairs := choice.pairs[name]).rules}
    sides, real = [], {}
    for cell in filter(None, map(choice.cells.get, baseline_cells)):
        rules = used.get(cell.name) or Rules(cell, cell)
        sides.append(rules.side_of(cell))
        if rules.lender.real:
            real[rules.lender.row["band_source"]] = rules.real(sides[-1])
    baseline, footage = Side.joined(sides), Side.joined(list(real.values()))

    drafts = [_Draft(_entry(REAL_FOOTAGE, "real", footage, []))] if real else []
    if baseline_cells:
        # Other methods' rows speak for the baseline's cells too.
        texts = [] if others else caveats.of_method([caveats.of_baseline(choice.cells[n]) for n in baseline_cells])
        against_real = Contrast(baseline, footage, is_paired=False) if real and not choice.pairs else None
        drafts.append(_Draft(_entry(choice.baseline, "baseline", baseline, texts), against_real))
    for method, cells in by_method(others).items():
        contrast = Contrast.joined([choice.pairs[name].contrast for name in cells])
        whole = Side.joined([choice.pairs[name].whole for name in cells])
        entry = _entry(method, "method", whole, choice.caveats_of(cells, baseline_cells))
        if 0 < contrast.n_pairs() < max(entry.n_clips, len(baseline.episodes)):
            entry.caveats.append(_UNPAIRED)
        drafts.append(_Draft(replace(entry, n_pairs=contrast.n_pairs(), n_episodes=contrast.n_episodes()), contrast))
    return drafts


def _entry(name: str, role: Literal["real", "baseline", "method"], side: Side, texts: list[str]) -> Entry:
    return Entry(name, role, len(side.episodes), side.flagged_share(), side.severe_share(), texts)


def _judged(entry: Entry, judgement: Judgement) -> Entry:
    texts = entry.caveats + caveats.of_withheld(judgement)
    return replace(entry, differences=judgement.gaps, conclusion=judgement.conclusion, caveats=texts)
