"""One real axis: its names, its limits and its unit. Times of any library become days."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

from grader.values.kinds.plots.standin import Axis, Layer

_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_Convert = Callable[[list[float]], list[float]]


def _tick_names(axis: Any, *, is_categories: bool) -> dict[float, str]:
    """Read the ticks' labels where they are categories, or were set by hand."""
    from matplotlib import ticker

    formatter = axis.get_major_formatter()
    function = getattr(getattr(formatter, "func", None), "func", None)
    is_by_hand = getattr(function, "__name__", "") == "_format_with_dict"  # from set_ticklabels
    if not (is_by_hand or is_categories or isinstance(formatter, ticker.FixedFormatter)):
        return {}
    places = [float(place) for place in axis.get_majorticklocs()]
    texts = [*map(str, formatter.format_ticks(places))]
    if (
        is_categories and places and not (is_by_hand and any(texts))
    ):  # some ticks may be left out for room
        return {float(place): str(name) for name, place in axis.units._mapping.items()}
    low, high = sorted(axis.get_data_interval())
    names = zip(places, texts, strict=True)
    return {place: name for place, name in names if name and low - 0.5 < place < high + 0.5}


def _periods(counts: Any, frequency: Any) -> Any:
    import numpy
    import pandas

    whole = numpy.asarray(counts).astype("int64")
    step = pandas.Period("2000-01-03", frequency).freq.base
    return pandas.arrays.PeriodArray(whole, dtype=pandas.PeriodDtype(step))


def _from_periods(frequency: Any, ends: dict[float, float]) -> _Convert:
    """pandas counts a time series in periods. `ends` gains those that are longer than a day."""
    import numpy

    def days(counts: list[float]) -> list[float]:
        whole = numpy.floor(counts)
        start, end = (
            _periods(n, frequency).to_timestamp().to_numpy("datetime64[us]").astype("int64")
            / _PER_DAY["us"]
            for n in (whole, whole + 1)
        )
        ends.update((a, b) for a, b in zip(start.tolist(), end.tolist(), strict=True) if b - a > 3)
        return (start + (counts - whole) * (end - start)).tolist()  # type: ignore[no-any-return]

    return days


def _on_the_clock(zone: Any) -> _Convert:
    """matplotlib places a time in UTC, but labels it in its own zone."""
    from matplotlib.dates import num2date

    def days(times: list[float]) -> list[float]:
        offsets = (moment.utcoffset().total_seconds() for moment in num2date(times, zone))
        return [time + offset / 86_400 for time, offset in zip(times, offsets, strict=True)]

    return days


def _converted(layer: Layer, along: str, convert: _Convert) -> Layer:
    if layer.shape in ("image", "slices"):
        return layer
    if along == "x":
        return layer._replace(x=convert(layer.x))
    return layer._replace(y=convert(layer.y))


def read_axis(axis: Any, along: str, layers: list[Layer]) -> tuple[Axis, list[Layer]]:
    """Read an axis, and give the layers with their positions along it in its unit."""
    from datetime import tzinfo

    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    converter, formatter = type(converter).__name__, axis.get_major_formatter()
    is_categories = converter == "StrCategoryConverter"
    names = _tick_names(axis, is_categories=is_categories)
    limits = sorted(map(float, axis.get_view_interval()))
    frequency = getattr(axis, "freq", None) or getattr(axis.axes, "freq", None)
    bars = [x for layer in layers if layer.shape == "bars" for x in layer.x]
    unit = ""
    periods: dict[float, float] = {}
    convert: _Convert | None = None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns of its own periods of business days
        if converter == "PeriodConverter" and frequency and bars and along == "x":
            counts = sorted({float(round(x)) for x in bars})
            names = names or dict(zip(counts, map(str, _periods(counts, frequency)), strict=True))
        elif converter == "PeriodConverter" and frequency:
            unit, names, convert = "dates", {}, _from_periods(frequency, periods)
        elif type(formatter).__name__ == "TimeSeries_TimedeltaFormatter":
            per_day = _PER_DAY[getattr(formatter, "unit", "ns")]
            unit, convert = "durations", lambda counts: [n / per_day for n in counts]
        elif "Date" in converter:
            unit, names = "dates", {}
            convert = _on_the_clock(axis.units) if isinstance(axis.units, tzinfo) else None
        if convert:
            layers = [_converted(layer, along, convert) for layer in layers]
            limits = convert(limits)
    is_shown = axis.label.get_visible() and axis.get_visible() and axis.axes.axison
    is_polar = axis.axes.name == "polar" and along == "x"
    return Axis(
        label=axis.get_label_text() if is_shown else "",
        scale="polar" if is_polar else axis.get_scale(),
        is_inverted=bool(axis.get_inverted()),
        unit=unit,
        names=names,
        periods=periods,
        is_categories=is_categories,
        limits=tuple(limits) if all(map(math.isfinite, limits)) and not is_polar else (),
    ), layers
