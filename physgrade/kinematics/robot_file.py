"""The robot file: which joints and links of a URDF the poses describe. A bare URDF gets defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from physgrade.errors import SetupError
from physgrade.kinematics.urdf import Urdf, read_urdf
from physgrade.limits import MAX_ROBOT_PARTS
from physgrade.toml_files import explain, parse_toml, read_settings

_URDF_SUFFIXES = (".urdf", ".xml", ".xacro")
_STRICT = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def _without_repeats(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("a name is there twice")
    return names


Names = Annotated[list[str], AfterValidator(_without_repeats)]


class Sphere(BaseModel):
    model_config = _STRICT

    link: str
    group: str  # spheres collide only with those of other groups
    radius_m: float = Field(gt=0, le=5)
    centre_m: list[Annotated[float, Field(ge=-5, le=5)]] = Field(default=[0.0, 0.0, 0.0], min_length=3, max_length=3)


def _not_zero(scale: float) -> float:
    if scale == 0:
        raise ValueError("a scale of 0 would hold the joint still")
    return scale


class LogFormat(BaseModel):
    """How logs hold the joints. A joint's position is its column, in radians or metres, x scale + offset."""

    model_config = _STRICT

    columns: list[Annotated[int, Field(ge=0)] | str] | None = None  # an index or a name for each of `joints`
    angle_unit: Literal["radians", "degrees"] = "radians"  # of the joints that turn and have no scale
    scale: dict[str, Annotated[float, AfterValidator(_not_zero)]] = {}  # by joint
    offset: dict[str, float] = {}  # by joint, in radians or metres


class RobotFile(LogFormat):
    urdf: str = Field(pattern=r"^[^\x00-\x1f]+$")  # "arms\tall.urdf" holds a tab
    joints: Names
    keypoints: Names = Field(min_length=1)
    end_effectors: Names
    # The ceilings catch degrees and millimetres, which would switch the limits off.
    limit_margin_rad: float = Field(default=0.0, ge=0, le=0.5)
    limit_margin_m: float = Field(default=0.0, ge=0, le=0.1)
    feet: Names = []
    spheres: list[Sphere] = Field(default=[], max_length=MAX_ROBOT_PARTS)
    repeated_frames: Literal["missing", "motion"] | None = None
    accept_rounding: bool = False
    gt: LogFormat | None = None  # for real footage that is logged otherwise than the generated clips

    def log_format(self, is_real: bool) -> LogFormat:
        return self.gt if is_real and self.gt else self

    def as_toml(self) -> str:
        """The keys that every file must have."""
        required = self.model_dump(include={"urdf", "joints", "keypoints", "end_effectors"})
        return "\n".join(f"{key} = {orjson.dumps(value).decode()}" for key, value in required.items())


def is_bare_urdf(path: Path) -> bool:
    return path.suffix.lower() in _URDF_SUFFIXES


def read_robot_file(path: Path) -> tuple[RobotFile, Urdf]:
    if is_bare_urdf(path):
        urdf = read_urdf(path)
        return _defaults(urdf, path.name), urdf
    try:
        settings = RobotFile.model_validate(parse_toml(read_settings(path), str(path)))
    except ValidationError as error:
        raise SetupError(f"{path}: {explain(error)}. Correct it; docs/measure.md lists the keys.") from None
    urdf = read_urdf(path.parent / Path(settings.urdf.replace("\\", "/")))
    _check_names(settings, urdf, path)
    return settings, urdf


def _check_names(settings: RobotFile, urdf: Urdf, path: Path) -> None:
    movable = [name for name, joint in urdf.joints.items() if joint.has_one_axis]
    for key, names, known, kind in (
        ("joints", settings.joints, movable, "revolute, continuous or prismatic joint"),
        ("keypoints", settings.keypoints, urdf.links, "link"),
        ("end_effectors", settings.end_effectors, urdf.links, "link"),
        ("feet", settings.feet, urdf.links, "link"),
        ("spheres", [sphere.link for sphere in settings.spheres], urdf.links, "link"),
    ):
        for name in names:
            if name not in known:
                nearest = ", ".join(get_close_matches(name, known, cutoff=0)) or "none"
                raise SetupError(
                    f"{path}: {key} has {name!r}, which is no {kind} of {settings.urdf}. Nearest names: {nearest}."
                )
    for table, log_format in (("", settings), ("gt.", settings.log_format(is_real=True))):
        if log_format.columns is not None and len(log_format.columns) != len(settings.joints):
            raise SetupError(
                f"{path}: {table}columns has {len(log_format.columns)} items and joints {len(settings.joints)}. "
                "Give an index or a name for each of joints."
            )
        for key, by_joint in (("scale", log_format.scale), ("offset", log_format.offset)):
            if unknown := [name for name in by_joint if name not in settings.joints]:
                raise SetupError(f"{path}: {table}{key} has {unknown[0]!r}, which is not in joints. Correct the name.")
    if len({sphere.group for sphere in settings.spheres}) == 1:
        raise SetupError(f"{path}: the spheres are all of one group, so none can collide. Give each arm its own.")


def _is_one_chain(urdf: Urdf, joints: list[str]) -> bool:
    return sorted(len(urdf.joints_below(name).intersection(joints)) for name in joints) == list(range(len(joints)))


def _defaults(urdf: Urdf, file_name: str) -> RobotFile:
    """The arm without its fingers, which logs leave out or give in units of their own."""
    movable = {name: joint for name, joint in urdf.joints.items() if joint.has_one_axis}
    coupled = {either for name, joint in movable.items() if joint.mimic for either in (name, joint.mimic.joint)}
    driven_links = {joint.child for name, joint in movable.items() if name not in coupled}
    fingers = {
        name: joint
        for name, joint in movable.items()
        if name in coupled and driven_links and driven_links.isdisjoint(urdf.links_below(joint.child))
    }
    joints = [name for name, joint in movable.items() if name not in fingers and not joint.mimic]
    if _is_one_chain(urdf, joints):  # Logs go from the base to the tip, whatever the order of the file.
        joints.sort(key=lambda name: -len(urdf.joints_below(name)))
    hands = {joint.parent for joint in fingers.values()}
    hands -= set().union(*map(urdf.links_below, hands))
    tips = hands or {link for link in urdf.links if not urdf.links_below(link)}
    keypoints = {urdf.root, *(movable[name].child for name in joints), *tips}
    return RobotFile(
        urdf=file_name,
        joints=joints,
        keypoints=[link for link in urdf.links if link in keypoints],
        end_effectors=[link for link in urdf.links if link in tips],
    )
