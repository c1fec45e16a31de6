import datetime
import json
import random

import numpy as np
import pandas
import pandas as pd
import pytest

from grader.judge.feedback.figures import difference
from grader.values.codec import Unusable, can_revive, decode, decode_for_staff, encode, revive
from grader.values.compare import agrees_with_stated, same
from grader.values.comparison import STRICT, Comparison
from grader.values.diff import mismatch
from grader.values.render import to_source

DAYS = pd.to_datetime(["2031-03-01 00:00", None, "2031-07-02 08:30"])
EVERY_DTYPE = pd.DataFrame(
    {
        "int": [1, -300, 2**40],
        "small": np.array([1, 2, 3], "uint8"),
        "float": [0.5, None, float("inf")],
        "bool": [True, False, True],
        "nullable": pd.array([1, None, 3], dtype="Int64"),
        "maybe": pd.array([True, None, False], dtype="boolean"),
        "text": ["é\0", None, ""],
        "mixed": [1, "a", (2, [3])],
        "day": DAYS,
        "zoned": DAYS.tz_localize("Europe/London"),
        "date": [datetime.date(2031, 1, 2), None, datetime.date(2031, 1, 3)],
        "month": DAYS.to_period("M"),
        "wait": DAYS - DAYS[0],
        "size": pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True),
        "clock": [datetime.time(9, 30), None, "closed"],
        "moments": [pd.Timestamp(0), datetime.timedelta(1, 5), datetime.datetime(2031, 1, 2, 3)],
        "blank": pd.Series(["a", None, np.nan], dtype=object),
        "complex": [1j, 2, 3],
        "sparse": pd.arrays.SparseArray([0, 0, 1]),
        "band": pd.cut([1, 5, 9], [0, 4, 10]),
    }
)
SALES = pd.DataFrame({"shop": ["a", "b", "a"], "year": [1, 1, 2], "sold": [1.5, 2.0, 4.0]})
TABLES = {
    "every dtype": EVERY_DTYPE,
    "no rows": SALES[SALES.sold > 9],
    "no columns": SALES[[]],
    "series": SALES.groupby("shop").sold.sum(),
    "two levels": SALES.groupby(["shop", "year"]).agg(["min", "max"]),
    "pivot": SALES.pivot(index="shop", columns="year", values="sold"),
    "dated": pd.Series([1, 2, 3], index=DAYS),
    "monthly": pd.Series([1, 2], pd.date_range("2031", periods=2, freq="MS", tz="Asia/Tokyo")),
    "hourly": pd.Series([1, 2], pd.timedelta_range(0, periods=2, freq="h")),
    "repeated labels": pd.concat([SALES, SALES], axis=1),
}


def crossed(value):
    return decode(encode(value))


def told(expected, actual, **how):
    """The difference in words, or None."""
    pair = crossed(expected), crossed(actual), Comparison(**how)
    return None if same(*pair) else mismatch(*pair).told


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_rebuilt_as_it_was(name):
    table, text = TABLES[name], encode(TABLES[name])
    check = pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal
    assert can_revive(text)
    check(revive(text), table)
    check(decode_for_staff(text), table)
    assert encode(decode(text)) == text


@pytest.mark.parametrize("name", TABLES)
def test_a_tables_source_makes_it_again(name):
    made = eval(to_source(crossed(TABLES[name])), {"pandas": pandas})
    assert told(TABLES[name], made, names="compare") is None
    assert getattr(made.index, "freq", None) == getattr(TABLES[name].index, "freq", None)


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_missing_or_extra_row_is_named_and_no_other_is_marked(renumbered):
    short = SALES.drop(1).reset_index(drop=True) if renumbered else SALES.drop(1)
    assert "lacks the row labelled 1 ('b', 1, 2.0)" in told(SALES, short)
    assert "too many is the row labelled 1 ('b'" in told(short, SALES)
    expected, actual = difference("table", crossed(SALES), crossed(short)).tables
    assert ({row for row, _ in expected.marked}, actual.marked) == ({1}, ())


def test_a_data_8_table_is_compared_and_passed_as_a_table():
    datascience = pytest.importorskip("datascience", reason="it is installed by .ci/pandas-2")
    table = datascience.Table().with_columns("n", [2, 1], "name", ["b", "a"])
    assert told(table.sort("n"), table.take([1, 0])) is None
    assert "right rows in the wrong order" in told(table.sort("n"), table)
    assert difference("t", crossed(table), crossed(table.take(0))).actual.startswith("Table of 1")
    made = eval(to_source(crossed(table)), {"pandas": pandas, "datascience": datascience})
    for copy in (revive(encode(table)), made):
        assert (type(copy), list(copy.column("name"))) == (datascience.Table, ["b", "a"])


@pytest.mark.parametrize("column", EVERY_DTYPE)
def test_each_dtype_agrees_with_its_cells_as_objects_and_not_when_they_move(column):
    values = EVERY_DTYPE[column]
    assert told(values, values.astype(object)) is None
    moved = values.iloc[[1, 2, 0]].reset_index(drop=True)
    assert "in the wrong order" in told(values, moved)
    assert told(values, moved, rows="any", index="ignore") is None


SHUFFLED = SALES.iloc[[2, 0, 1]]


@pytest.mark.parametrize(
    ("actual", "words", "relaxed"),
    [
        (
            SALES.assign(sold=[1.5, 2.01, 4]),
            "It has 2.01 in row 1, column 'sold', but should have 2.0.",
            {"tolerance": 0.1},
        ),
        (SALES.assign(sold=[1.5, None, 4]), "a missing value in row 1", None),
        (SALES.astype({"year": str}), "'1' (text) in row 0, column 'year', but", None),
        (SALES.assign(shop=["A", "b", "a"]), "'A' in row 0", {"case": "ignore"}),
        (SALES.assign(year=[True, True, 2]), "True (a Boolean)", {"numbers": "any"}),
        (SALES.head(2), "It has 2 rows, but should have 3.", None),
        (SHUFFLED, "right rows in the wrong order: it has the label 2", {"rows": "any"}),
        (SHUFFLED, "wrong order", {"order": "any"}),
        (SHUFFLED.reset_index(drop=True), "wrong order", {"rows": "any", "index": "ignore"}),
        (SALES.set_axis([1, 2, 3]), "right values, but the wrong index", {"index": "ignore"}),
        (SALES[["year", "shop", "sold"]], "'year' comes where 'shop' should", {"columns": "any"}),
        (SALES.set_index("shop"), "lacks the column 'shop', which is in its index", None),
        (SALES.assign(more=1), "has an extra column 'more'", None),
    ],
)
def test_a_difference_is_told_and_can_be_relaxed(actual, words, relaxed):
    assert words in told(SALES, actual)
    if relaxed:
        assert told(SALES, actual, **relaxed) is None


def test_dtypes_and_names_count_only_when_the_bank_asks():
    other = SALES.astype({"year": float, "shop": "category"}).rename_axis("n")
    assert told(SALES, other) is None
    assert "the dtype category in the column 'shop'" in told(SALES, other, dtypes="compare")
    assert "index named 'n'" in told(SALES, other, names="compare")
    assert told(SALES, SALES.astype({"year": "int8", "shop": object}), dtypes="compare") is None


def test_labels_have_no_tolerance_and_time_zones_count():
    assert "label 2" in told(pd.Series([5], [1]), pd.Series([5], [2]), tolerance=3)
    zoned = EVERY_DTYPE.zoned
    assert "07:30:00+00:00" in told(zoned, zoned.dt.tz_convert("UTC"))


def test_rows_in_any_order_are_paired_under_the_tolerance():
    rng = np.random.default_rng(0)
    ours = pd.DataFrame({"a": rng.integers(0, 5, 2000) / 10, "b": rng.normal(size=2000)})
    theirs = (ours + rng.uniform(-1e-4, 1e-4, ours.shape)).sample(frac=1, random_state=0)
    how = {"rows": "any", "index": "ignore", "tolerance": 0.001}
    assert told(ours, theirs, **how) is None
    theirs.iloc[7, 1] = 50
    assert "50.0)" in told(ours, theirs, **how)


def test_a_table_of_100_000_rows_is_compared_and_a_far_larger_one_is_refused():
    rng = np.random.default_rng(0)
    ours = pd.DataFrame(rng.normal(size=(100_000, 8))).assign(
        name=lambda t: "n" + t.index.astype(str)
    )
    theirs = ours.copy()
    theirs.loc[99_999, 7] = 0
    assert "0.0 in row 99999, column 7" in told(ours, theirs)
    for shape in ((100_000, 40), (3_000_000, 1)):
        with pytest.raises(Unusable, match=r"too large to check \(.*(24 MB|5,000,000 cells)"):
            encode(pd.DataFrame(np.zeros(shape)))


@pytest.mark.parametrize(
    ("table", "right", "wrong"),
    [
        (TABLES["series"], {"a": 5.5, "b": 2}, {"b": 5.5, "a": 2}),
        (TABLES["series"], [5.5, 2], [5.5]),
        (SALES[["year"]], {"year": [1, 1, 2]}, {"years": [1, 1, 2]}),
        (SALES[["year"]].head(1), [{"year": 1}], [{"year": 2}]),
    ],
)
def test_plain_data_can_state_a_table(table, right, wrong):
    assert agrees_with_stated(crossed(table), right, STRICT)
    assert not agrees_with_stated(crossed(table), wrong, STRICT)


def test_what_is_taken_from_a_table_is_compared_by_its_content():
    assert told(DAYS[2], datetime.datetime(2031, 7, 2, 8, 30)) is None
    assert "At [1]" in told(SALES.columns, SALES.columns[[0, 2, 1]])
    assert "At [0]" in told(SALES.shop.unique(), SALES.shop.iloc[1:].unique())
    assert told(SALES.shop.unique(), np.array(["a", "b"])) is None
    assert not same(crossed(SALES.dtypes), crossed(SALES.astype(str).dtypes), STRICT)


def test_a_garbled_table_is_refused_or_can_be_compared_and_shown():
    rng, expected, outcomes = random.Random(0), crossed(EVERY_DTYPE), set()
    for _ in range(1000):
        tree = json.loads(encode(expected))
        node = tree["table"]
        while (
            type(node[at := rng.randrange(len(node))]) is list and node[at] and rng.random() < 0.9
        ):
            node = node[at]
        node[at] = rng.choice([0, -1, "d", "text", True, None, [], {"packed": "/////w=="}])
        try:
            actual = decode(json.dumps(tree))
        except Unusable:
            outcomes.add("refused")
            continue
        outcomes.add(same(expected, actual, STRICT) or bool(mismatch(expected, actual, STRICT)))
        assert to_source(actual)
        assert len(difference("table", expected, actual).tables) == 2
    assert outcomes >= {"refused", True}


def test_bins_are_alike_whether_their_edges_are_integers_or_floats():
    whole, real, other = (
        decode(encode(pd.cut(pd.Series([1, 5, 9]), edges).value_counts()))
        for edges in ([0, 4, 10], [0.0, 4.0, 10.0], [0, 4.5, 10])
    )
    assert same(whole, real, STRICT)
    assert not same(whole, other, STRICT)
