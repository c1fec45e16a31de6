"""What every page shares: the templates, and a head that allows only its own style and script."""

from __future__ import annotations

import base64
import hashlib
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined, Template
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from grader import __version__
from grader.report import status as wording
from grader.report.escape import escape_controls
from grader.storage.cache import cache_folder

_HERE = Path(__file__).parent


def _finalize(value: object) -> object:
    return escape_controls(value) if type(value) is str else value


def text(value: str) -> Markup:
    """Escape a value for a page, as `{{ value }}` does in a template."""
    return escape(escape_controls(value))


def page_name(student: str) -> str:
    """Give the name of a student's page, quoted for use in a link."""
    return quote(student, safe="", errors="surrogatepass") + ".html"


class _CompiledTemplates(FileSystemBytecodeCache):
    """Saves a tenth of a second in each command, where the user's cache can be written."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)


def _compiled_templates() -> _CompiledTemplates | None:
    versions = f"{__version__}-{jinja2.__version__}-{sys.implementation.cache_tag}"
    try:
        return _CompiledTemplates(str(cache_folder("templates") / versions))
    except RuntimeError:  # there is no home folder, as in a browser
        return None


@cache
def _environment() -> Environment:
    environment = Environment(
        bytecode_cache=_compiled_templates(),
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # folding constants takes longer than it ever saves
    )
    environment.globals = {"wording": wording, "page_name": page_name}
    environment.filters["number"] = wording.number
    return environment


@cache
def _template(name: str) -> Template:
    return _environment().get_template(f"{name}.html")


def render(template: str, /, **values: object) -> Markup:
    """Fill in a template. Each is compiled on first use, so a run pays only for those it needs."""
    return Markup(_template(template).render(values))


def _asset(name: str) -> str:
    return (_HERE / "static" / name).read_text(encoding="utf-8")


def _allowed(content: str) -> str:
    digest = base64.b64encode(hashlib.sha256(content.encode("utf-8")).digest())
    return f"'sha256-{digest.decode('ascii')}'"


@cache
def _head(kind: str) -> str:
    style = _asset("base.css") + _asset(f"{kind}.css")
    style = re.sub(r"/\*.*?\*/|\n\s*", "", style, flags=re.DOTALL)
    script = _asset("index.js") if kind == "index" else ""
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_allowed(style)}"
    if kind == "page":
        policy += "; img-src data:"  # a picture in a notebook's cell that a marker commented on
    if script:
        policy += f"; script-src {_allowed(script)}"
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<style>{style}</style>\n" + (f"<script>{script}</script>\n" if script else "")
    )


def document(kind: str, title: str, body: Markup) -> str:
    return f"{_head(kind)}<title>{text(title)}</title>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
