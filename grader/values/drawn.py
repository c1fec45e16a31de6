"""The figures that code in a worker leaves drawn, without returning them.

This module is also the worker's matplotlib back end. It draws as Agg does, but `plt.show()` ends
the open figures, as it does in a notebook or with a window, so what is drawn next starts afresh.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from grader.values.codec import Unusable, encode
from grader.values.kinds.plots import origins
from grader.values.kinds.plots.figures import read_all, read_figure
from grader.values.kinds.plots.standin import LeftDrawn, Plot

BACKEND = f"module://{__name__}"


class _Saved(NamedTuple):
    """A figure as it was saved, since it may then be cleared and drawn on again."""

    figure: Any
    artists: list[Any]
    plot: Plot

    def is_still_drawn(self) -> bool:
        return not set(self.artists).isdisjoint(_artists_of(self.figure))


_shown: list[Any] = []  # figures that were shown or saved since the load or the case began
_from_load: list[Any] = []


def __getattr__(name: str) -> Any:
    if name != "FigureCanvas":
        raise AttributeError(name)
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    origins.watch(_keep_saved, show)
    globals()[name] = FigureCanvasAgg  # pyplot goes on to copy the module's names
    return FigureCanvasAgg


def _open_figures() -> list[Any]:
    registry = getattr(sys.modules.get("matplotlib._pylab_helpers"), "Gcf", None)
    managers = registry.get_all_fig_managers() if registry else []
    return [manager.canvas.figure for manager in sorted(managers, key=lambda m: m.num)]


def _artists_of(figure: Any) -> list[Any]:
    kinds = ("lines", "patches", "collections", "images")
    return [artist for axes in figure.axes for kind in kinds for artist in getattr(axes, kind)]


def _keep_saved(figure: Any, *args: Any) -> None:
    _shown.append(_Saved(figure, _artists_of(figure), read_figure(figure)))


def _so_far() -> list[Any]:
    """List each figure that has been drawn, once."""
    found: dict[Any, Any] = {}
    for entry in _shown + _open_figures():
        if type(entry) is not _Saved:
            found[entry] = entry
        elif entry.is_still_drawn():
            found[entry.figure] = entry.figure
        elif entry.artists:
            found[entry.artists[0]] = entry.plot
    return list(found.values())


def show(*args: Any, **kwargs: Any) -> None:
    """Keep the open figures as drawn, and close them. A notebook does this as each cell ends."""
    if figures := _open_figures():
        _shown.extend(figures)
        sys.modules["matplotlib._pylab_helpers"].Gcf.destroy_all()


end_cell = show


def begin_case() -> None:
    """Start with no figure, whatever ran before."""
    if "matplotlib" in sys.modules:
        origins.watch(_keep_saved, show)
        show()
        _shown.clear()


def end_load() -> None:
    """Set aside the figures that the file's top-level code drew."""
    show()
    _from_load[:] = _so_far()
    _shown.clear()


def add_plots(namespace: dict[str, Any], names: Iterable[str]) -> None:
    """Define those of the names that are `plot_1`, `plot_2` and so on, unless the file does."""
    if namespace.get("__name__") != "__main__":  # it was loaded for its functions
        return
    for name in names:
        if found := re.fullmatch(r"plot_([1-9]\d{0,2})", name):
            namespace.setdefault(name, LeftDrawn(list(_from_load), int(found[1])))


def collect() -> str:
    """Encode a list of the figures that the case has drawn so far. "" if there are none."""
    if "matplotlib" not in sys.modules:
        return ""
    plots = read_all(_so_far())
    try:
        return encode(plots) if plots else ""
    except Unusable as problem:  # it may be one that nobody asked for, so the step has not failed
        return encode([Plot("", [], str(problem), [])])
