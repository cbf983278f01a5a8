"""Finding the cells whose clips got significantly worse when their raw files changed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

import numpy as np

from physgrade.analysis.cells import Cells
from physgrade.analysis.compare.pairs import Pairs, pair
from physgrade.analysis.compare.sides import SEVERITY_ROW, Contrast
from physgrade.analysis.gates import not_compared
from physgrade.analysis.statistics import ALPHA, holm
from physgrade.analysis.stored import cells_of
from physgrade.analysis.uploads import start_of_any_decline, with_new_clips
from physgrade.errors import SetupError
from physgrade.store.output import OutputFolder
from physgrade.store.records import RunRecord
from physgrade.store.regressions import Regression, WorsenedClip, WorsenedMeasure, Worsening

_MOST_CLIPS = 3


@dataclass(frozen=True)
class Upload:
    """A cell's new clips against old ones, both by the old thresholds, cuts and band, so that those cannot count."""

    cell: str
    pairs: Pairs
    since: int | None = None  # the run with the old clips, if they are older than the cell's last ones


def new_regressions(out: OutputFolder, earlier: RunRecord, run: RunRecord) -> tuple[list[Regression], list[str]]:
    """From the stored scores. Also gives a sentence for each changed cell that could not be checked."""

    def against(old: RunRecord, names: list[str], since: int | None = None) -> list[Upload]:
        return uploads_of(names, cells_of(out, old, [cell for cell in old.cells if cell.cell in names]), new, since)

    if not (changed := with_new_clips(earlier, run)):
        return [], []
    new = cells_of(out, run, [cell for cell in run.cells if cell.cell in changed])
    latest, gradual = against(earlier, changed), []
    for start, names in start_of_any_decline(out, earlier, changed):
        with suppress(SetupError):  # The lost tables of an old run must not stop the check against the last one.
            gradual += against(start, names, start.id)
    return regressions_of(latest + gradual, run.id), unchecked_of(latest)


def uploads_of(names: list[str], old: Cells, new: Cells, since: int | None = None) -> list[Upload]:
    return [
        Upload(name, pair(new[name], cell if (cell := old[name]) and cell.thresholds else None), since)
        for name in names
    ]


def unchecked_of(uploads: list[Upload]) -> list[str]:
    return [text for upload in uploads for text in not_compared(upload.pairs, "those that it had before")]


def regressions_of(uploads: list[Upload], run: int) -> list[Regression]:
    """A cell has at most one, from the first of its uploads that is worse. The surest come first."""
    found: dict[str, Regression] = {}
    for upload, measures in zip(uploads, worsenings([upload.pairs.contrast for upload in uploads]), strict=True):
        if measures and upload.cell not in found:
            found[upload.cell] = Regression(
                cell=upload.cell,
                run=run,
                since=upload.since,
                n_pairs=upload.pairs.contrast.n_pairs(),
                measures=measures,
                worst_clips=_worst(upload.pairs),
                reader_changed=upload.pairs.readers_differ,
            )
    return sorted(found.values(), key=lambda regression: min(worse.p_holm for worse in regression.measures))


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
