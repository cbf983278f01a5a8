"""A refusal that both the output folder and the target can give."""

from physgrade.errors import SetupError


class NothingToForgetError(SetupError):
    def __init__(self, glob: str) -> None:
        super().__init__(
            f"{glob!r} matches no missing cell, so nothing was forgotten.\n"
            "A cell is missing once a run has found it gone from the source; `physgrade status` lists them."
        )
