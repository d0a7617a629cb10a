"""The picture as one page that works offline and makes no request."""

import base64
import gzip
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from bayplan.report import outline
from bayplan.report.escaping import printable
from bayplan.report.html import wording
from bayplan.results.picture import Picture
from bayplan.results.words import count, listed

# Each is joined in this order. The scripts share one scope.
_STYLES = ("theme", "layout", "steps", "bay", "inspector")
_SCRIPTS = ("dom", "model", "parts", "find", "bay", "inspector", "steps", "keyboard", "links", "main")
_PACKED_FROM = 250_000  # bytes of JSON


def render(picture: Picture) -> str:
    style = "\n".join(_read(f"styles/{name}.css") for name in _STYLES)
    script = "\n".join(_read(f"scripts/{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.globals |= {"count": count, "listed": listed}
    data_type, data = _data(picture)
    steps = wording.step_views(picture)
    return (
        environment.from_string(_read("page.html.j2")).render(
            plan=picture.plan,
            verdict=wording.verdict(picture.plan),
            steps=steps,
            opening=wording.opening(steps),
            gaps=list(outline.by_reason(picture.plan.not_modelled).items()),
            policy=Markup(policy),
            style=Markup(style),
            script=Markup(script),
            data_type=data_type,
            data=Markup(data),
        )
        + "\n"
    )


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _data(picture: Picture) -> tuple[str, str]:
    """What the scripts draw, with no character that could end its element; and its media type."""
    drawn = {name: getattr(picture, name) for name in ("nodes", "pods", "workloads", "reasons", "frames")}
    encoded = msgspec.json.encode(_all_visible(msgspec.to_builtins(drawn)))
    if len(encoded) < _PACKED_FROM:
        return "application/json", encoded.decode().replace("<", "\\u003c")
    return "application/gzip", base64.b64encode(gzip.compress(encoded, 6, mtime=0)).decode()


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _all_visible(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_visible(each) for key, each in value.items()}
    return list(map(_all_visible, value)) if isinstance(value, list | tuple) else _visible(value)
