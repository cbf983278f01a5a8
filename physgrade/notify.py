"""Telling someone of a failure, through Apprise."""

import logging
import os
import sys

# The URL is a secret, so it travels in the environment and never as a flow's parameter.
NOTIFY_VARIABLE = "PHYSGRADE_NOTIFY_URL"

logging.getLogger("apprise").disabled = True  # its messages can quote the URL


def is_valid(url: str) -> bool:
    import apprise

    return bool(apprise.Apprise().add(url))


def notify(title: str, body: str) -> None:
    if not (url := os.environ.get(NOTIFY_VARIABLE)):
        return
    import apprise

    if not apprise.Apprise(url).notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
        print("The notification could not be sent. Check the URL given to --notify.", file=sys.stderr)
