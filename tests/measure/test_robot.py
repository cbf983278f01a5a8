"""Robot files and URDFs."""

import numpy as np
import pinocchio
import pytest
from pytest import approx

from physgrade.errors import SetupError
from physgrade.kinematics.robot import load_robot
from tests.measure.robots import (
    FINGERS,
    bare_robot,
    joint,
    link,
    make_robot,
    measured,
    planar_keypoints,
    planar_parts,
    sway,
    write_robot,
)


def test_forward_kinematics_agrees_with_pinocchios_frames(tmp_path):
    kinds = ["floating", "continuous", "prismatic", "fixed", "revolute"]
    links = [f"l{number}" for number in range(6)]
    parts = [link(name, mass=number) for number, name in enumerate(links)] + [
        joint(f"j{n}", links[n], links[n + 1], kind, at=f"0.1 0.{n} -0.2", axis="0.6 0 0.8", rpy=f"0.3 -{n} 2")
        for n, kind in enumerate(kinds)
    ]
    robot = make_robot(tmp_path, parts, joints=["j4", "j1", "j2"], keypoints=links, end_effectors=[])
    placements = robot.body.placements(np.array([[0.7, -2.0, 0.3]]))

    model = pinocchio.buildModelFromUrdf(tmp_path / "toy.urdf")
    data = model.createData()
    pinocchio.framesForwardKinematics(model, data, np.array([0, 0, 0, 0, 0, 0, 1, np.cos(-2), np.sin(-2), 0.3, 0.7]))
    expected = np.array([data.oMf[model.getFrameId(name)].homogeneous for name in links])
    assert robot.body.positions(placements, links)[0] == approx(expected[:, :3, 3])
    assert placements[0, -1] == approx(expected[-1, :3])


def test_a_mimic_joint_follows_its_leader_and_loads_it(tmp_path):
    body = make_robot(tmp_path, planar_parts() + FINGERS, joints=["grip"]).body
    q = np.array([[0.03]])
    assert body.positions(body.placements(q), ["left", "right"])[0, :, 1] == approx([0.03, -0.03])
    assert body.torques(q, 0 * q, np.ones((1, 1))) == approx(0.5 + 0.25)


def test_a_listed_mimic_joint_moves_on_its_own(tmp_path):
    body = make_robot(tmp_path, planar_parts() + FINGERS, joints=["grip", "twin"]).body
    assert body.positions(body.placements(np.array([[0.03, 0.01]])), ["right"])[0, 0, 1] == approx(0.01)


def test_a_bare_urdf_gets_the_arm_without_fingers_and_its_defaults_are_a_robot_file(tmp_path):
    path = write_robot(tmp_path, planar_parts() + FINGERS)
    bare = load_robot(tmp_path / "toy.urdf")
    assert (bare.settings.joints, bare.settings.end_effectors) == (["shoulder", "elbow"], ["tip"])
    assert bare.settings.keypoints == ["base", "upper", "fore", "tip"]
    assert bare.remarks() == ["Not in q, so held at rest: grip."]
    path.write_text(bare.settings.as_toml())
    assert load_robot(path).settings == bare.settings


@pytest.mark.parametrize(
    ("name", "resave"),
    [
        *((name, lambda text: text.encode("utf-8-sig")) for name in ("robot.toml", "toy.urdf")),
        *((name, lambda text: text.replace("\n", "\r\n").encode()) for name in ("robot.toml", "toy.urdf")),
        *((name, lambda text: f"\n\n{text.strip()}".encode()) for name in ("robot.toml", "toy.urdf")),
        ("toy.urdf", lambda text: text.encode("utf-16")),
        ("toy.urdf", lambda text: text.replace("?>", ' encoding="ISO-8859-1"?><!-- é -->').encode("latin-1")),
        ("toy.urdf", lambda text: text.replace("<robot ", '<robot xmlns="http://www.ros.org" ').encode()),
        ("toy.urdf", lambda text: text.replace("</joint>", '<drake:gear_ratio value="9"/></joint>').encode()),
        ("toy.urdf", lambda text: text.replace("<limit ", '<limit drake:acceleration="15" ').encode()),
        ("toy.urdf", lambda text: text.replace("</joint>", "<safety_controller/><dynamics/></joint>").encode()),
        ("toy.urdf", lambda text: text.replace("</link>", "<visual><geometry/></visual></link>").encode()),
    ],
)
def test_a_file_as_editors_save_it_gives_the_same_metrics(tmp_path, arm, name, resave):
    (tmp_path / name).write_bytes(resave((tmp_path / name).read_text()))
    assert measured(load_robot(tmp_path / "robot.toml"), q=sway()).values == measured(arm, q=sway()).values


def test_the_urdfs_path_may_have_spaces_accents_and_backslashes(tmp_path):
    path = write_robot(tmp_path, urdf="mes modèles\\toy.urdf")
    (tmp_path / "mes modèles").mkdir()
    (tmp_path / "toy.urdf").rename(tmp_path / "mes modèles/toy.urdf")
    assert load_robot(path).bones.rest_m == approx([0.4, 0.3])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"joints": ["sholder"]}, "'sholder', which is no revolute.*Nearest names: shoulder"),
        ({"joints": ["wrist"]}, "'wrist', which is no revolute"),
        ({"joints": ["elbow", "elbow"]}, "joints: a name is there twice"),
        ({"keypoints": ["elbow"]}, "keypoints has 'elbow', which is no link"),
        ({"keypoints": []}, "keypoints: list should have at least 1"),
        ({"margin": 0.1}, "unknown key margin"),
        ({"limit_margin_rad": 3}, "limit_margin_rad: input should be less"),
        ({"columns": [0]}, "columns has 1 items and joints 2"),
        ({"columns": [0, -1]}, r"columns\[1\]"),
        ({"more": "scale = { grip = 0.04 }"}, "scale has 'grip', which is not in joints"),
        ({"more": "scale = { elbow = 0 }"}, "scale.elbow: a scale of 0"),
        ({"more": "[gt]\noffset = { knee = 1 }"}, "gt.offset has 'knee'"),
        ({"urdf": "gone.urdf"}, "Cannot read .*gone.urdf"),
        ({"more": '[[spheres]]\nlink = "tip"\ngroup = "arm"\nradius_m = 0.1'}, "all of one group"),
        ({"more": '[[spheres]]\nlink = "tip"\ngroup = "arm"\nradius_m = 80'}, r"spheres\[0\].radius_m"),
    ],
)
def test_a_faulty_robot_file_names_the_key(tmp_path, keys, message):
    with pytest.raises(SetupError, match=message):
        make_robot(tmp_path, **keys)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "not valid XML: no element found: line"),
        ("robot", "mujoco", "begins with <mujoco>"),
        ("0.4 0 0", "${reach} 0 0", "xacro"),
        ('<mass value="1"', '<mass value="1,5"', "not a valid URDF.*1,5"),
        ("<limit", "<other", "not a valid URDF.*shoulder.*limits"),
        ('effort="10"', 'effort="strong"', "in joint shoulder, .*strong"),
        ('xyz="0.4 0 0" rpy', 'xyz="0.4 0" rpy', "in joint elbow, "),
        ("</robot>", '<xacro:include filename="hand"/></robot>', "xacro"),
        ('lower="-3', 'lower="4', "shoulder has its lower limit above"),
        ('<child link="tip"', '<child link="fore"', "fore is the child of two joints"),
        ('<parent link="base"', '<parent link="fore"', "no chain of joints leads"),
        ('<axis xyz="0 0 1"', '<axis xyz="0 0 0"', "shoulder has an axis of length 0"),
        ("</joint>", '<mimic joint="nobody"/></joint>', "mimics 'nobody'"),
        ("</robot>", 300 * link("spare") + "</robot>", "limit of 256 links"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_urdf_names_the_cause_and_prints_nothing_else(tmp_path, arm, capfd, old, new, message):
    path = tmp_path / "toy.urdf"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SetupError, match=message):
        load_robot(path)
    assert capfd.readouterr().err == ""


def test_a_urdf_with_no_moving_joint_still_measures_keypoints(tmp_path):
    robot = make_robot(tmp_path, planar_parts(kind="fixed"), joints=[])
    values = measured(robot, keypoints=planar_keypoints(np.zeros((9, 2)))).values
    assert (values["rigidity_residual_mm"], values["mean_speed_mps"]) == approx((0, 0), abs=1e-9)


@pytest.mark.parametrize("ratings", ["", 'effort="-1" velocity="-1.0"', 'effort="" velocity="inf"'])
def test_a_rating_that_is_left_out_or_negative_is_unknown(tmp_path, ratings):
    parts = planar_parts(limit=2)
    parts[4] = parts[4].replace('effort="10" velocity="10"', ratings)
    robot = make_robot(tmp_path, parts)
    assert robot.effort_limits.tolist() == robot.speed_limits.tolist() == [np.inf, 10]
    assert robot.upper.tolist() == [2, 2]


def test_a_chain_goes_from_base_to_tip_whatever_the_order_of_its_file(tmp_path):
    assert bare_robot(tmp_path, planar_parts()[::-1]).settings.joints == ["shoulder", "elbow"]
