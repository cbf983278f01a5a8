"""A LeRobot dataset as it lies on disk. Version 2 has a Parquet file for each episode, and version 3 many in a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from physgrade.errors import InputError, SetupError
from physgrade.kinematics.logs import Array, Log, refuse_lfs_pointer
from physgrade.limits import MAX_POSE_FOLDER_FRAMES
from physgrade.toml_files import read_settings

INFO = "meta/info.json"
_STATE = "observation.state"
_COLUMNS = (_STATE, "episode_index", "timestamp", "frame_index")


class _Feature(BaseModel):
    names: Any = None


class _Info(BaseModel):
    fps: float
    data_path: str = Field(pattern=r"^[\w{][\w{}:/.-]*\.parquet$")
    features: dict[str, _Feature]
    total_episodes: int | None = None


@dataclass(frozen=True)
class Dataset:
    """What meta/info.json says."""

    fps: float
    names: tuple[str, ...]  # of the columns of the state; none if they are not named
    n_episodes: int | None


def open_dataset(folder: Path) -> tuple[Dataset, list[Path]]:
    """The dataset's description, and its Parquet files."""
    try:
        info = _Info.model_validate_json(read_settings(folder / INFO))
    except ValidationError as error:
        problem = error.errors()[0]
        what = ": ".join([*map(str, problem["loc"][:1]), problem["msg"]])
        raise SetupError(f"{folder / INFO} is not that of LeRobot 2 or 3 ({what}). Restore or convert it.") from None
    if _STATE not in info.features:
        raise SetupError(
            f"{folder / INFO} has no feature {_STATE}. Give a dataset that logs its joints under that name."
        )
    pattern = re.sub(r"(\{[^{}]*\})+", "*", info.data_path)
    paths = [] if ".." in pattern else [path for path in sorted(folder.glob(pattern)) if not path.name.startswith(".")]
    if not paths:
        raise SetupError(f"{folder} has no file {pattern}, where {INFO} puts its episodes. Download its data too.")
    return Dataset(info.fps, tuple(_flattened(info.features[_STATE].names)), info.total_episodes), paths


def _flattened(names: Any) -> list[str]:
    """Datasets give a list, a list in a list, or a list under a key such as `motors`."""
    if isinstance(names, dict | list):
        return [name for part in (names.values() if isinstance(names, dict) else names) for name in _flattened(part)]
    return [names] if isinstance(names, str) else []


def read_episodes(path: Path, dataset: Dataset) -> Iterator[tuple[int, Log]]:
    """Each episode of a Parquet file, with its `episode_index`."""
    columns = _read_columns(path)
    episodes, state = columns["episode_index"], columns[_STATE]
    rows = np.lexsort((columns.get("frame_index", np.arange(len(episodes))), episodes))
    # Some datasets name the whole vector, as in ["state"].
    names = np.array(dataset.names) if len(dataset.names) == state.shape[1] else None
    for own in np.split(rows, np.flatnonzero(np.diff(episodes[rows])) + 1):
        times = columns["timestamp"][own] if "timestamp" in columns else None
        log = Log(np.array(dataset.fps), state[own], timestamp=times, joint_names=names, is_in_joint_order=False)
        yield int(episodes[own[0]]), log


def _read_columns(path: Path) -> dict[str, Array]:
    """Only those that are needed, since a file may hold images too."""
    try:
        with path.open("rb") as opened:
            refuse_lfs_pointer(opened.read(64))
            file = pq.ParquetFile(opened)
            if not 0 < (n_rows := file.metadata.num_rows) <= MAX_POSE_FOLDER_FRAMES:
                raise InputError(f"has {n_rows:,} rows, where 1 to {MAX_POSE_FOLDER_FRAMES:,} belong. Write it again.")
            if absent := [name for name in _COLUMNS[:2] if name not in file.schema_arrow.names]:
                raise InputError(f"has no column {absent[0]}. Write the dataset again.")
            table = file.read([name for name in _COLUMNS if name in file.schema_arrow.names], use_threads=False)
        columns = {name: _as_rows(table[name].combine_chunks()) for name in table.column_names}
        columns |= {name: columns[name].reshape(n_rows) for name in columns if name != _STATE}
    except (OSError, pa.ArrowException, ValueError):
        raise InputError("is not a whole Parquet file with rows of one length. Download it again.") from None
    if columns["episode_index"].dtype.kind not in "iu":
        raise InputError("has an `episode_index` that is not a whole number in every row. Write the dataset again.")
    return columns


def _as_rows(column: pa.Array) -> Array:
    """Rows x values. A row that is null is NaN."""
    if not pa.types.is_nested(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False))[:, None]
    [width] = pc.list_value_length(column).drop_null().unique().to_pylist()
    values: Array = column.flatten().to_numpy(zero_copy_only=False).reshape(len(column) - column.null_count, width)
    if not column.null_count:
        return values
    rows = np.full((len(column), width), np.nan)
    rows[column.is_valid().to_numpy(zero_copy_only=False)] = values
    return rows
