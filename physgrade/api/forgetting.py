"""Forgetting cells from Python."""

from collections.abc import Sequence
from pathlib import Path

from physgrade.api.arguments import AnyPath, as_globs
from physgrade.errors import SetupError
from physgrade.publish import forgetting
from physgrade.publish.forgetting import Forgotten
from physgrade.store.output import OutputFolder

__all__ = ["Forgotten", "forget"]


def forget(
    cells: str | Sequence[str],
    *,
    out: AnyPath = "scores",
    push: bool = False,
    to: str | None = None,
    branch: str | None = None,
    pr: bool = False,
    replace: bool = False,
) -> Forgotten:
    """Drops cells that are missing from the source, with their scores, as `physgrade forget` does.

    Args:
        cells: One glob of cells, or several. Each must match a missing cell; cells that are in the source stay.
        out: The output folder.
        push: Delete them from the Hub too, in one commit.
        to: The dataset, if not the one that was pushed to last.
        branch: The branch to delete them from.
        pr: Delete them in a pull request.
        replace: Also delete published cells that came from another source.

    Raises:
        PhysgradeError: A glob matches no missing cell, or the push failed. The output folder is then unchanged.

    Example:
        >>> physgrade.forget("old_method", out="scores").cells
        ['old_method/single_arm/output/multiview/ctrlworld/makovian']
    """
    given = [name for name, value in {"to": to, "branch": branch, "pr": pr, "replace": replace}.items() if value]
    if given and not push:
        raise SetupError(f"--{given[0]} has no effect without --push. Add --push, or leave it out.")
    folder = OutputFolder(Path(out))
    destination = forgetting.destination_for(folder, to, branch, pr) if push else None
    return forgetting.forget(folder, as_globs(cells), destination, replace=replace)
