"""What a worker does with a cell: from its pose files to raw files in a staging folder."""

from dataclasses import dataclass, field
from pathlib import Path

from physgrade.errors import InputError
from physgrade.kinematics import SUITE_ID
from physgrade.kinematics.clip_signs import ClipSigns, signs_of
from physgrade.kinematics.conventions import misfits, refusal_of_generated, refusal_of_real
from physgrade.kinematics.measured_cell import ROLES, Receipt
from physgrade.kinematics.metrics import measure_clip
from physgrade.kinematics.notes import notes_on_clips
from physgrade.kinematics.pose_files import Clip, PoseFile
from physgrade.kinematics.poses import poses_of
from physgrade.kinematics.raw_files import RawFiles
from physgrade.kinematics.robot import Robot
from physgrade.limits import MAX_CLIPS, MAX_POSE_FOLDER_FRAMES
from physgrade.store.files import hash_of, sha256, write_atomically


@dataclass
class _Side:
    """A cell's generated clips, or its real footage."""

    robot: Robot
    is_real: bool
    raw: RawFiles
    misfits: dict[str, str]  # the clips that are to fail, by name, each with its reason
    names: dict[str, str] = field(default_factory=dict)  # of all its clips, by video
    signs: list[ClipSigns] = field(default_factory=list)  # of those that were measured
    failures: list[str] = field(default_factory=list)
    unlogged_joints: dict[str, None] = field(default_factory=dict)
    n_frames: int = 0

    def add(self, clip: Clip) -> None:
        if clip.video in self.names:
            raise InputError(f"{self.names[clip.video]} and {clip.name} stand for the same video. Remove one.")
        self.names[clip.video] = clip.name
        try:
            if isinstance(clip.log, InputError):
                raise clip.log
            if clip.name in self.misfits:
                raise InputError(self.misfits[clip.name])
            poses = poses_of(clip.log, self.robot, self.is_real)
        except InputError as error:
            self.failures.append(f"{clip.name} {error}")
            self.raw.add_failure(clip.video, self.failures[-1])
            return
        self.n_frames += poses.n_frames
        if self.n_frames > MAX_POSE_FOLDER_FRAMES or len(self.names) > MAX_CLIPS:
            raise _too_large()
        self.raw.add(clip.video, poses, measured := measure_clip(poses))
        self.signs.append(signs_of(clip.name, poses, measured))
        logged = poses.robot.settings.joints
        self.unlogged_joints |= {joint: None for joint in self.robot.settings.joints if joint not in logged}

    def refuse(self, refusal: str) -> None:
        """Every record says why, so that `score` fails the cell too, and does not use older numbers."""
        self.raw = RawFiles(self.robot)
        for video in self.names:
            self.raw.add_failure(video, refusal)


def blank_receipt(files: list[PoseFile], robot: Robot) -> Receipt:
    """Signed by content, since an edit can keep a file's size and time."""
    robot_hash = hash_of(robot.settings.model_dump(exclude={"urdf"}), robot.is_bare, robot.urdf.xml)
    hashes = [(file.video, file.name, file.role, file.dataset, file.content_hash()) for file in files]
    return Receipt(signature=hash_of(SUITE_ID, robot_hash, hashes), robot_hash=robot_hash)


def stage_cell(files: list[PoseFile], robot: Robot, receipt: Receipt, staged: Path) -> Receipt:
    """Gives the receipt back filled in."""
    _check_listing(files)
    sides = {role: _measure_side(files, role, robot, {}) for role in ROLES}
    real, generated = sides["gt"], sides["pred"]
    if refusal := refusal_of_real(real.signs):
        real.refuse(refusal)
    if refusal := refusal or refusal_of_generated(generated.signs, real.signs):
        generated.refuse(refusal)
        receipt.refusal = refusal
    else:
        # Clips are not kept, so the rare side that has a misfit is measured again.
        for role, odd in zip(("pred", "gt"), misfits(generated.signs, real.signs), strict=True):
            if odd:
                sides[role] = _measure_side(files, role, robot, odd)
        notes = notes_on_clips(sides["pred"].signs, sides["gt"].signs, robot.settings)
        receipt.warnings = notes + _left_out(files, sides)
    for role, side in sides.items():
        if not side.names:
            continue
        receipt.n_clips[role] = len(side.names)
        if side.failures:
            receipt.failures[role] = side.failures
        if not refusal and (jerks := [clip.jerk for clip in side.signs if clip.jerk is not None]):
            receipt.jerk_ranges[role] = min(jerks), max(jerks)
        for name, content in side.raw.finish().items():
            write_atomically(staged / role / name, content)
            receipt.files[f"{role}/{name}"] = sha256(content)
    return receipt


def _measure_side(files: list[PoseFile], role: str, robot: Robot, odd: dict[str, str]) -> _Side:
    side = _Side(robot, role == "gt", RawFiles(robot), odd)
    for clip in (clip for file in files if file.role == role for clip in file.clips()):
        side.add(clip)
    return side


def _check_listing(files: list[PoseFile]) -> None:
    if any(sum(file.role == role for file in files) > MAX_CLIPS for role in ROLES):
        raise _too_large()
    if unclear := next((file for file in files if file.role not in ROLES), None):
        raise InputError(
            f"{unclear.name} is ambiguous: its name has the word for real footage, but also reads as a generated "
            "clip's. Rename it, or move it into a folder called pred or gt."
        )


def _too_large() -> InputError:
    return InputError(f"it is over the limit of {MAX_CLIPS:,} clips or {MAX_POSE_FOLDER_FRAMES:,} frames. Split it.")


def _left_out(files: list[PoseFile], sides: dict[str, _Side]) -> list[str]:
    notes = []
    if joints := sides["pred"].unlogged_joints | sides["gt"].unlogged_joints:
        notes.append(f"no column is named after these joints, so they are held at rest: {', '.join(joints)}.")
    for role, listed in {file.role: file.dataset.n_episodes for file in files if file.dataset}.items():
        if listed and len(sides[role].names) < listed:
            which = "real" if role == "gt" else "generated"
            notes.append(
                f"only {len(sides[role].names):,} of the {listed:,} {which} episodes in meta/info.json are there."
            )
    return notes
