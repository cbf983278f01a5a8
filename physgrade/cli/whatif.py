"""`physgrade whatif`"""

from pathlib import Path

from physgrade.cli.compare import Baseline
from physgrade.cli.flags import DEFAULT_OUT, Json, Out
from physgrade.cli.terminal import say, say_json
from physgrade.scoring.names import BASELINE_METHOD


def whatif(
    *, thresholds: Path, out: Out = DEFAULT_OUT, baseline: Baseline = BASELINE_METHOD, json: Json = False
) -> None:
    """Show what other thresholds would do, without writing anything.

    Parameters
    ----------
    thresholds
        The thresholds file to try.
    """
    from physgrade.analysis.whatif.folder import whatif_stored
    from physgrade.cli.whatif_tables import text_of
    from physgrade.store.output import OutputFolder
    from physgrade.store.settings import load_thresholds
    from physgrade.versions import FORMAT_VERSION

    found = whatif_stored(OutputFolder(out), load_thresholds(thresholds.expanduser()), baseline)
    if json:
        say_json({"format_version": FORMAT_VERSION} | vars(found))
    else:
        say(text_of(found, baseline))
