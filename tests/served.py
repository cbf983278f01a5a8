"""A running `physgrade serve`, and waiting for what it does."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from physgrade.store import history
from physgrade.store.output import OutputFolder


def wait_for(condition, what, seconds=120):
    """Gives the condition's first true value. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def wait_for_run(out, condition=lambda run: True):
    """The newest finished run that meets the condition."""
    folder = OutputFolder(out)
    return wait_for(lambda: next((r for r in history.runs(folder) if r.finished and condition(r)), None), "a run")


class Served:
    def __init__(self, command, folder, environment):
        self._log = Path(tempfile.mkdtemp(dir=folder, prefix=".serve-")) / "log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--port", "0", "--prefect-port", "0"], cwd=folder, env=environment, stdout=log, stderr=log
            )

    def __enter__(self):
        try:
            self.wait_for_output("The scores are")
        except BaseException:
            self.process.kill()
            raise
        self.monitor_url, self.prefect_url, self.retry_deployment = (
            re.search(rf"{name}: .*?(\S+)\n", self.output)[1] for name in ("Monitor", "Prefect", "Retry")
        )
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        print(self.output)  # pytest shows it if the test failed

    @property
    def output(self):
        return self._log.read_text()

    def wait_for_output(self, text):
        wait_for(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output, self.output
