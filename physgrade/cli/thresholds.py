"""`physgrade thresholds`"""

from physgrade.cli.terminal import say


def thresholds() -> None:
    """Print the commented default thresholds, to start a file from."""
    from physgrade.api import lookups

    say(lookups.thresholds().rstrip())
