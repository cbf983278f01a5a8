"""What may be published of text that comes from the data or from this machine.

Such text can hold paths, passwords and signed URLs in any spelling, so nothing is cut out of it. It is either plain
from end to end, or it is replaced by the parts of it that we know.
"""

import hashlib
import re
from functools import lru_cache

from physgrade.errors import one_line

WITHHELD = " (the rest is not published)"
_LONGEST_PLAIN = 200

_CODES = "missing_input|too_few_frames|unobservable|degenerate_input"  # the scorers' kinds of reason
_EXCEPTION = r"(?:[A-Z][a-z]*){1,6}(?:Error|Exception)"
_IDENTIFIER = r"[a-z]{1,20}(?:_[a-z]{1,20}\d?){1,6}"
_WORD = rf"(?:{_IDENTIFIER}|[A-Za-z][a-z]{{0,19}}(?:-[a-z]{{1,12}})?|[A-Z]{{2,5}}|NaN|\d{{1,7}}(?:\.\d{{1,4}})?%?)"
# Short words and numbers, after any codes. That leaves no room for a slash, a dotted name or a random string.
_PLAIN = re.compile(
    rf"(?:(?:{_IDENTIFIER}|error|unobservable|{_EXCEPTION}): ?){{0,3}}{_WORD}(?:(?:[,;:.]? |[,<>]){_WORD})*\.?"
)
_NAMES_A_SECRET = re.compile(r"(?<![a-z])(?:passw|pwd|token|secret|key(?![a-z])|credential|signature|bearer)", re.I)

_KNOWN_PHRASES = (
    "changed in the bucket",
    "arrived damaged from the Hub",
    "the Hub is unavailable",
    "the Hub is limiting requests",
    "the Hub cannot be reached",
    "the Hub did not answer",
    "the Hub refused",
    "the Hub rejected",
    "no clip that can be scored",
    "Git LFS pointer",
    "not valid JSON",
    "not UTF-8",
    "ends in the middle of a record",
    "has no records",
    "over the limit",
    "out of memory",
    "no space left",
    "permission denied",
    "no such file",
    "moov atom not found",
    "cannot decode",
    "cannot open",
    "timed out",
    "logged unlike the others",
    "is missing",
)
_KNOWN_PARTS = (
    re.compile(rf"^(?:{_CODES})\b"),
    re.compile(rf"(?<![^\s.:]){_EXCEPTION}(?=[:( ]|$)"),
    re.compile(r"(?:\b(?:pred|gt)/)?(?:results\.jsonl|traces_index\.jsonl|traces\.npz|summary\.json)(?:, line \d+)?"),
)

_MAY_BE_MORE_THAN_A_PATH = re.compile(r"""^[\s$]|[:?'"`\u201c\u2018=(\[<%]""")
_QUOTED = re.compile(r"""[\w(\[]*(['"])(.*)\1[,)\]]*""")  # as Python prints bytes, a Path or a tuple
# An absolute path or a URL after a `=`, or after an opening bracket or quote, as in the text of any object.
_EMBEDDED = re.compile(
    r"""(?:[=(\[<]|(?<![^\s=(\[{<,])['"`\u201c\u2018])((?:~?/|\.\./|[A-Za-z][\w+.-]*:[/\\])[^'"`\u201d\u2019>]*)"""
)
_ENCODED_SCHEME = re.compile(r"[a-z][\w+.-]+%3A%2F", re.I)
_SCHEME = re.compile(r"^[A-Za-z][\w+.:-]+://")
# As in user@host:path or [::1]:path, or a drive, or an environment variable.
_HOST = re.compile(r"^[^/]*@[^/]*:|^(?:[\w.-]+|\[[\da-fA-F:]+\]):(?=.*/)|^(?:\$\{?[A-Z_]+\}?|%[A-Z_]+%)(?=/)")
_QUERY = re.compile(r"\?[^/]*=.*|(?<=\.[a-z]\w\w)[?;][^/]*$")


@lru_cache(maxsize=1024)  # a run gives the same few reasons for all its clips
def public_reason(text: str) -> str:
    """Why a clip or a cell has no score, as it may be published. Applying this again changes nothing.

    `missing_input:keypoints` stays as it is, and `OSError: cannot open /home/x/a.mp4` becomes
    `OSError: cannot open (the rest is not published)`.
    """
    text = one_line(text)
    if len(text) <= _LONGEST_PLAIN and _PLAIN.fullmatch(text) and not _NAMES_A_SECRET.search(text):
        return text
    parts = [found[0] for pattern in _KNOWN_PARTS if (found := pattern.search(text))]
    parts += [phrase for phrase in _KNOWN_PHRASES if phrase.lower() in text.lower()][:1]
    return (": ".join(parts) or "an error") + WITHHELD


def public_name(text: str) -> str:
    """A reader's name, as it may be published. Of a path or a URL, that is the name of its file."""
    if re.fullmatch(r"[\w.,+() -]{1,200}", text):
        return text
    file_name = re.split(r"[/\\]", path_without_address(text).rstrip("/"))[-1]
    if re.fullmatch(r"[\w.+-]{1,200}", file_name):
        return file_name
    return f"reader {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def path_without_address(text: str) -> str:
    """The folders and the file that a path or a URL names: no quotes, colours, host, user, password or query.

    What lay on another host becomes an absolute path.
    """
    if text.isprintable() and not _MAY_BE_MORE_THAN_A_PATH.search(text):
        return text
    text = text.strip() if text.isprintable() else one_line(text)
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[2]
    if _ENCODED_SCHEME.match(text):
        text = re.sub("%([0-7][0-9A-Fa-f])", lambda code: chr(int(code[1], 16)), text)
    if not (text.startswith("/") or _SCHEME.match(text)) and (embedded := _EMBEDDED.search(text)):
        text = embedded[1].rstrip(")]}")
    if not _SCHEME.match(text):
        return _QUERY.sub("", _HOST.sub("/", text.replace("\\", "/")))
    # A password may hold slashes, so all before the last `@` goes, and then the host.
    path = _SCHEME.sub("", text).partition("?")[0].rpartition("@")[2].partition("/")[2]
    return "/" + re.split("[#;&]|%3[Ff]", path)[0]
