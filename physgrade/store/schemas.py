"""The declared schemas of the Parquet tables. docs/outputs.md describes each column."""

import pyarrow as pa

from physgrade.scoring.axes import AXES, LEVELS, SEGMENT_AXIS_NAMES
from physgrade.scoring.names import CELL_PARTS
from physgrade.versions import FORMAT_VERSION

_TEXT, _COUNT, _NUMBER = pa.string(), pa.int64(), pa.float64()
_VERSION = {"format_version": str(FORMAT_VERSION)}
_CELL = [("cell", _TEXT), *((part, _TEXT) for part in CELL_PARTS), ("state", _TEXT)]

CLIPS = pa.schema(
    [
        *_CELL,
        ("video", _TEXT),
        ("episode", _TEXT),
        ("physics_severity", _COUNT),
        ("verdict", _TEXT),
        ("headline", _TEXT),
        *((f"severity_{axis.name}", _COUNT) for axis in AXES),
        *((axis.value_key, _NUMBER) for axis in AXES),
        ("jerk_ratio", _NUMBER),
        ("too_smooth", pa.bool_()),
        ("n_violation_events", _COUNT),
        ("n_beyond_gt", _COUNT),
        ("fps", _NUMBER),
        ("n_frames_scored", _COUNT),
        ("pct_flagged", _NUMBER),
        ("flagged_segments", pa.list_(pa.list_(_COUNT))),
    ],
    _VERSION,
)

# `cell` is the one that owns the footage. Cells that judge the same footage by the same thresholds share a `gt_id`.
REAL_CLIPS = CLIPS.append(pa.field("gt_id", _TEXT))

CELLS = pa.schema(
    [
        *_CELL,
        ("error", _TEXT),
        ("n_clips", _COUNT),
        ("n_unscored", _COUNT),
        ("n_partial", _COUNT),
        ("n_duplicates", _COUNT),
        ("n_truncated", _COUNT),
        ("median_severity", _COUNT),
        *((f"n_level_{level}", _COUNT) for level in LEVELS),
        ("n_severe", _COUNT),
        ("main_failure", _TEXT),
        ("pct_with_violation", _NUMBER),
        ("beyond_gt_per_1000_frames", _NUMBER),
        ("n_too_smooth", _COUNT),
        ("fps", _NUMBER),
        ("median_frames", _NUMBER),
        ("record_shape", _TEXT),
        ("reader_id", _TEXT),
        ("gt_reader_id", _TEXT),
        ("band_jerk_mps3_from_gt", _NUMBER),
        ("band_source", _TEXT),
        ("gt_fps", _NUMBER),
        ("gt_n_clips", _COUNT),
        ("gt_n_severe", _COUNT),
        ("unreliable_axes", pa.list_(_TEXT)),
        ("lost_axes", pa.list_(pa.struct([("axis", _TEXT), ("reason", _TEXT)]))),
        ("unscored", pa.list_(pa.struct([("video", _TEXT), ("reason", _TEXT)]))),
        ("signature", pa.struct([("rules", _COUNT), ("thresholds", _TEXT), ("inputs", _TEXT), ("scored", _TEXT)])),
        ("pct_flagged", _NUMBER),
        ("n_segmented", _COUNT),
        ("segment_axes", pa.list_(_TEXT)),
        ("segment_cuts", pa.struct([(name, _NUMBER) for name in SEGMENT_AXIS_NAMES])),
        ("gt_pct_flagged", _NUMBER),
        ("absent_axes", pa.list_(_TEXT)),
        ("gt_id", _TEXT),
        ("gt_past_limit", pa.struct([("name", _TEXT), ("by", _NUMBER), ("unit", _TEXT)])),
        ("jerk_gap", _NUMBER),
    ],
    _VERSION,
)

ADDED_IN_FORMAT_2 = frozenset(
    [
        "pct_flagged",
        "flagged_segments",
        "n_segmented",
        "segment_axes",
        "segment_cuts",
        "gt_pct_flagged",
        "absent_axes",
        "gt_id",
        "gt_past_limit",
        "jerk_gap",
    ]
)
