"""An output folder's scores, as pyarrow tables."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from physgrade.api.arguments import AnyPath
from physgrade.store.catalog import catalog_of
from physgrade.store.clips import StoredCell
from physgrade.store.output import OutputFolder
from physgrade.store.status import Status

_TEXT, _COUNT = pa.string(), pa.int64()
_REST = [("peak_frame", _COUNT), ("peak_val", pa.float64()), ("severity", _COUNT), ("beyond_gt", pa.bool_())]
_VIOLATION = pa.struct([("metric", _TEXT), ("frames", pa.list_(_COUNT)), *_REST])
_ROWS = pyarrow.json.ParseOptions(
    explicit_schema=pa.schema([("video", _TEXT), ("violations", pa.list_(_VIOLATION))]),
    unexpected_field_behavior="ignore",
)
_EVENTS = pa.schema(
    [("cell", _TEXT), ("video", _TEXT), ("metric", _TEXT), ("first_frame", _COUNT), ("last_frame", _COUNT), *_REST]
)


class Scores:
    """The tables of one output folder. Each is a pyarrow table, so `.to_pandas()` works. Null means not measured.

    Attributes:
        cells: A row for each cell, as in cells.parquet. Only one whose `state` is "current" is up to date.
        clips: A row for each scored clip, as in clips.parquet.
        real_clips: A row for each clip of real footage, as in real_clips.parquet.
    """

    def __init__(self, out: OutputFolder) -> None:
        status = Status.of(out)
        catalog = catalog_of(out, status.run).with_states(status.cells)
        self.cells: pa.Table = catalog.cells_table()
        self.clips: pa.Table = catalog.clips
        self.real_clips: pa.Table = catalog.real_clips
        self._stored = [StoredCell(out, cell.cell, cell.scores) for cell in status.cells if cell.scores]

    @cached_property
    def events(self) -> pa.Table:
        """A row for each event, which is a run of frames that go wrong. It is read when it is first asked for.

        The columns are cell, video, metric, first_frame, last_frame, peak_frame, peak_val, severity and beyond_gt.
        """
        with ThreadPoolExecutor(4) as threads:
            return pa.concat_tables([_EVENTS.empty_table(), *threads.map(_events_of, self._stored)])

    def __repr__(self) -> str:
        return f"<Scores of {len(self.clips):,} clips in {len(self.cells):,} cells>"


def load(out: AnyPath = "scores") -> Scores:
    """Opens an output folder. It only reads, and needs no Prefect.

    Args:
        out: The output folder.

    Example:
        >>> clips = physgrade.load("scores").clips.to_pandas()
        >>> clips.groupby("method").pct_flagged.mean()
    """
    return Scores(OutputFolder(Path(out)))


def _events_of(cell: StoredCell) -> pa.Table:
    lines = cell.scored
    rows = pyarrow.json.read_json(pa.BufferReader(lines), pyarrow.json.ReadOptions(block_size=len(lines)), _ROWS)
    violations = rows["violations"].combine_chunks()
    events = violations.flatten()
    columns = [
        pa.repeat(cell.cell, len(events)),
        rows["video"].take(pc.list_parent_indices(violations)),
        events.field("metric"),
        *(pc.list_element(events.field("frames"), end) for end in (0, 1)),
        *(events.field(name) for name, _ in _REST),
    ]
    return pa.Table.from_arrays(columns, schema=_EVENTS)
