"""Running whole processes under a stopwatch, in a scratch folder with homes of their own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PHYSGRADE = str(Path(sys.executable).with_name("physgrade"))
Command = list[str | Path]


def module(name: str, *arguments: object) -> Command:
    return [sys.executable, "-m", name, *map(str, arguments)]


@contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="physgrade-benchmark-") as folder:
        for name in [name for name in os.environ if name.startswith(("PREFECT_", "HF_"))]:
            del os.environ[name]
        os.environ.update(PREFECT_HOME=f"{folder}/prefect", HF_HOME=f"{folder}/hub", HF_HUB_DISABLE_TELEMETRY="1")
        yield Path(folder)


@contextmanager
def running_server(home: Path) -> Iterator[dict[str, str]]:
    """The environment in which `physgrade` uses it."""
    from physgrade.service.ports import listen
    from physgrade.service.server import own_server

    with own_server(listen(0, ""), home, temporary=False) as (api_url, _):
        yield {"PREFECT_API_URL": api_url}


def seconds(command: Command, env: dict[str, str] | None = None, show: bool = False) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=not show, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began


def peak_megabytes(command: Command, env: dict[str, str] | None = None) -> float:
    """Resident memory, summed over the process and its children. Sampling costs time, so this is never timed."""
    peak = 0
    quiet = subprocess.DEVNULL
    with psutil.Popen(command, env=os.environ | (env or {}), stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed")
    return peak / 1e6
