"""Made-up data to plot, and what the grader makes of the code that plots it."""

import warnings
from functools import cache

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import pyplot as plt

from grader.values.codec import decode, encode
from grader.values.compare import same
from grader.values.comparison import Comparison
from grader.values.diff import mismatch
from grader.values.drawn import begin_case

matplotlib.use("Agg")

_rng = np.random.default_rng(0)
T = pd.DataFrame(
    {
        "shop": ["a", "b", "c"] * 4,
        "kind": ["p"] * 6 + ["q"] * 6,
        "n": range(12),
        "v": [3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8],
    }
)
BIG = pd.DataFrame(_rng.normal(5, 1, (90, 4)), columns=list("xyzw"))
BIG = BIG.assign(g=list("abc") * 30, h=_rng.choice(["m", "f"], 90), day=np.arange(90) // 15)
NAMES = {
    "np": np,
    "pd": pd,
    "plt": plt,
    "sns": sns,
    "t": T,
    "big": BIG,
    "parts": [group.y for _, group in BIG.groupby("g")],
    "fit": np.poly1d(np.polyfit(BIG.x, BIG.y, 1)),
    "daily": BIG.groupby("day").y.agg(["mean", "std"]).set_axis(["m", "sd"], axis=1),
    "s": T.groupby("shop").v.mean(),
    "top": pd.Series([9, 7, 2], ["tea", "jam", "oil"]),
    "wide": T.pivot_table("v", "shop", "kind"),
    "years": pd.Series([4, 2, 5], [2029, 2030, 2031]),
    "ends": pd.Series([4, 2, 5], pd.date_range("2029", periods=3, freq="YE")),
    "days": pd.Series([4, 2, 5], pd.date_range("2031-01-30", periods=3)),
    "workdays": pd.Series([4, 2, 5], pd.bdate_range("2031-01-30", periods=3)),
    "months": pd.Series([4, 2, 5], pd.date_range("2031-01-31", periods=3, freq="ME")),
    "periods": pd.Series([4, 2, 5], pd.period_range("2031-01", periods=3, freq="M")),
    "zoned": pd.Series([4, 2, 5], pd.date_range("2031", periods=3, freq="5min", tz="Asia/Tokyo")),
    "waits": pd.Series([4, 2, 5], pd.to_timedelta([1, 2, 3], unit="h")),
    "letters": pd.Series(range(12), list("abcdefghijkl")),
}


@cache
def drawn(code):
    begin_case()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(code, dict(NAMES))
    return decode(encode(plt.gcf()))


def told(expected, actual, **how):
    pair = drawn(expected), drawn(actual), Comparison(**how)
    return None if same(*pair) else mismatch(*pair).told
