"""A clip as it was logged, before anything is assumed about its columns, units or times."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from physgrade.errors import InputError
from physgrade.limits import MAX_POSE_BYTES

Array = NDArray[Any]

_GIT_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Log:
    """Nothing in it is checked yet. Messages about a log go on from its name."""

    fps: Array | None = None
    q: Array | None = None  # frames x columns
    keypoints: Array | None = None  # frames x keypoints x 3
    timestamp: Array | None = None  # one for each frame
    joint_names: Array | None = None  # one for each column of `q`
    is_in_joint_order: bool = True  # whether columns that nothing else identifies are in the order of `joints`


def refuse_lfs_pointer(first_bytes: bytes) -> None:
    if first_bytes.startswith(_GIT_LFS_POINTER):
        raise InputError("is a Git LFS pointer, not the data. Fetch the data with: git lfs pull")


def read_npz(data: bytes) -> Log:
    """Other members are never opened, so they may hold anything."""
    refuse_lfs_pointer(data)
    arrays: dict[str, Any] = {}
    what = "is not a whole .npz archive"
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for key in ("fps", "q", "keypoints", "timestamp", "timestamps", "joint_names"):
                if (member := f"{key}.npy") not in archive.namelist():
                    continue
                if archive.getinfo(member).file_size > MAX_POSE_BYTES:
                    raise InputError(f"has `{key}` over the limit of {MAX_POSE_BYTES >> 20} MiB. Split the clip.")
                what = f"has a `{key}` that is damaged or holds Python objects"
                with archive.open(member) as file:
                    arrays[key] = npy.read_array(file, allow_pickle=False)
                    if file.read(1):  # The CRC is checked only at the member's end.
                        raise ValueError
    except InputError:
        raise
    except Exception:  # zipfile, its codecs and numpy's header parser each have errors of their own
        raise InputError(f"{what}. Write it again with np.savez, from arrays of numbers or strings.") from None
    plural = arrays.pop("timestamps", None)
    return Log(**{"timestamp": plural} | arrays)
