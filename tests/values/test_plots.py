import json
import random

import pytest
from drawing import drawn, told
from matplotlib import pyplot as plt

from grader.judge.feedback.figures import difference
from grader.values.codec import Unusable, decode, encode
from grader.values.compare import agrees_with_stated, same
from grader.values.comparison import STRICT
from grader.values.diff import mismatch
from grader.values.refusal import refusal

DOTS = "plt.scatter(big.x, big.y); "
MEAN = "plt.plot(daily.m); "
PAIR = "f, (a, b) = plt.subplots({}); a.plot(t.v, label='v'); b.plot(t.n ** 2, 'r', label='n'); "
BY_GROUP = "for k, g in big.groupby('{}'): plt.scatter(g.x, g.y, label=k)\n"
NAMED = "plt.scatter(s.index, s)\nfor text, k in zip({}, s.index): plt.annotate(text, (k, s[k]))"
KEYED = "plt.plot(t.v, label='v', {}); plt.plot(t.n, label='n', {}); plt.legend()"
ERRORS = "plt.errorbar(t.n, t.v, 1, {}); plt.errorbar(t.n, t.n + 20, 1, {}); "
ERRORS += "plt.legend(plt.gca().containers, 'vn')"
SIDE_BY_SIDE = "x = np.arange(3); plt.bar(x - {0}, wide.p, {1}); plt.bar(x + {0}, wide.q, {1}); "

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
    "title": ["t.v.plot(title='A')", "plt.plot(t.v); plt.suptitle('A')"],
    "one box": [
        "big.y.plot.box()",
        "plt.boxplot(big.y, patch_artist=True, notch=True)",
        "sns.boxplot(y=big.y)",
        "sns.boxplot(big, y='y', fill=False, showcaps=False)",
    ],
    "named boxes": [
        "sns.boxplot(big, x='g', y='y')",
        "big.boxplot('y', by='g')",
        "plt.boxplot(parts); plt.xticks([1, 2, 3], list('abc'))",
        "sns.catplot(big, x='g', y='y', hue='g', kind='box')",
    ],
    "numbered boxes": ["plt.boxplot(parts)", "sns.boxplot(big, x='g', y='y')"],
    "level box": ["sns.boxplot(x=big.y)", "plt.boxplot(big.y, vert=False)"],
    "grouped boxes": [f"sns.boxplot(big, x='g', y='y', hue='h', width={w})" for w in (0.8, 0.5)],
    "violins": ["sns.violinplot(big, x='g', y='y')", "sns.violinplot(big, x='g', y='y', hue='g')"],
    "violins of any width": [
        f"sns.violinplot(big, x='g', y='y', hue='h', width={w})" for w in (0.8, 0.5)
    ],
    "matplotlib's violins": [
        f"plt.violinplot(parts, widths={w}, showmedians=True)" for w in (0.5, 0.9, 0.1)
    ],
    "level violin": [f"plt.violinplot(big.x, vert=False, widths={w})" for w in (3, 0.2)],
    "a faint cloud": ["plt.scatter(big.x, big.y, alpha=0.01)", DOTS],
    "key to lines in one colour": [
        KEYED.format("c='r'", "c='b'"),
        KEYED.format("c='k'", "c='k', ls=':'"),
        KEYED.format("c='k'", "c='k', lw=4"),
        KEYED.format("c='k'", "c='k', alpha=0.3"),
    ],
    "key to error bars": [
        ERRORS.format("fmt='ro'", "fmt='bo'"),
        ERRORS.format("fmt='ro', ecolor='grey'", "fmt='bo', ecolor='grey', capsize=3"),
        ERRORS.format("fmt='ko'", "fmt='ks'"),
    ],
    "key to joined error bars": [
        ERRORS.format("c='r'", "c='b'"),
        ERRORS.format("fmt='r-o', ecolor='k'", "fmt='b-o', ecolor='k'"),
        ERRORS.format("fmt='k-o'", "fmt='k--'"),
    ],
    "key to dashes": [
        f"sns.lineplot(big, x='day', y='y', {by}='g', errorbar=None)" for by in ("hue", "style")
    ],
    "key to upright lines": [
        DOTS + "plt.axvline(4, c='r', label='a'); plt.axvline(5, c='g', label='b'); plt.legend()",
        DOTS + "plt.vlines(4, 0, 9, 'r', label='a'); plt.vlines(5, 0, 9, 'r', ':', label='b'); "
        "plt.legend()",
    ],
    "strips": ["sns.stripplot(big, x='g', y='y')", "sns.swarmplot(big, x='g', y='y')"],
    "area": [
        "t.v.plot.area()",
        "plt.fill_between(t.n, t.v)",
        "plt.stackplot(t.n, t.v)",
        "plt.fill([0, *t.n, 11], [0, *t.v, 0])",
    ],
    "stacked areas": [
        "t[['v', 'n']].plot.area()",
        "plt.stackplot(t.n, t.v, t.n, labels=['v', 'n']); plt.legend()",
    ],
    "band": [
        MEAN + "plt.fill_between(daily.index, daily.m - daily.sd, daily.m + daily.sd)",
        MEAN + "plt.fill_between(daily.index, daily.m + daily.sd, daily.m - daily.sd, color='k')",
        "sns.lineplot(big, x='day', y='y', errorbar='sd')",
    ],
    "band that was asked for": [
        f"sns.lineplot(big, x='day', y='y', errorbar=('ci', 90), seed={n})" for n in (1, 2)
    ],
    "band that was not": ["sns.lineplot(big, x='day', y='y')", MEAN],
    "error bars": [
        "plt.bar(daily.index, daily.m, yerr=daily.sd)",
        "daily.m.plot.bar(yerr=daily.sd, capsize=4)",
        "sns.barplot(big, x='day', y='y', errorbar='sd', capsize=0.2)",
    ],
    "level line": [
        DOTS + "plt.axhline(5)",
        DOTS + "plt.hlines(5, big.x.min(), big.x.max())",
        DOTS + "plt.plot([0, 10], [5, 5])",
        DOTS + "plt.plot(big.x, [5] * 90)",
        DOTS + "plt.axline((4, 5), slope=0)",
    ],
    "line over bars": ["s.plot.bar(); plt.axhline(4)", "plt.bar(s.index, s); plt.hlines(4, -1, 3)"],
    "upright line": [
        "plt.hist(t.v); plt.vlines(4.5, 0, 3)",
        "plt.hist(t.v); plt.axvline(4.5, ls=':')",
    ],
    "span": [
        DOTS + "plt.axvspan(4, 5)",
        DOTS + "plt.fill_betweenx([big.y.min(), big.y.max()], 4, 5)",
    ],
    "fitted line": [
        "sns.regplot(big, x='x', y='y', n_boot=20)",
        DOTS + "plt.plot(big.x, fit(big.x))",
        DOTS + "x = np.linspace(0, 10); plt.plot(x, fit(x))",
        DOTS + "plt.axline((5, fit(5)), slope=fit[1])",
        "sns.lmplot(big, x='x', y='y', ci=None)",
    ],
    "curve": [f"x = np.linspace(0, 6, {n}); plt.plot(x, np.sin(x))" for n in (100, 50, 999)],
    "density": ["sns.kdeplot(big.x)", "big.x.plot.kde()"],
    "stems": ["plt.plot(t.v); plt.scatter(t.n, t.v)", "plt.plot(t.v, 'o-')"],
    "colour scale": [
        "plt.scatter(big.x, big.y, c=big.z)",
        "big.plot.scatter('x', 'y', c='z', cmap='coolwarm')",
        "sns.scatterplot(big, x='x', y='y', hue='z')",
    ],
    "seaborn's colour scale": [
        "sns.scatterplot(big, x='x', y='y', hue='z', legend=False)",
        "sns.scatterplot(big, x='x', y='y', hue='z', palette='coolwarm')",
        "plt.scatter(big.x, big.y, c=big.z)",
    ],
    "colours of groups": [
        "plt.scatter(big.x, big.y, c=pd.factorize(big.g)[0])",
        "plt.scatter(big.x, big.y, c=big.g.map({'a': 1, 'b': 0, 'c': 2}))",
        "plt.scatter(big.x, big.y, c=big.g.map({'a': 'r', 'b': 'g', 'c': 'k'}))",
        BY_GROUP.format("g"),
    ],
    "key to groups": [
        BY_GROUP.format("g") + "plt.legend()",
        "d = plt.scatter(big.x, big.y, c=pd.factorize(big.g)[0])\n"
        "plt.legend(d.legend_elements()[0], 'abc')",
        "sns.scatterplot(big, x='x', y='y', hue='g', style='g')",
        "sns.scatterplot(big, x='x', y='y', style='g')",
    ],
    "sizes": [
        "plt.scatter(big.x, big.y, s=20 * big.z)",
        "plt.scatter(big.x, big.y, s=big.z ** 2)",
        "sns.scatterplot(big, x='x', y='y', size='z')",
    ],
    "bars of many colours": ["plt.bar(t.n, t.v, color=list('rgb'))", "plt.bar(t.n, t.v)"],
    "bars in pairs": [
        SIDE_BY_SIDE.format(0.2, 0.4),
        SIDE_BY_SIDE.format(0.15, 0.3),
        "wide.plot.bar()",
    ],
    "stacked bars": [
        "wide.plot.bar(stacked=True, legend=False)",
        "plt.bar(wide.index, wide.p); plt.bar(wide.index, wide.q, bottom=wide.p)",
        "plt.bar(wide.index, wide.p + wide.q); plt.bar(wide.index, wide.p)",
    ],
    "ranking": [
        "top[::-1].plot.barh()",
        "plt.barh(top.index, top); plt.gca().invert_yaxis()",
        "sns.barplot(x=top.values, y=top.index)",
    ],
    "counts": ["sns.countplot(big, x='g')", "big.g.value_counts().sort_index().plot.bar()"],
    "layered histograms": [
        "for c in 'xy': plt.hist(big[c], range(10), alpha=0.5, label=c)\nplt.legend()",
        "big[['y', 'x']].plot.hist(bins=range(10), alpha=0.3)",
        "sns.histplot(big[['x', 'y']], bins=range(10))",
        "sns.histplot(big[['x', 'y']], bins=range(10), element='step')",
    ],
    "bars by month": [
        "periods.plot.bar()",
        "plt.bar(periods.index.astype(str), periods)",
        "months.plot.bar()",
        "plt.bar(periods.index.to_timestamp(), periods, 20)",
    ],
    "periods": [
        "periods.plot()",
        "plt.plot(periods.index.to_timestamp(), periods)",
        "plt.plot(periods.index.astype(str), periods)",
        "plt.plot(months)",
    ],
    "years": ["ends.plot()", "years.plot()"],
    "working days": ["workdays.plot()", "plt.plot(workdays)"],
    "time zone": ["zoned.plot()", "plt.plot(zoned)", "sns.lineplot(zoned)"],
    "durations": ["waits.plot()", "plt.plot(waits)", "plt.plot([1, 2, 3], waits)"],
    "a day marked": [
        "days.plot(); plt.axvline(days.index[1])",
        "plt.plot(days); plt.vlines(days.index[1], 2, 5)",
    ],
    "labels that pandas adds": ["t.plot(x='n', y='v')", "plt.plot(t.n, t.v); plt.xlabel('Day')"],
    "titles that pandas adds": ["t.hist('v')", "plt.hist(t.v)"],
    "wider limits": ["t.v.plot()", "t.v.plot(xlim=(0, 11), ylim=(-5, 30), grid=True)"],
    "notes": ["t.v.plot()", "t.v.plot(); plt.annotate('Top', (5, 9), (1, 8), arrowprops={})"],
    "image": [
        "plt.imshow(wide); plt.colorbar()",
        "sns.heatmap(wide, cmap='Reds')",
        "plt.colorbar(plt.pcolormesh(wide[::-1]))",
        "plt.colorbar(plt.matshow(wide))",
    ],
    "named cells": [
        "sns.heatmap(wide)",
        "plt.imshow(wide); plt.colorbar(); plt.xticks([0, 1], 'pq'); plt.yticks([0, 1, 2], 'abc')",
    ],
    "panels": [
        PAIR.format("1, 2") + "f.supxlabel('Day'); f.legend()",
        PAIR.format("1, 2, sharex=True, layout='tight'")
        + "plt.setp([a, b], xlabel='Day'); a.legend(); b.legend()",
    ],
    "facets": [
        "sns.relplot(big, x='x', y='y', col='g')",
        "for a, (k, g) in zip(plt.subplots(1, 3)[1], big.groupby('g')): a.scatter(g.x, g.y)",
    ],
    "second scale": [
        "t.v.plot(); (t.n ** 2).plot(secondary_y=True)",
        "plt.plot(t.v); plt.twinx().plot(t.n ** 2)",
    ],
    "pair plot": ["sns.pairplot(big[['x', 'y', 'h']], hue='h')"] * 2,
    "joint plot": ["sns.jointplot(big, x='x', y='y'); sns.rugplot(big.x)"] * 2,
    "a line at zero": ["(s - 3).plot.bar()", "(s - 3).plot.bar(); plt.axhline(0)"],
    "a colour for each": [
        "sns.stripplot(big, x='g', y='y', hue='g')",
        "sns.stripplot(big, x='g', y='y')",
    ],
    "named points": [
        NAMED.format("s.index"),
        "s.plot(style='o')\nfor n, k in enumerate(s.index): plt.text(n + 0.05, s[k], k)",
    ],
    "values on bars": [
        "plt.bar_label(plt.bar(s.index, s))",
        "plt.bar_label(plt.bar(s.index, s), fmt='$%.1f', padding=4)",
        "s.plot.bar()",
    ],
    "polar": ["plt.polar(t.n, t.v)", "plt.subplot(polar=True).plot(t.n, t.v, 'r')"],
}


@pytest.mark.parametrize("name", ALIKE)
def test_one_picture_drawn_in_other_ways_is_the_same(name):
    reference, *others = ALIKE[name]
    assert drawn(reference).panels[0].shapes()
    assert refusal(drawn(reference), "f()", STRICT) is None
    for other in others:
        assert told(reference, other) is None, other


LINE = "plt.plot([1, 2, 3]); "
TWO = "plt.plot([1, 2]); plt.plot([2, 1]); "


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        (LINE, "plt.plot([1, 3, 3])", "a line through (1, 3), where it should go through (1, 2)"),
        ("t.v.plot()", "t.v.sort_values().plot()", "joins the right points in the wrong order"),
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
        ("sns.boxplot(t.v)", "sns.boxplot(t.n)", "with its median at 5.5"),
        ("plt.stackplot(t.n, t.v)", "plt.stackplot(t.n, t.n)", "corner at (0, 0), where it should"),
        (DOTS + "plt.axhline(5)", DOTS + "plt.hlines(5, 4, 5)", "line at 5 from 4 to 5"),
        (DOTS + "plt.axhline(5)", DOTS, "shows points, but should show a line and points"),
        (DOTS + "plt.axvspan(4, 5)", DOTS + "plt.axvspan(4, 6)", "shaded area"),
        (DOTS + "plt.plot([0, 20], [0, 20])", DOTS + "plt.plot([2, 8], [2, 8])", "(0, 0)"),
        ("plt.plot([0, 9], [0, 9])", "plt.plot([0, 12], [0, 12])", "go through (9, 9)"),
        ("plt.loglog([1, 2, 9], [2, 3, 10])", "plt.loglog([1, 9], [2, 10])", "of 2 points"),
        ("t.v.where(t.n != 5).plot()", "t.v.drop(5).plot()", "has 1 line, but should have 2"),
        (ALIKE["curve"][0], ALIKE["curve"][1].replace("sin(x)", "sin(x) * 1.05"), "a line"),
        (ALIKE["density"][0], "sns.kdeplot(big.x, bw_adjust=0.5)", "a line"),
        (ALIKE["band"][0], MEAN, "should show a line and a shaded area"),
        (ALIKE["band"][0], "sns.lineplot(big, x='day', y='y', errorbar='se')", "shaded area"),
        (ALIKE["band"][2], "sns.lineplot(big, x='day', y='y')", "shaded area"),
        (ALIKE["band that was asked for"][0], MEAN, "shaded area"),
        (ALIKE["error bars"][2], "sns.barplot(big, x='day', y='y')", "a line"),
        (ALIKE["error bars"][0], "daily.m.plot.bar(yerr=daily.sd / 2)", "vertical line at 0"),
        (ALIKE["colour scale"][0], DOTS, "points of one colour"),
        (ALIKE["colour scale"][0], "plt.scatter(big.x, big.y, c=big.w)", "colours show the wrong"),
        (ALIKE["colour scale"][0], "sns.scatterplot(big, x='x', y='y', hue='w')", "colours show"),
        (ALIKE["colour scale"][2], "sns.scatterplot(big, x='x', y='y', hue='w')", "colours show"),
        ("plt.scatter(t.n, t.v, c=t.v)", "plt.scatter(t.n, t.v, c=t.n)", "colours show"),
        (BY_GROUP.format("g"), BY_GROUP.format("h"), "colours show the wrong data"),
        (ALIKE["sizes"][0], DOTS, "points of one size"),
        (ALIKE["sizes"][2], "plt.scatter(big.x, big.y, s=20 * big.w)", "sizes show the wrong"),
        ("plt.bar(t.n, t.v, color=np.where(t.v > 4, 'r', 'b'))", "plt.bar(t.n, t.v)", "one colour"),
        ("plt.scatter(t.n, t.v, color=plt.cm.Reds(t.n / 11))", "plt.scatter(t.n, t.v)", "colour"),
        ("plt.hist(t.v, [0, 2, 10])", "plt.bar([1, 6], [2, 10])", "bars of one width"),
        ("plt.bar(s.index, s)", "plt.bar(s.index, s); plt.xticks([])", "at 'a'"),
        ("plt.imshow(wide, norm='log')", "plt.imshow(wide)", "on a log scale"),
        (LINE + "plt.figtext(0.5, 0, 'Day')", LINE + "plt.xlabel('Night')", "should have 'Day'"),
        (NAMED.format("s.index"), NAMED.format("'cba'"), "lacks the label 'a' at its mark"),
        (ALIKE["values on bars"][0], "plt.bar_label(plt.bar(s.index, s), [7, 8, 9])", "'2.25'"),
        (
            "for k in 2, 1: plt.fill_between(t.n, t.v * k)",
            "for k in 1, 2: plt.fill_between(t.n, t.v * k)",
            "area that hides another",
        ),
        (LINE, LINE + "plt.xlim(5, 9)", "out of view"),
        ("s.plot.bar()", "s.plot.bar(ylim=(0, 5))", "out of view"),
        ("t.v.plot(xlim=(0, 5))", "t.v.plot()", "should run from 0 to 5"),
        (LINE, LINE + "plt.ylim(-1e5, 1e5)", "squeezed"),
        (LINE, LINE + "plt.gca().invert_yaxis()", "y axis upside down"),
        (LINE, "plt.plot([1, 2, 3], alpha=0)", "is empty"),
        (LINE, "plt.plot([1, 2, 3], 'w')", "is empty"),
        (TWO, "plt.plot([1, 2]); plt.plot([2, 1], alpha=0.01)", "has 1 line, but should have 2"),
        ("plt.scatter(t.n, t.v)", "plt.scatter(t.n, t.v, alpha=0.01)", "is empty"),
        (KEYED.format("c='r'", "c='b'"), KEYED.format("c='r'", "c='r'"), "which part is 'v'"),
        (LINE, "plt.plot([1, 2, 3], color=(0, 0, 0, 0.01))", "is empty"),
        (ERRORS.format("c='r'", "c='b'"), ERRORS.format("c='k'", "c='k'"), "which part"),
        (ALIKE["key to error bars"][0], ALIKE["key to error bars"][2].replace("vn", "nv"), "wrong"),
        ("wide.plot()", "wide.plot(color='k')", "does not show which part is 'p'"),
        ("plt.bar(t.n / 9, t.v, 0.1)", "plt.bar(t.n / 9, t.v)", "so wide that they hide"),
        ("plt.violinplot(parts)", "plt.violinplot(parts, widths=3)", "line"),
        ("plt.violinplot(parts)", "plt.violinplot(parts, widths=[0.2, 0.5, 0.9])", "area"),
        (DOTS, "plt.scatter(big.x, big.y, s=0)", "is empty"),
        ("s.plot.bar()", "s.plot.bar(alpha=0)", "is empty"),
        (ALIKE["ranking"][2], "top.plot.barh()", "the order should be 'tea', 'jam' and 'oil'"),
        (SIDE_BY_SIDE.format(0.2, 0.4), SIDE_BY_SIDE.format(0.1, 0.8), "hide each other"),
        ("wide.plot.bar()", "wide.p.plot.bar(); wide.q.plot.bar(color='r')", "hide each other"),
        (ALIKE["layered histograms"][0], "big[['x', 'y']].plot.hist(bins=range(10))", "hide"),
        ("wide.plot.bar()", "wide.plot.bar(); plt.legend(['q', 'p'])", "the wrong parts"),
        (ALIKE["named boxes"][0], "plt.boxplot(parts)", "lacks the box at 'a'"),
        ("plt.boxplot(parts)", "plt.boxplot(parts[::-1])", "has a box at 1"),
        ("plt.boxplot([1, 2, 3, 4, 50])", "plt.boxplot([1, 2, 3, 4, 60])", "lacks the point"),
        (ALIKE["violins"][0], "sns.violinplot(big, x='g', y='x')", "line"),
        ("periods.plot.bar()", "periods.shift(1, freq='M').plot.bar()", "at '2031-01'"),
        ("zoned.plot()", "plt.plot(zoned.tz_convert('UTC'))", "go through ('2031-01-01', 4)"),
        ("waits.plot()", "waits.set_axis(waits.index * 24).plot()", "go through ('1:00:00', 4)"),
        ("t.plot(x='n', y='v', xlabel='n')", "plt.plot(t.n, t.v)", "has no x label"),
        ("s.plot.bar(title='Sold')", "s.plot.bar()", "has no title"),
        (TWO + "plt.legend('ab', title='Shop')", TWO + "plt.legend('ab')", "no legend title"),
        ("plt.imshow(wide)", "plt.imshow(wide, origin='lower')", "upside down"),
        ("plt.imshow(wide)", "plt.imshow(wide, vmax=3)", "shows 3 in row"),
        ("plt.imshow(wide, extent=(0, 8, 0, 9))", "plt.imshow(wide)", "one from 0 to 8"),
        (ALIKE["image"][0], "plt.imshow(wide)", "has no colour bar"),
        ("sns.heatmap(wide, cbar_kws={'label': 'kg'})", "sns.heatmap(wide)", "colour bar label"),
        (
            ALIKE["image"][0],
            "plt.imshow(wide); plt.colorbar(plt.cm.ScalarMappable(), ax=plt.gca())",
            "wrong colour bar",
        ),
        (PAIR.format("1, 2"), PAIR.format("2, 1"), "2 rows and 1 column, but should have 1 row"),
        (PAIR.format(2) + "f.supylabel('Rain')", PAIR.format(2), "no y label for the whole"),
        (PAIR.format(2) + "f.legend()", PAIR.format(2) + "f.legend('nv')", "the wrong parts"),
        (LINE + "plt.gca().inset_axes([0, 0, .3, .3]).plot(t.v)", LINE, "1 panel, but should"),
        ("wide.plot(subplots=True)", "wide.assign(q=0).plot(subplots=True)", "in panel 2, which"),
    ],
)
def test_a_different_picture_is_told_in_words(expected, actual, words):
    assert words in (told(expected, actual) or "It passes.")
    assert len(difference("plot", drawn(expected), drawn(actual)).pictures) == 2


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
    [
        "plt.hexbin(t.n, t.v)",
        "plt.contour(wide)",
        "plt.axes(projection='3d').plot([1], [1])",
        "plt.quiver([1], [1])",
        "plt.table([[1]])",
        "plt.figimage(wide)",
        "plt.text(0, 0, '42')",
        "plt.gca().add_artist(plt.Artist())",
    ],
)
def test_what_cannot_be_read_is_no_answer_for_a_reference(code):
    assert "plots: ignore" in refusal(drawn(code), "f()", STRICT).way_out


def test_a_garbled_plot_is_refused_or_can_be_compared():
    expected = drawn("wide.plot.bar(); plt.plot([1, 1e200]); plt.twinx().imshow(wide)")
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        tree = json.loads(encode(expected))
        node = tree["figure"]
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
