"""Grades the physics of generated robot videos: which clips break it, how badly, and at which frames.

Each name is imported when it is first used, so that importing physgrade is quick and changes nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from physgrade.api.analyses import calibrate, compare, diff, whatif
    from physgrade.api.background import serve, ui
    from physgrade.api.forgetting import Forgotten, forget
    from physgrade.api.grading import grade
    from physgrade.api.lookups import Clip, show, status, thresholds
    from physgrade.api.pipelines import RunResult, demo, measure, score
    from physgrade.api.robot import Robot
    from physgrade.api.tables import Scores, load
    from physgrade.errors import PhysgradeError

__all__ = [
    "Clip",
    "Forgotten",
    "PhysgradeError",
    "Robot",
    "RunResult",
    "Scores",
    "calibrate",
    "compare",
    "demo",
    "diff",
    "forget",
    "grade",
    "load",
    "measure",
    "score",
    "serve",
    "show",
    "status",
    "thresholds",
    "ui",
    "whatif",
]

_MODULES = {
    "api.analyses": ("calibrate", "compare", "diff", "whatif"),
    "api.background": ("serve", "ui"),
    "api.forgetting": ("Forgotten", "forget"),
    "api.grading": ("grade",),
    "api.lookups": ("Clip", "show", "status", "thresholds"),
    "api.pipelines": ("RunResult", "demo", "measure", "score"),
    "api.robot": ("Robot",),
    "api.tables": ("Scores", "load"),
    "errors": ("PhysgradeError",),
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
