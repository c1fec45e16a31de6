"""What a finished figure cannot tell, noted while it is drawn.

That is which lines of the code drew it, which of its texts a library added unasked, which of its
error bars come from random samples, and which shapes are violins. Where nothing was noted, all of
it counts as the author's.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import Any

from grader.values.kinds.plots import violins

_PLOTTERS = ("pandas", "seaborn", "datascience", "sklearn", "statsmodels", "scipy")
_LIBRARIES = (*_PLOTTERS, "matplotlib", "mpl_toolkits", "numpy", "networkx", "contextlib", "grader")
_TEXT_OPTIONS = ("title", "label", "xlabel", "ylabel", "axlabel")
_DRAW_INTERVALS = ("plot_errorbars", "fill_between", "fill_betweenx", "errorbar")
_MOST_LINES = 200


def _library(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _calls() -> tuple[list[FrameType], FrameType | None]:
    """List the libraries' running calls, innermost first, and the author's that led to them."""
    calls = []
    frame: FrameType | None = sys._getframe()
    while frame and _library(frame) in _LIBRARIES:
        calls.append(frame)
        frame = frame.f_back
    return calls, frame


def _note_line(artist: Any, author: FrameType | None) -> None:
    figure = getattr(artist.figure, "figure", None)  # the whole of it, for a subfigure
    if author and figure:
        lines = vars(figure).setdefault("_grader_lines", {})
        if len(lines) < _MOST_LINES:
            lines[author.f_code.co_filename, author.f_lineno] = None


def _was_asked_for(text: str, call: FrameType) -> bool:
    """Whether the call that the author made names this text."""
    if call.f_code.co_name.startswith(("set", "add_legend")):
        return True
    given = [call.f_locals]
    for name in ("kwargs", "kwds", "cbar_kws"):
        given += [options[name] for options in given if type(options.get(name)) is dict]
    values = [options.get(name) for options in given for name in _TEXT_OPTIONS]
    texts = [item for value in values for item in (value if type(value) is list else [value])]
    return any(type(item) is str and item == text for item in texts)


def _note_text(artist: Any, *args: Any) -> None:
    text = artist.get_text()
    if not text:
        return
    calls, author = _calls()
    plotters = [call for call in calls if _library(call) in _PLOTTERS]
    artist._grader_is_automatic = bool(plotters) and not _was_asked_for(text, plotters[-1])
    if not any(call.f_code.co_name == "draw" for call in calls):
        _note_line(artist, author)


def _sampling(calls: list[FrameType]) -> str:
    """Say whether seaborn is drawing a confidence interval: "", by "default", or as "asked"."""
    if not any(call.f_code.co_name in _DRAW_INTERVALS for call in calls):
        return ""
    for call in reversed(calls):
        if _library(call) != "seaborn":
            continue
        name, given = call.f_code.co_name, call.f_locals
        if name == "regplot":
            return "default" if given.get("ci") == 95 else "asked"
        method = given.get("errorbar")
        if (method[0] if type(method) is tuple else method) == "ci":
            defaults = getattr(call.f_globals.get(name), "__kwdefaults__", None) or {}
            return "default" if method is defaults.get("errorbar") else "asked"
    return ""


def _note_artist(axes: Any, artist: Any = None, *args: Any) -> None:
    calls, author = _calls()
    _note_line(axes, author)
    if artist is None:
        return
    if how := _sampling(calls):
        artist._grader_sampling = how
    for call in calls:
        if call.f_code.co_name in violins.READERS:
            artist._grader_violins = violins.READERS[call.f_code.co_name](call.f_locals)


def _follow(owner: Any, name: str, note: Callable[..., None]) -> None:
    method = getattr(owner, name)

    @wraps(method)
    def followed(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        note(*args)
        return result

    setattr(owner, name, followed)


def watch(on_save: Callable[..., None], on_show: Callable[..., None]) -> None:
    """Start taking notes, if matplotlib is imported and they are not being taken."""
    figure = getattr(sys.modules.get("matplotlib.figure"), "Figure", None)
    if figure is None or hasattr(figure, "_grader_is_watched"):
        return
    figure._grader_is_watched = True
    _follow(figure, "savefig", on_save)
    _follow(figure, "show", on_save)
    if hasattr(pyplot := sys.modules.get("matplotlib.pyplot"), "show"):
        _follow(pyplot, "show", on_show)  # since the code may choose a back end of its own
    _follow(sys.modules["matplotlib.text"].Text, "set_text", _note_text)
    for name in ("add_line", "add_collection", "add_patch", "add_image"):
        _follow(sys.modules["matplotlib.axes"].Axes, name, _note_artist)


def lines_that_drew(figure: Any) -> tuple[tuple[str, int], ...]:
    return tuple(getattr(figure, "_grader_lines", ()))


def is_automatic(text: Any) -> bool:
    return getattr(text, "_grader_is_automatic", False)


def sampling_of(artist: Any) -> str:
    return getattr(artist, "_grader_sampling", "")


def violins_of(artist: Any) -> violins.Violins | None:
    return getattr(artist, "_grader_violins", None)
