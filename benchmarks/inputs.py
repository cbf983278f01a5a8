"""The synthetic inputs of the benchmarks. Each is made when it is first asked for."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import module, seconds

_RECIPES = {
    "tree": ["make_dataset"],
    "sweep": ["make_sweep"],
    "nested-sweep": ["make_sweep", "--nested"],
    "tenfold-frames": ["make_dataset", "--frames", 10],
    "tenfold-cells": ["make_dataset", "--copies", 10],
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int

    def __getitem__(self, name: str) -> Path:
        if not (path := self.folder / f"{name}-{self.seed}").exists():
            script, *flags = _RECIPES[name]
            seconds(
                module(f"benchmarks.{script}", partial := path.with_suffix(".partial"), "--seed", self.seed, *flags)
            )
            partial.rename(path)
        return path
