"""`physgrade calibrate`"""

import sys
from pathlib import Path

from physgrade.cli.flags import DEFAULT_OUT, Json, Out
from physgrade.cli.terminal import note, say_json


def calibrate(*, out: Out = DEFAULT_OUT, labels: Path | None = None, json: Json = False) -> None:
    """Print a thresholds file that is fitted to real footage, or to people's ratings.

    The file goes to standard output and a report to standard error. Nothing in the output folder changes.

    Parameters
    ----------
    labels
        A CSV file of ratings, with the columns video and rating, and for segments start_frame and end_frame.
    """
    from physgrade.analysis.calibrate.folder import calibrate_stored
    from physgrade.cli.calibrate_tables import text_of
    from physgrade.store.output import OutputFolder
    from physgrade.versions import FORMAT_VERSION

    folder = OutputFolder(out)
    found = calibrate_stored(folder, labels and labels.expanduser())
    if json:
        say_json({"format_version": FORMAT_VERSION} | vars(found))
        return
    sys.stdout.buffer.write(found.thresholds.encode())  # TOML is UTF-8, whatever the terminal is.
    sys.stdout.flush()
    note(text_of(found, folder))
