"""The templates, and the words and links that they share. Everything from the data is escaped."""

import re
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from physgrade import figures, reading, wording
from physgrade.scoring.axes import AXES, JERK, LEVELS, VERDICTS
from physgrade.scoring.names import dataset_path
from physgrade.store.settings import name_on_hub
from physgrade.store.status import explanation, setback


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return quote(path) + (f"?{urlencode(given, doseq=True, safe='/,')}" if given else "")


def cell_link(cell: str, /, **query: object) -> str:
    return link(f"/cells/{cell}", **query)


def clip_link(cell: str, video: str, /, **query: object) -> str:
    return link("/clip", cell=cell, video=video, **query)


def below_cell(video: str, cell: str) -> str:
    return video.removeprefix(f"{dataset_path(cell)}/")


def prose(text: str) -> Markup:
    """A message that was written for the terminal: its `commands` are set as code, and its coded reasons in words."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(wording.without_codes(text)))))


def short_name(place: object) -> str:
    """Of a Hub dataset, a folder or a file."""
    text = str(place)
    return name_on_hub(text) or PurePath(text).name


_templates = Environment(
    loader=PackageLoader("physgrade.monitor"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_HELPERS = (
    *(link, cell_link, clip_link, below_cell, short_name, setback, explanation, wording.ago, wording.clock),
    *(wording.caveats, wording.counted, wording.duration, wording.p_text, wording.percent, wording.share),
    *(figures.figure, figures.level_text, reading.frames_text, wording.without_codes),
)
_templates.globals.update({helper.__name__: helper for helper in _HELPERS})
_templates.globals.update(AXES=AXES, JERK=JERK, LEVELS=LEVELS, VERDICTS=VERDICTS)
_templates.filters.update(prose=prose)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, code: int = 200, /, **context: Any) -> HTMLResponse:
    # A path on this machine need not be valid Unicode.
    return HTMLResponse(_templates.get_template(template).render(context).encode(errors="replace"), code)
