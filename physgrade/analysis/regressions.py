"""Finding the cells whose clips got significantly worse when their raw files changed."""

from typing import get_args

import numpy as np

from physgrade.analysis.cells import Cells
from physgrade.analysis.compare.pairs import Pairs, pair
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast
from physgrade.analysis.statistics import ALPHA, holm
from physgrade.analysis.stored import cells_of
from physgrade.analysis.uploads import with_new_clips
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord
from physgrade.store.regressions import Regression, WorsenedClip, WorsenedMeasure, Worsening

_MOST_CLIPS = 3


def new_regressions(out: OutputFolder, earlier: RunRecord, run: RunRecord) -> list[Regression]:
    """From the stored scores of two runs."""
    if not (changed := with_new_clips(earlier, run)):
        return []
    old, new = (cells_of(out, side, [cell for cell in side.cells if cell.cell in changed]) for side in (earlier, run))
    return regressions_of(changed, old, new, run.id)


def regressions_of(names: list[str], old: Cells, new: Cells, run: int) -> list[Regression]:
    """Both sides are judged by the old thresholds, cuts and band, so that a change of those is no regression.

    The surest come first.
    """
    pairs = {name: pair(new[name], cell) for name in names if (cell := old[name]) and cell.thresholds}
    found = worsenings([cell.contrast for cell in pairs.values()])
    regressions = [
        Regression(
            cell=name,
            run=run,
            n_pairs=cell.contrast.n_pairs(),
            measures=measures,
            worst_clips=_worst(cell),
            reader_changed=cell.readers_differ,
        )
        for (name, cell), measures in zip(pairs.items(), found, strict=True)
        if measures
    ]
    return sorted(regressions, key=lambda regression: min(found.p_holm for found in regression.measures))


def worsenings(contrasts: list[Contrast]) -> list[list[Worsening]]:
    """For each contrast. The tests are one-sided, and Holm-adjusted over the measures on which any pair changed."""
    tests = {
        (place, measure): difference.p_value / 2 if difference.value > 0 else 1.0
        for place, contrast in enumerate(contrasts)
        for measure in get_args(WorsenedMeasure)
        if (np.abs(contrast.changes(measure)) > 0).any() and (difference := contrast.difference(measure))
    }
    found: list[list[Worsening]] = [[] for _ in contrasts]
    for (place, measure), p_holm in zip(tests, holm(list(tests.values())), strict=True):
        if p_holm < ALPHA:
            before, after = (
                float(np.nanmean(side.values(measure))) for side in (contrasts[place].theirs, contrasts[place].ours)
            )
            found[place].append(Worsening(measure=measure, before=before, after=after, p_holm=p_holm))
    return found


def _worst(pairs: Pairs) -> list[WorsenedClip]:
    """By the rise in level, then by that in the flagged share, and then those that became too smooth."""
    assert pairs.cell
    contrast = pairs.contrast
    old, new = contrast.theirs, contrast.ours
    rises = np.nan_to_num(
        [new.values(measure) - old.values(measure) for measure in ("too_smooth", "flagged", "levels")]
    )
    order = [clip for clip in np.lexsort(-rises).tolist() if rises[:, clip].max() > 0]
    videos = dict(zip(pairs.cell.clips.keys, pairs.cell.clips.videos, strict=True))
    return [
        WorsenedClip(
            video=videos[old.cells[0].keys[clip]],
            before=old.levels[SEVERITY_ROW, clip],
            after=new.levels[SEVERITY_ROW, clip],
            flagged_before=None if np.isnan(old.flagged[clip]) else old.flagged[clip],
            flagged_after=None if np.isnan(new.flagged[clip]) else new.flagged[clip],
            became_too_smooth=rises[0, clip] > 0,
        )
        for clip in order[:_MOST_CLIPS]
    ]
