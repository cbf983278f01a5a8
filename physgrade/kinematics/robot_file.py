"""The robot file: which joints and links of a URDF the poses describe. A bare URDF gets defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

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


class RobotFile(BaseModel):
    model_config = _STRICT

    urdf: str = Field(pattern=r"^[^\x00-\x1f]+$")  # "arms\tall.urdf" holds a tab
    joints: Names
    keypoints: Names = Field(min_length=1)
    end_effectors: Names
    # The ceilings catch degrees and millimetres, which would switch the limits off.
    limit_margin_rad: float = Field(default=0.0, ge=0, le=0.5)
    limit_margin_m: float = Field(default=0.0, ge=0, le=0.1)
    feet: Names = []
    spheres: list[Sphere] = Field(default=[], max_length=MAX_ROBOT_PARTS)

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
    if len({sphere.group for sphere in settings.spheres}) == 1:
        raise SetupError(f"{path}: the spheres are all of one group, so none can collide. Give each arm its own.")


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
