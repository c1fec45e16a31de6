"""How the figures that a step left drawn count beside the value that it returned.

All arguments are encoded text. A step's `drawn` is a list of plots, or "" if there were none.
"""

from __future__ import annotations

from typing import Any

from grader.values.codec import children, decode, encode
from grader.values.compare import same
from grader.values.comparison import Comparison
from grader.values.kinds.plots import candidates
from grader.values.kinds.plots.comparing import nearest
from grader.values.kinds.plots.standin import Plot


def plots_in(value: Any) -> list[Plot]:
    """List the plots in a decoded value, at any depth."""
    if type(value) is Plot:
        return candidates(value)
    return [plot for child in children(value) for plot in plots_in(child)]


def drawn_plots(drawn: str) -> list[Plot]:
    return plots_in(decode(drawn)) if drawn else []


def required_value(value: str) -> str:
    """Give a reference's variable as the answer: `plot_2` is that figure, without the others."""
    plot = decode(value)
    return encode(plot.alone()) if type(plot) is Plot and plot.panels else value


def required_figures(value: str, drawn: str, how: Comparison) -> str:
    """Give the figures that a student must draw. A plot that is returned is compared there."""
    if not drawn or how.plots == "ignore":
        return ""
    return "" if any(plot.panels for plot in plots_in(decode(value))) else drawn


def offered_value(wanted: str, wanted_drawn: str, value: str, drawn: str) -> str:
    """Give the value to judge, since a plot counts whether it is returned or left drawn."""
    if not (drawn or wanted_drawn):
        return value
    actual = decode(value)
    if wanted_drawn:
        return "null" if wanted == "null" and plots_in(actual) else value
    is_missing = actual is None or (type(actual) is Plot and not actual.panels)
    if is_missing and type(decode(wanted)) is Plot and (plots := drawn_plots(drawn)):
        return encode(Plot("", [], "", [plot.alone() for plot in plots]))
    return value


def first_wrong_figure(
    wanted_drawn: str, value: str, drawn: str, how: Comparison
) -> tuple[Plot, Plot | None] | None:
    """Find a required figure that the student did not draw, and theirs that is nearest to it."""
    if wanted_drawn in ("", drawn):
        return None
    unused = drawn_plots(drawn) or plots_in(decode(value or "null"))
    missing = []
    for expected in drawn_plots(wanted_drawn):
        found = next(
            (n for n, plot in enumerate(unused) if same(expected, plot.alone(), how)), None
        )
        if found is None:
            missing.append(expected)
        else:
            del unused[found]
    if not missing:
        return None
    return missing[0], nearest(missing[0], unused).alone() if unused else None
