"""`physgrade thresholds`"""

from importlib.resources import files

from physgrade.cli.terminal import say


def thresholds() -> None:
    """Print the commented default thresholds, to start a file from."""
    say(files("physgrade.scoring").joinpath("thresholds.toml").read_text("utf-8").rstrip())
