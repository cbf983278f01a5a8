"""The `physgrade` command. Each subcommand is a module, imported only when it is called, so that all start quickly."""

import os
import signal
import sys
import threading
from importlib.metadata import version
from types import FrameType
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from physgrade import environment
from physgrade.cli.terminal import note
from physgrade.errors import PhysgradeError, SetupError, TransientError

_COMMANDS = {
    "demo": "Score a small synthetic sample, with no network.",
    "score": "Score the cells that changed, and push the results if asked to.",
    "thresholds": "Print the commented default thresholds, to start a file from.",
    "status": "Say how the last run went, and which cells need attention.",
    "serve": "Rescore every night and whenever the thresholds change, with the monitor.",
    "ui": "Open the monitor on an output folder.",
    "show": "Read out one clip's score.",
    "compare": "Hold each method against the baseline, on the same episodes.",
    "diff": "Say which clips moved between two runs, and why.",
    "whatif": "Show what other thresholds would do, without writing anything.",
    "calibrate": "Print a thresholds file that is fitted to real footage, or to people's ratings.",
    "forget": "Drop cells that are missing from the source, with their scores.",
    "measure": "Turn robot poses into cells that can be scored.",
}

app = App(
    name="physgrade",
    help="Grades the physics of generated robot videos: which clips break it, how badly, and at which frames.",
    version=lambda: version("physgrade"),
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
    suppress_keyboard_interrupt=False,
)
for position, (name, summary) in enumerate(_COMMANDS.items()):
    app.command(f"physgrade.cli.{name}:{name}", name=name, help=summary, sort_key=position)


def interrupt(number: int, frame: FrameType | None) -> None:
    """Raises KeyboardInterrupt, but not within pydantic, which turns it into an error that Prefect then ignores."""
    while frame and not frame.f_globals.get("__name__", "").startswith("pydantic"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    again = threading.Timer(0.02, os.kill, (os.getpid(), number))
    again.daemon = True
    again.start()


def main() -> NoReturn:
    """Exits with 0 if all is done, 1 if a cell or the push failed, and 2 if nothing could start."""
    os.environ.update(environment.DEFAULTS | dict(os.environ))
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # A shell's background job must not get its Ctrl-C.
        signal.signal(signal.SIGINT, interrupt)
    try:
        code = app(print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        note(f"{error}\nAdd --help to see the options.")
        code = 2
    except PhysgradeError as error:
        note(str(error))
        code = 2 if isinstance(error, SetupError | TransientError) else 1
    except KeyboardInterrupt:
        note("Stopped.")
        code = 130
    except BrokenPipeError:  # as in `physgrade status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    sys.exit(code)
