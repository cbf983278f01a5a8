"""What can go wrong at the stand-in."""

from dataclasses import dataclass, field

from tests.standin_hub.web import Json


@dataclass
class Faults:
    latency_s: float = 0  # added to every Hub request
    # Each: {"status": 429, "count": 2, "kind": "tree" (default any), "skip": 0, "reset_s": 1}, and optionally
    # "message" and "headers". The kinds are those of `ROUTES`.
    errors: list[Json] = field(default_factory=list)
    truncate: int = 0  # the next N file bodies stop halfway and the connection closes
    corrupt: int = 0  # the next N file bodies have the right size and wrong bytes
    trickle: int = 0  # the next N bodies of `trickle_kind` come a byte at a time
    trickle_kind: str = "download"
    commit_504: int = 0  # the next N commits are applied, then answered 504
    late_commit: int = 0  # the next N commits are answered 504, and applied `late_s` later if they still fit
    late_s: float = 3
    foreign_commit: int = 0  # someone else's commit lands just before each of our next N
    foreign_path: str = "foreign.txt"  # the file that it writes
    access: str = "write"  # or read_only, pr_only, gated, private, bad_token, expired_token
    phantom_mp4: int = 0  # one commit on main, at once, adding N mp4s under <cell>/videos/
