"""Scoring the stored tables under other thresholds, in memory, with the code that a real run uses."""

from dataclasses import replace

import numpy as np

from physgrade.analysis.cells import ScoredCell
from physgrade.analysis.stored import CLIP_COLUMNS, current_cells, lost_tables, scored_cell
from physgrade.analysis.whatif.effects import WhatIf, what_if
from physgrade.errors import InputError
from physgrade.scoring.cell import Scores
from physgrade.scoring.names import BASELINE_METHOD
from physgrade.scoring.summary import summarise
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.store.columns import cell_row, clip_columns
from physgrade.store.output import OutputFolder
from physgrade.store.records import CellRecord, Change
from physgrade.store.table_cache import TableCache
from physgrade.wording import counted


def whatif_stored(out: OutputFolder, thresholds: ThresholdsFile, baseline: str = BASELINE_METHOD) -> WhatIf:
    status, old = current_cells(out)
    tables = TableCache(out.tables)
    new, notes = dict(old), status.notes
    set_back, outdated = [], []
    control: Scores | None = None
    judged = None  # the ground truth and the thresholds that `control` stands for
    # Cells that share a ground truth come in a row, so that it is read and judged once.
    for record in sorted(status.cells, key=lambda record: (record.scores and record.scores.gt_table) or ""):
        cell, values = old[record.cell], thresholds.for_cell(record.cell)
        if cell and (not cell.thresholds or (cell.row["band_source"] and not cell.real)):
            raise lost_tables(record.cell)
        if not cell or not record.scores or record.state in ("failed", "missing"):
            set_back.append(record.cell)
            continue
        if cell.stale and record.change != Change.THRESHOLDS:
            outdated.append(record.cell)
        if values.hash == cell.signature["thresholds"]:
            new[record.cell] = replace(cell, stale=None) if record.change == Change.THRESHOLDS else cell
        elif (generated := tables.load(record.scores.table)) is None:
            raise lost_tables(record.cell)
        else:
            try:
                if judged != (wanted := (record.scores.gt_table, values)):
                    real = cell.read_real()
                    judged, control = wanted, None if real is None else Scores.of_real(real, values)
                new[record.cell] = _rescored(record, Scores.against(generated, control, values), cell)
            except InputError as error:
                new[record.cell] = replace(cell, stale="it would fail")
                notes.append(f"{record.cell} would fail, and keep its old scores: {error}")
    if set_back:
        notes.append(f"Failed or missing, and so left as they are: {counted(len(set_back), 'cell')}.")
    if outdated:
        notes.append(f"A real run may differ in {counted(len(outdated), 'stale cell')}: these are their older inputs.")
    notes += thresholds.warnings(old)
    return what_if(old, new, thresholds.hash, baseline, notes)


def _rescored(record: CellRecord, scores: Scores, old: ScoredCell) -> ScoredCell:
    clips = clip_columns(scores)
    row = cell_row(scores, summarise(scores, b""), clips)
    numbers = np.array([clips[name] for name in CLIP_COLUMNS], np.float64)
    if record.change == Change.THRESHOLDS:
        record = record.model_copy(update={"stale": False})
    cell = scored_cell(record, row, clips["video"], numbers, scores.thresholds, old.read_real, old.read_clips)
    _ = cell.real  # read now, while its table is at hand
    return cell
