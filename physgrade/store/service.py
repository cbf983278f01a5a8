"""What `physgrade serve` tells those who read its output folder."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from physgrade.store.files import write_atomically
from physgrade.store.output import OutputFolder, is_held, read_model
from physgrade.versions import FORMAT_VERSION


class ServiceRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    cron: str
    timezone: str
    next_run: datetime
    last_due: datetime | None = None  # the scheduled time that passed last
    thresholds: Path | None = None
    monitor_url: str
    prefect_url: str
    is_running: bool = True

    @classmethod
    def read(cls, out: OutputFolder) -> Self | None:
        """None if the folder was never served."""
        if record := read_model(cls, out.store / "service.json"):
            record.is_running = is_held(service_lock(out))
        return record

    def write(self, out: OutputFolder) -> None:
        write_atomically(out.store / "service.json", self.model_dump_json(exclude={"is_running"}).encode())


def service_lock(out: OutputFolder) -> Path:
    """Held for as long as the folder is served."""
    return out.store / "service.lock"
