import json
import random

import matplotlib
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import pyplot as plt

from grader.judge.feedback.figures import difference
from grader.values.codec import Unusable, decode, encode
from grader.values.compare import agrees_with_stated, same
from grader.values.comparison import STRICT, Comparison
from grader.values.diff import mismatch
from grader.values.refusal import refusal

matplotlib.use("Agg")

T = pd.DataFrame(
    {
        "shop": ["a", "b", "c"] * 4,
        "kind": ["p"] * 6 + ["q"] * 6,
        "n": range(12),
        "v": [3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8],
    }
)
NAMES = {
    "np": np,
    "pd": pd,
    "plt": plt,
    "sns": sns,
    "t": T,
    "s": T.groupby("shop").v.mean(),
    "wide": T.pivot_table("v", "shop", "kind"),
    "years": pd.Series([4, 2, 5], [2029, 2030, 2031]),
    "days": pd.Series([4, 2, 5], pd.date_range("2031-01-30", periods=3)),
    "months": pd.Series([4, 2, 5], pd.date_range("2031-01-31", periods=3, freq="ME")),
    "letters": pd.Series(range(12), list("abcdefghijkl")),
}


def drawn(code):
    plt.close("all")
    exec(code, dict(NAMES))
    return decode(encode(plt.gcf()))


def told(expected, actual, **how):
    pair = drawn(expected), drawn(actual), Comparison(**how)
    return None if same(*pair) else mismatch(*pair).told


# The first of each is the reference's way to draw a picture, and the rest are students'.
ALIKE = {
    "line": [
        "plt.plot(t.n, t.v)",
        "t.plot(x='n', y='v', color='red', ls='--', marker='o')",
        "sns.lineplot(t, x='n', y='v')",
        "plt.plot(t.n, t.v); plt.scatter(t.n, t.v)",
        "plt.plot(t.n[::-1], t.v[::-1]); plt.xticks(range(12), list('abcdefghijkl'))",
    ],
    "steps": ["plt.step(t.n, t.v, where='post')", "t.v.plot(drawstyle='steps-post')"],
    "points": [
        "plt.scatter(t.n, t.v)",
        "plt.plot(t.n[::-1], t.v[::-1], 'o')",
        "t.plot.scatter('n', 'v', c='v')",
    ],
    "groups of points": [
        "sns.scatterplot(t, x='n', y='v', hue='kind')",
        "for k, g in t.groupby('kind'): plt.scatter(g.n, g.v, label=k)\n"
        "plt.legend(); plt.xlabel('n'); plt.ylabel('v')",
        "sns.relplot(t, x='n', y='v', hue='kind', palette='Set2')",
    ],
    "bars": [
        "plt.bar(s.index, s)",
        "s.plot.bar()",
        "sns.barplot(t, x='shop', y='v', capsize=0.2)",
        "plt.bar(range(3), s, width=0.3); plt.xticks(range(3), s.index)",
    ],
    "random error bars": ["sns.barplot(t, x='shop', y='v')"] * 2,
    "random point plot": ["sns.pointplot(t, x='shop', y='v')"] * 2,
    "random band": ["sns.regplot(t, x='n', y='v', n_boot=20)"] * 2,
    "level bars": ["plt.barh(s.index, s)", "s.plot.barh()", "sns.barplot(t, y='shop', x='v')"],
    "grouped bars": ["wide.plot.bar()", "sns.barplot(t, x='shop', y='v', hue='kind')"],
    "bars by year": ["plt.bar(years.index, years)", "years.plot.bar()", "sns.barplot(years)"],
    "bars by day": ["plt.bar(days.index, days)", "days.plot.bar()"],
    "histogram": [
        "plt.hist(t.v, bins=6)",
        "t.v.plot.hist(bins=6, rwidth=0.8)",
        "sns.histplot(t.v, bins=6)",
        "plt.hist(t.v, bins=6, histtype='step')",
        "plt.hist(t.v, bins=6, histtype='stepfilled')",
        "plt.stairs(*np.histogram(t.v, 6))",
    ],
    "days": ["plt.plot(days.index, days)", "days.plot()", "sns.lineplot(days)"],
    "months": ["plt.plot(months.index, months)", "months.plot()"],
    "line by name": ["plt.plot(letters.index, letters)", "letters.plot()"],
    "pie": ["plt.pie(s, labels=s.index)", "s.plot.pie(startangle=90, shadow=True)"],
    "heat map": ["plt.imshow(wide)", "sns.heatmap(wide, annot=True)"],
    "boxes": ["t.boxplot('v', by='kind')", "t.boxplot('v', by='kind', widths=0.2)"],
    "title": ["plt.plot([1]); plt.title('A')", "plt.plot([1]); plt.suptitle('A')"],
}


@pytest.mark.parametrize("name", ALIKE)
def test_one_picture_drawn_in_other_ways_is_the_same(name):
    reference, *others = ALIKE[name]
    expected = drawn(reference)
    assert refusal(expected, "f()", STRICT) is None
    for other in others:
        actual = drawn(other)
        assert same(expected, actual, STRICT), (other, mismatch(expected, actual, STRICT).told)


LINE = "plt.plot([1, 2, 3]); "
TWO = "plt.plot([1, 2]); plt.plot([2, 1]); "


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        (LINE, "plt.plot([1, 3, 3])", "a line through (1, 3), where it should go through (1, 2)"),
        (LINE, "plt.plot([0, 2, 1], [1, 3, 2])", "joins the right points in the wrong order"),
        (LINE, "plt.scatter([0, 1, 2], [1, 2, 3])", "shows points, but should show a line"),
        (LINE, TWO, "has 2 lines, but should have 1"),
        (LINE, "plt.subplots()", "is empty"),
        (LINE, LINE + "plt.yscale('log')", "a log scale on its y axis"),
        (
            LINE + "plt.title('Up')",
            LINE + "plt.title('Down')",
            "title 'Down', but should have 'Up'",
        ),
        (LINE + "plt.xlabel('n')", LINE, "has no x label, but should have 'n'"),
        (LINE + "plt.axhline(2)", LINE + "plt.axhline(1)", "lacks the horizontal line at 2"),
        (TWO + "plt.legend('ab')", TWO, "has no legend"),
        (TWO + "plt.legend('ab')", TWO + "plt.legend('ba')", "names to the wrong parts"),
        ("s.plot.bar()", "(s * 2).plot.bar()", "bar of height 4.5 at 'a', but should have a bar"),
        ("s.plot.bar()", "s[::-1].plot.bar()", "the order should be 'a', 'b' and 'c'"),
        ("s.plot.bar()", "plt.bar(range(3), s)", "lacks the bar of height 2.25 at 'a'"),
        ("wide.plot.bar()", "wide.plot.bar(stacked=True)", "starting at 2"),
        ("plt.hist(t.v, 4)", "plt.hist(t.v, 2)", "has 2 bars, but should have 4"),
        ("plt.scatter(t.n, t.v)", "plt.scatter(t.v, t.n)", "lacks the point (0, 3)"),
        ("days.plot()", "days.shift(1, freq='D').plot()", "go through ('2031-01-30', 4)"),
        ("letters.plot()", "letters.rename(str.upper).plot()", "tick label 'A'"),
        ("s.plot.pie()", "(s + 1).plot.pie()", "slice 'a' of"),
        ("sns.heatmap(wide)", "sns.heatmap(wide * 2)", "shows 4 in row 0, column 0"),
        ("sns.boxplot(t.v)", "sns.boxplot(t.n)", "has a line"),
        ("plt.stackplot(t.n, t.v)", "plt.stackplot(t.n, t.n)", "lacks the corner"),
        ("wide.plot(subplots=True)", "wide.assign(q=0).plot(subplots=True)", "in panel 2, which"),
    ],
)
def test_a_different_picture_is_told_in_words(expected, actual, words):
    assert words in told(expected, actual)


def test_the_bank_can_relax_or_tighten_the_comparison():
    assert told(LINE, "plt.plot([1, 2.01, 3])", tolerance=0.1) is None
    assert told("s.plot.bar()", "s[::-1].plot.bar()", order="any") is None
    assert "colours '#ff0000'" in told(LINE, "plt.plot([1, 2, 3], 'r')", styles="compare")
    assert "styles" in told(LINE, "plt.plot([1, 2, 3], '--')", styles="compare")


def test_a_figure_its_axes_and_its_lines_are_one_plot():
    figure, axes = plt.subplots()
    (line,) = axes.plot([1, 2])
    axes.set_title("Up")
    assert encode(figure) == encode(axes) == encode(line)
    assert agrees_with_stated(decode(encode(axes)), {"title": "Up", "y": [1, 2]}, STRICT)
    assert not agrees_with_stated(decode(encode(axes)), {"title": "Down"}, STRICT)


@pytest.mark.parametrize(
    "code",
    ["plt.hexbin(t.n, t.v)", "plt.contour(wide)", "plt.axes(projection='3d').plot([1], [1])"],
)
def test_what_cannot_be_read_is_no_answer_for_a_reference(code):
    assert "plots: ignore" in refusal(drawn(code), "f()", STRICT).way_out


def test_a_garbled_plot_is_refused_or_can_be_compared():
    expected = drawn("wide.plot.bar(); plt.plot([1, 1e200]); plt.twinx().imshow(wide)")
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        tree = json.loads(encode(expected))
        node = tree["plot"]
        while (
            type(node[at := rng.randrange(len(node))]) is list and node[at] and rng.random() < 0.9
        ):
            node = node[at]
        node[at] = rng.choice([0, 1e308, "line", "", True, [], {"packed": "////////738="}])
        try:
            actual = decode(json.dumps(tree))
        except Unusable:
            outcomes.add("refused")
            continue
        outcomes.add(same(expected, actual, STRICT) or bool(mismatch(expected, actual, STRICT)))
        assert len(difference("plot", expected, actual).pictures) == 2
    assert outcomes >= {"refused", True}


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("plt.step(t.n, t.v)", "plt.plot(t.n, t.v)"),
        ("plt.step(t.n, t.v)", "plt.step(t.n, t.v, where='post')"),
        ("plt.plot(t.n, t.v)", "plt.plot(t.n, t.v); plt.scatter(t.n, t.v + 1)"),
        ("plt.plot(t.n, t.v); plt.scatter(t.n, t.v)", "plt.plot(t.n, t.v)"),
    ],
)
def test_steps_and_points_beside_a_line_count(expected, actual):
    assert told(expected, actual)
