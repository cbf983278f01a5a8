"""`physgrade forget`"""

from typing import Annotated

from cyclopts import Parameter

from physgrade.cli.flags import DEFAULT_OUT, Out
from physgrade.cli.terminal import say
from physgrade.wording import counted

_PUSH = Parameter(group="Deleting from the Hub")


def forget(
    *globs: Annotated[str, Parameter(name="GLOB", help="A glob of cells, or a folder above them, such as a method.")],
    out: Out = DEFAULT_OUT,
    push: Annotated[bool, _PUSH] = False,
    to: Annotated[str | None, _PUSH] = None,
    branch: Annotated[str | None, _PUSH] = None,
    pr: Annotated[bool, _PUSH] = False,
    replace: Annotated[bool, _PUSH] = False,
) -> None:
    """Drop cells that are missing from the source, with their scores.

    Args:
        push: Delete them from the Hub too, in one commit.
        to: The dataset, if not the one that was pushed to last.
        branch: The branch to delete them from.
        pr: Delete them in a pull request.
        replace: Also delete published cells that came from another source.
    """
    from physgrade.api.forgetting import forget as forget_cells

    forgotten = forget_cells(globs, out=out, push=push, to=to, branch=branch, pr=pr, replace=replace)
    for cell in sorted({*forgotten.cells, *forgotten.published_cells}):
        say(cell)
    say(f"Forgot {counted(len(forgotten.cells), 'cell')} in {out}.")
    if commit := forgotten.push:
        deleted = f"Deleted {counted(len(forgotten.published_cells), 'cell')} from {commit.repo} ({commit.ref})"
        say(f"{deleted} as {commit.revision}: {commit.url}" if commit.n_files else f"{commit.repo} has none of them.")
