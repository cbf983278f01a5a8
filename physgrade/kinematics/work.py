"""What a worker does with a cell: from its pose files to raw files in a staging folder."""

from collections import Counter
from pathlib import Path
from statistics import median

from physgrade.errors import InputError
from physgrade.kinematics import SUITE_ID
from physgrade.kinematics.measured_cell import Receipt
from physgrade.kinematics.pose_cells import PoseFile
from physgrade.kinematics.poses import read_poses
from physgrade.kinematics.raw_files import RawFiles
from physgrade.kinematics.robot import Robot
from physgrade.limits import MAX_CLIPS, MAX_POSE_BYTES, MAX_POSE_FOLDER_FRAMES
from physgrade.store.files import file_hash, hash_of, sha256, write_atomically

_SUSPECT_RESIDUAL_MM = 30


def blank_receipt(files: list[PoseFile], robot: Robot) -> Receipt:
    """Signed by content, since an edit can keep a file's size and time."""
    robot_hash = hash_of(robot.settings.model_dump(exclude={"urdf"}), robot.urdf.xml)
    hashes = [(file.video, file.name, _is_readable(file.path) and file_hash(file.path)) for file in files]
    return Receipt(signature=hash_of(SUITE_ID, robot_hash, hashes), robot_hash=robot_hash)


def stage_cell(files: list[PoseFile], robot: Robot, receipt: Receipt, staged: Path) -> Receipt:
    """Gives the receipt back filled in."""
    _check_listing(files)
    sources: Counter[str] = Counter()
    residuals_mm = []
    for role in sorted({file.role for file in files}):
        raw, n_frames = RawFiles(robot), 0
        chosen = [file for file in files if file.role == role]
        receipt.n_clips[role] = len(chosen)
        for file in chosen:
            try:
                poses = read_poses(_content(file.path), robot)
            except InputError as error:
                raw.add_failure(file.video, f"{file.name} {error}")
                receipt.failures.setdefault(role, []).append(f"{file.name} {error}")
                continue
            if (n_frames := n_frames + poses.n_frames) > MAX_POSE_FOLDER_FRAMES:
                raise InputError(f"it is over the limit of {MAX_POSE_FOLDER_FRAMES:,} frames. Split the cell.")
            if (residual_mm := raw.add(file.video, poses).values.get("rigidity_residual_mm")) is not None:
                residuals_mm.append(residual_mm)
            sources[poses.positions_from] += 1
        for name, content in raw.finish().items():
            write_atomically(staged / role / name, content)
            receipt.files[f"{role}/{name}"] = sha256(content)
    if len(sources) > 1:
        receipt.warnings.append(
            f"positions come from `keypoints` in {sources['keypoints']} of its clips and from `q` in {sources['q']}. "
            "Their noise differs, so their jerk does not compare. Give all the clips the same arrays."
        )
    if residuals_mm and (typical_mm := median(residuals_mm)) > _SUSPECT_RESIDUAL_MM:
        receipt.warnings.append(
            f"its bones are typically {typical_mm:.0f} mm off their lengths in the URDF. "
            "Check the order and the scale of `keypoints`, and that this is the right robot."
        )
    return receipt


def _check_listing(files: list[PoseFile]) -> None:
    if max(Counter(file.role for file in files).values()) > MAX_CLIPS:
        raise InputError(f"it is over the limit of {MAX_CLIPS:,} clips. Split the cell.")
    names: dict[str, str] = {}
    for file in files:
        if file.video in names:
            raise InputError(f"{names[file.video]} and {file.name} stand for the same video. Remove one.")
        names[file.video] = file.name


def _is_readable(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= MAX_POSE_BYTES


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_POSE_BYTES:
            raise InputError(f"is over the limit of {MAX_POSE_BYTES >> 20} MiB. Save only `fps`, `q` and `keypoints`.")
        if not path.is_file():
            raise InputError("is not an ordinary file. Replace it with one.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the file.") from None
