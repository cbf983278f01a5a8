"""The command as a child process of the Python API. Its one argument is the command's arguments, as JSON."""

import sys

import orjson

from physgrade.cli import main
from physgrade.service.lifeline import end_with_parent

if __name__ == "__main__":
    end_with_parent()
    sys.argv[1:] = orjson.loads(sys.argv[1])
    main()
