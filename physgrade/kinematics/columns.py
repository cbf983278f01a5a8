"""Which column of a log holds which joint."""

import re
from difflib import get_close_matches

from physgrade.errors import InputError
from physgrade.kinematics.logs import Log
from physgrade.kinematics.robot import Robot
from physgrade.kinematics.robot_file import LogFormat

_PADDING = re.compile(r"^k(?=[A-Z])|\.pos(ition)?$|[_-]joint$")


def match_columns(log: Log, robot: Robot, log_format: LogFormat) -> tuple[Robot, list[int]]:
    """The robot as far as this log describes it, and the column of `q` for each of its joints."""
    assert log.q is not None
    joints, n_columns = robot.settings.joints, log.q.shape[1]
    names = _names(log, n_columns)
    if log_format.columns is not None:
        columns = [_column(wanted, names, n_columns) for wanted in log_format.columns]
        if len(set(columns)) < len(columns):
            raise InputError("has a column that `columns` gives to two joints. Correct the robot file.")
        return robot, columns
    found = {joint: column for joint in joints if (column := _named(joint, names)) is not None}
    if len(set(found.values())) == len(found):
        if len(found) == len(joints):
            return robot, list(found.values())
        if robot.is_bare and _are_whole_limbs(set(found), n_columns, robot):
            return robot.with_only(list(found)), list(found.values())
    # The names that do fit must agree with the order of `joints`, if that is to be used.
    if not log.is_in_joint_order or any(joints.index(joint) != column for joint, column in found.items()):
        raise InputError(
            f"has no column named after {', '.join(joint for joint in joints if joint not in found) or 'each joint'}. "
            f"Its {n_columns} columns are {', '.join(names) or 'not named'}. In the robot file, list the logged joints "
            "under `joints`, and the name or index of each one's column under `columns`."
        )
    if n_columns != len(joints):
        raise InputError(
            f"has `q` of shape {log.q.shape}, where frames x {len(joints)} belongs, for "
            f"{', '.join(joints) or 'no joints'}. In the robot file, correct `joints`, or choose with `columns`."
        )
    if robot.has_doubtful_order:
        raise InputError(
            "has columns without names, and the URDF lists joints before their parents, so it does not tell their "
            "order. List them under `joints` in a robot file, in the order of the columns."
        )
    return robot, list(range(n_columns))


def is_ordered_by_name(log: Log, robot: Robot) -> bool:
    """Whether the log names a column for each joint, so that their order is certain."""
    assert log.q is not None
    names = _names(log, log.q.shape[1])
    return all(_named(joint, names) is not None for joint in robot.settings.joints)


def _names(log: Log, n_columns: int) -> list[str]:
    if (names := log.joint_names) is None:
        return []
    if names.dtype.kind not in "US" or names.shape != (n_columns,):
        raise InputError(f"has `joint_names` that are not {n_columns} strings. Save one for each column of `q`.")
    return [name.decode(errors="replace") if isinstance(name, bytes) else name for name in names.tolist()]


def _plain(name: str) -> str:
    """The same for `left_elbow_joint`, `left_elbow.pos` and Unitree's `kLeftElbow`."""
    return re.sub(r"[\W_]", "", _PADDING.sub("", name)).lower()


def _named(wanted: str, names: list[str]) -> int | None:
    """None unless exactly one column has that name."""
    for spelling in (str, _plain):
        fitting = [column for column, name in enumerate(names) if spelling(name) == spelling(wanted)]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None


def _column(wanted: int | str, names: list[str], n_columns: int) -> int:
    column = _named(wanted, names) if isinstance(wanted, str) else wanted
    if column is not None and column < n_columns:
        return column
    if isinstance(wanted, int):
        found = f"its {n_columns} are counted from 0"
    else:
        nearest = ", ".join(get_close_matches(wanted, names, cutoff=0))
        found = f"nearest names: {nearest}" if names else "it has no `joint_names`"
    raise InputError(
        f"has no single column {wanted!r} ({found}). Correct `columns` in the robot file; "
        "real footage can have its own, under [gt]."
    )


def _are_whole_limbs(logged: set[str], n_columns: int, robot: Robot) -> bool:
    """Whether the other joints were not logged at all, as the legs of a humanoid that works with its arms.

    Where a limb is matched in part, its other joints are more likely there under other names.
    """
    if len(logged) == n_columns:
        return True
    urdf, joints = robot.urdf, robot.settings.joints
    below = {joint: urdf.joints_below(joint).intersection(joints) for joint in joints}
    splits_a_limb = any(
        len(below[parent]) == len(below[child]) + 1 and (parent in logged) != (child in logged)
        for parent in joints
        for child in below[parent]
    )
    return 2 * len(logged) > n_columns and not splits_a_limb
