"""A student's Markdown or saved HTML, made safe to put in a page.

Only text, tables, formulas and pictures that the notebook itself holds come through. Nothing can
run, load from elsewhere, take input, or borrow one of the page's own ids, classes or keys.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.report.escape import escape_controls
from grader.report.markup import text

_MAX_MARKDOWN = 50_000  # characters; a longer cell is shown as it was typed
_MAX_FORMULA = 2_000
_MACRO = re.compile(r"\\(?:def|(?:re)?new|Declare)")  # a few of these can expand without end
_TAGS = {
    *("p", "div", "span", "br", "hr", "blockquote", "pre", "code", "a", "img", "center"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd"),
    *("b", "strong", "i", "em", "u", "s", "del", "ins", "sub", "sup", "mark", "font"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"),
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
    *("menclose", "mpadded", "mphantom", "small", "big", "tt", "kbd", "figure", "figcaption"),
}
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "th": {"colspan", "rowspan"},
    "td": {"colspan", "rowspan"},
    "math": {"display"},
    "mi": {"mathvariant"},
    "mo": {"stretchy"},
    "mfrac": {"linethickness"},
}
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)"""
_TAG_OR_BRACKET = re.compile(
    rf"(</?(?:{'|'.join(sorted(_TAGS))})(?:{_ATTRIBUTE})*\s*/?>|<!--.{{0,2000}}?-->)|<",
    re.IGNORECASE | re.DOTALL,
)
_ABSENT_PICTURE = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="28"><text x="8" y="19" '
    'font-family="sans-serif" font-size="14">A picture that is not inside the notebook</text></svg>'
)


def _known_tags_only(html: str) -> str:
    """Keep `List<int>` or `a<b and c>d` as text. As tags, they would vanish from an answer."""
    return _TAG_OR_BRACKET.sub(lambda found: found[1] or "&lt;", html)


def _formula(tex: str, options: Mapping[str, Any] | None = None) -> str:
    """MathML, or else the formula as it was typed."""
    is_inline = options is not None and not options["display_mode"]
    typed = f"<code>{text(tex)}</code>"
    if len(tex) > _MAX_FORMULA or _MACRO.search(tex):
        return typed
    try:
        return convert(tex, display="inline" if is_inline else "block")
    except Exception:  # its errors have no common class
        return typed


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=_formula)
    return parser.use(amsmath_plugin, renderer=_formula)


@lru_cache(maxsize=2048)  # a page is fetched again after each mark, and a class shares its prompts
def _unsafe_html(markdown: str) -> str:
    return _known_tags_only(_parser().render(markdown))


def safe_html(html: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """`pictures` holds data: URLs, by the address that the HTML has for each."""

    def allowed(tag: str, name: str, value: str) -> str | None:
        if name == "src":
            held = (pictures or {}).get(unquote(value)) or value
            return held if held.startswith("data:image/") else _ABSENT_PICTURE
        if name == "href" and not value.startswith(("https://", "http://")):
            return None
        return value

    return Markup(
        nh3.clean(
            escape_controls(html),
            tags=_TAGS,
            attributes={"*": set(), **_ATTRIBUTES},
            attribute_filter=allowed,
            url_schemes={"http", "https", "data", "attachment"},
            set_tag_attribute_values={"a": {"target": "_blank"}},
        )
    )


def rendered(markdown: str, pictures: Mapping[str, str] | None = None) -> Markup:
    if len(markdown) > _MAX_MARKDOWN:
        return Markup("<pre>{}</pre>").format(text(markdown))
    return safe_html(_unsafe_html(markdown), pictures)
