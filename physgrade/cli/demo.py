"""`physgrade demo`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from physgrade.cli.flags import ScoreFlags, Verbose
from physgrade.cli.terminal import say


def demo(
    *,
    folder: Annotated[Path, Parameter(help="Where the sample and its scores go.")] = Path("physgrade-demo"),
    verbose: Verbose = False,
) -> int:
    """Score a small synthetic sample with a task for each clip. It needs no network and no token."""
    from physgrade.cli.report import command, shown_path
    from physgrade.cli.score import score
    from physgrade.sample.tree import A_CLIP_THAT_JUMPS, write_sample
    from physgrade.store.output import OutputFolder

    source, out = folder.absolute() / "synthetic", OutputFolder(folder / "scores")
    write_sample(source)
    say(f"Made a synthetic sample in {shown_path(source)}. It is a made-up arm, and says nothing of any model.\n")
    code = score(str(source), flags=ScoreFlags(out=out.root, force=True), verbose=verbose)
    say(f"To read one clip: {command('show', out, A_CLIP_THAT_JUMPS)}")
    say(f"To compare the methods: {command('compare', out)}")
    return code
