"""A URDF file: Pinocchio's model of it, and the tree of links and joints in the file's own order."""

import math
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import pinocchio

from physgrade.errors import SetupError
from physgrade.limits import MAX_ROBOT_PARTS, MAX_URDF_BYTES

_PARTS_OF_A_JOINT = ("parent", "child", "origin", "axis", "limit", "mimic")


@dataclass(frozen=True)
class Mimic:
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    kind: str
    parent: str
    child: str
    mimic: Mimic | None

    @property
    def has_one_axis(self) -> bool:
        return self.kind in ("revolute", "continuous", "prismatic")


@dataclass(frozen=True)
class Urdf:
    xml: str  # only what bears on the metrics
    model: Any
    links: list[str]
    joints: dict[str, Joint]

    @property
    def root(self) -> str:
        children = {joint.child for joint in self.joints.values()}
        return next(link for link in self.links if link not in children)

    def links_below(self, link: str) -> set[str]:
        children = {joint.child for joint in self.joints.values() if joint.parent == link}
        return children.union(*map(self.links_below, children))

    def joints_below(self, name: str) -> set[str]:
        links = self.links_below(self.joints[name].child)
        return {other for other, joint in self.joints.items() if joint.child in links}


def read_urdf(path: Path) -> Urdf:
    robot = _parse(path)
    # Meshes, materials and plug-ins have no bearing here, so a fault in them should stop nothing.
    robot[:] = [part for part in robot if part.tag in ("link", "joint")]
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
    for element in robot.findall("joint"):
        element[:] = [part for part in element if part.tag in _PARTS_OF_A_JOINT]
        for limit in element.findall("limit"):
            limit.attrib |= {key: "0" for key in ("effort", "velocity") if _is_unknown(limit.get(key, ""))}
    xml = ElementTree.canonicalize(ElementTree.tostring(robot, "unicode"), strip_text=True)
    if "${" in xml:
        raise _not_expanded(path)
    links = [link.get("name", "") for link in robot.findall("link")]
    if len(links) > MAX_ROBOT_PARTS:
        raise SetupError(f"{path} is over the limit of {MAX_ROBOT_PARTS} links. Leave out those that are not measured.")
    joints = {joint.get("name", ""): _joint(joint, path) for joint in robot.findall("joint")}
    children = [joint.child for joint in joints.values()]
    if twice := next((child for child in children if child and children.count(child) > 1), None):
        raise SetupError(f"{path}: link {twice} is the child of two joints. A URDF must be a tree, so remove one.")
    model = _build_model(xml, path)
    if loose := [link for link in links if not model.existFrame(link, pinocchio.BODY)]:
        raise SetupError(f"{path}: no chain of joints leads from the root to link {loose[0]}. Correct its joint.")
    data = model.createData()
    for number, name in list(enumerate(model.names))[1:]:
        if not data.joints[number].S.any():
            raise SetupError(f"{path}: joint {name} has an axis of length 0. Give it a direction.")
    return Urdf(xml, model, links, joints)


def _parse(path: Path) -> ElementTree.Element:
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise SetupError(f"{path} is over the limit of {MAX_URDF_BYTES >> 20} MiB. Is it the right file?")
        # Like ROS, this parser knows no namespaces, so a prefix such as `drake:` need not be declared.
        builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        # ROS also tolerates blank lines before the declaration, so real files have them.
        parser.Parse(path.read_bytes().lstrip(), True)
        robot = builder.close()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise SetupError(f"{path} is not valid XML: {error}. Correct that line, and save it as UTF-8.") from None
    for element in robot.iter():
        if element.tag.startswith("xacro:"):
            raise _not_expanded(path)
        element.attrib = {key: text for key, text in element.items() if ":" not in key and key != "xmlns"}
        element[:] = [part for part in element if ":" not in part.tag or part.tag.startswith("xacro:")]
    if robot.tag != "robot":
        raise SetupError(f"{path} begins with <{robot.tag}>, where a URDF has <robot>. Export the robot as a URDF.")
    return robot


def _is_unknown(rating: str) -> bool:
    """Exporters leave out a speed or effort limit that they do not know, or write -1. The C++ parser takes only 0."""
    rating = rating.strip().lower()
    return rating in ("", "inf", "nan") or rating.startswith("-")


def _not_expanded(path: Path) -> SetupError:
    return SetupError(f"{path} has xacro macros. Expand them first: xacro {path.name} > expanded.urdf")


def _joint(element: ElementTree.Element, path: Path) -> Joint:
    parent, child = ("".join(end.get("link", "") for end in element.findall(tag)) for tag in ("parent", "child"))
    mimic = None
    if (tag := element.find("mimic")) is not None:
        try:
            mimic = Mimic(tag.get("joint", ""), float(tag.get("multiplier", 1)), float(tag.get("offset", 0)))
            if not math.isfinite(mimic.multiplier + mimic.offset):
                raise ValueError
        except ValueError:
            raise SetupError(f"{path}: the mimic of {element.get('name')} has a bad number. Correct it.") from None
    return Joint(element.get("type", ""), parent, child, mimic)


def _build_model(xml: str, path: Path) -> Any:
    model, problems = _parse_with_pinocchio(xml)
    if not problems:
        return model
    # The parser's messages often leave out the joint, so each is tried on its own.
    where = ""
    for joint in ElementTree.fromstring(xml).findall("joint"):
        ends = (end.get("link", "") for tag in ("parent", "child") for end in joint.findall(tag))
        alone = ElementTree.Element("robot", name="alone")
        alone.extend([*(ElementTree.Element("link", name=name) for name in ends), joint])
        if own_problems := _parse_with_pinocchio(ElementTree.tostring(alone, "unicode"))[1]:
            where, problems = f"in joint {joint.get('name')}, ", own_problems
            break
    raise SetupError(f"{path} is not a valid URDF: {where}{'; '.join(problems[:2]).rstrip('.')}. Correct the file.")


def _parse_with_pinocchio(xml: str) -> tuple[Any, list[str]]:
    """The C++ parser says what is wrong only on standard error, and goes on without a mass that it cannot read."""
    with tempfile.TemporaryFile() as log:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            model, problems = pinocchio.buildModelFromXML(xml), []
        except (ValueError, RuntimeError) as error:
            model, problems = None, [str(error)]
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        log.seek(0)
        lines = log.read().decode(errors="replace").splitlines()
    return model, [line.removeprefix("Error:").strip() for line in lines if line.startswith("Error:")] or problems
