"""A value is compared by its content, or else the bank is refused with a way out that works."""

import json
import re

import pytest
from helpers import graded, make_bank

from grader import BankError, load_bank
from grader.values.codec import decode, encode
from grader.values.compare import same
from grader.values.comparison import STRICT, Comparison
from grader.values.refusal import refusal

CLASSES = """
import array, collections, dataclasses, datetime, enum, functools, hashlib, io, ipaddress
import operator, pathlib, queue, random, re, threading, types, uuid

class Card:
    def __init__(self, rank, suit=None):
        self._rank = rank
        if suit:
            self.suit = suit
    def rank(self):
        return self._rank

class Account:
    def __init__(self, owner):
        self.owner, self._balance = owner, 0
    def paid(self, amount):
        self._balance += amount
        return self
    def balance(self):
        return self._balance

class Stack:
    def __init__(self, *items):
        self._items = list(items)
    @property
    def size(self):
        return len(self._items)
    def __iter__(self):
        return iter(self._items)

class Heat:
    def __init__(self, celsius):
        self._celsius = celsius
    @property
    def celsius(self):
        return self._celsius

class Square:
    def __init__(self, side):
        self.side, self._known = side, {}
        self.lock, self.rng = threading.Lock(), random.Random(0)

class Chain:
    def __init__(self, *items):
        self.head = None
        for item in items:
            self.add(item)
    def add(self, item):
        self.head = types.SimpleNamespace(item=item, next=self.head)

@dataclasses.dataclass(slots=True)
class Hand:
    best: object

Suit = enum.Enum("Suit", "HEARTS CLUBS")
Right = enum.Flag("Right", "READ WRITE RUN")

def written(text):
    file = io.StringIO()
    file.write(text)
    return file

def queued(item):
    made = queue.Queue()
    made.put(item)
    return made
"""
NAMES = {}
exec(CLASSES, NAMES)


def value_of(source, n):
    import networkx
    import numpy
    import pandas
    from scipy import sparse
    from sklearn import linear_model, neighbors, tree

    libraries = {"nx": networkx, "np": numpy, "pd": pandas, "sparse": sparse}
    libraries |= {"linear_model": linear_model, "neighbors": neighbors, "tree": tree}
    return decode(encode(eval(source, NAMES | libraries | {"n": n})))


# Each gives one value for n = 1, and another for n = 2.
COMPARED = [
    "Heat(n)",
    "Square(n)",
    "Chain(0, n)",
    "Chain(n, *range(100))",
    "Chain([{'k': n}], *range(2000))",
    "Chain(*range(100 + n)[::-1])",
    "Hand([Heat(n)])",
    "types.SimpleNamespace(a=n)",
    "array.array('i', [n])",
    "memoryview(bytes([n]))",
    "written(str(n))",
    "queued(n)",
    "datetime.date(2031, 1, n)",
    "datetime.timedelta(n)",
    "type('Day', (datetime.date,), {})(2031, 1, n)",
    "pathlib.Path('a', str(n), 'b')",
    "ipaddress.ip_address(n)",
    "uuid.UUID(int=n)",
    "re.search(str(n), '12')",
    "re.compile(str(n))",
    "collections.UserDict(a=n)",
    "collections.UserList([n])",
    "collections.ChainMap({1: n})",
    "collections.OrderedDict(a=n).values()",
    "types.MappingProxyType({1: n})",
    "Suit(n)",
    "Right(n) | Right.RUN",
    "ValueError(n)",
    "slice(n)",
    "[0, int, str][n]",
    "[0, operator.add, operator.mul][n]",
    "np.dtype(f'i{n}')",
    "np.datetime64(n, 'ns')",
    "np.timedelta64(n, 'M')",
    "np.array([[n]], 'datetime64[ns]')",
    "np.array([n], 'timedelta64[D]')",
    "[0, pd.NA, 0.0][n]",
    "[0, pd.NaT, pd.Timestamp(0)][n]",
    "pd.DataFrame({'k': ['a', 'b'], 'v': [0, n]}).groupby('k')",
    "pd.Series([5, 6, 7]).groupby([0, 1, n])",
    "nx.path_graph(n)",
    "nx.DiGraph([(n, 3 - n)])",
    "nx.Graph([(0, 1, {'weight': n})])",
    "nx.MultiGraph([(0, 1)] * n)",
    "nx.path_graph(n + 1).edges",
    "nx.star_graph(n).degree",
    "sparse.csr_matrix([[0, n]])",
    "sparse.dok_array([[0, n]])",
    "linear_model.LinearRegression().fit([[0], [1]], [0, n])",
]


@pytest.mark.parametrize("source", COMPARED)
def test_a_value_is_compared_by_its_content_at_any_depth(source):
    nested = f"{{'k': [({source},)]}}"
    assert refusal(value_of(nested, 1), "f()", STRICT) is None
    assert same(value_of(nested, 1), value_of(nested, 1), STRICT)
    assert not same(value_of(nested, 1), value_of(nested, 2), STRICT)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("nx.Graph([(0, 1), (1, 2)])", "nx.Graph([(2, 1), (1, 0)])"),
        ("sparse.csr_matrix([[0, 1]])", "sparse.coo_array(([0, 1], ([0, 0], [0, 1])))"),
        ("re.search('b', 'ab')", "re.search('[b]', 'ab')"),
        ("io.StringIO('a')", "iter(['a'])"),
        ("np.array(['2031-01', 'NaT'], 'M8[M]')", "np.array(['2031-01-01', 'NaT'], 'M8[ns]')"),
        ("np.array([['2031-01-02']], 'M8[s]')", "np.array([['2031-01-02']], 'M8[D]')"),
        ("np.array([2], 'm8[h]')", "np.array([7200 * 10**9], 'm8[ns]')"),
        ("np.array([1], 'm8[Y]')", "np.array([12], 'm8[M]')"),
        ("np.datetime64('2031-01-02')", "np.datetime64('2031-01-02', 'ns')"),
        ("np.datetime64('2031-01-02')", "datetime.date(2031, 1, 2)"),
        ("np.datetime64('2031-01-02')", "pd.Timestamp(2031, 1, 2)"),
        ("np.datetime64(1, 'ns')", "pd.Timestamp(1)"),
        ("np.timedelta64(10**9, 'ns')", "datetime.timedelta(seconds=1)"),
        ("pd.NA", "float('nan')"),
        ("pd.NaT", "np.datetime64('NaT')"),
        ("{'a': pd.NA, 'b': pd.NaT}", "{'a': None, 'b': pd.NA}"),
        ("pd.Series([0.5, None], dtype='Float64').unique()", "pd.Series([0.5, None]).unique()"),
        ("pd.Series([1, 'a', pd.NA])", "pd.Series([1, 'a', float('nan')])"),
    ],
)
def test_how_a_library_stores_the_content_is_free(one, other):
    assert same(value_of(one, 1), value_of(other, 1), STRICT)
    assert same(value_of(other, 1), value_of(one, 1), STRICT)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("np.array([1], 'M8[s]')", "np.array([1], 'M8[ns]')"),
        ("np.array([1], 'm8[ns]')", "np.array([1])"),
        ("np.timedelta64(1, 'M')", "np.timedelta64(1, 'Y')"),
        ("np.datetime64(1, 'ns')", "np.timedelta64(1, 'ns')"),
        ("np.datetime64('2031-01-02T03')", "datetime.date(2031, 1, 2)"),
        ("pd.NA", "False"),
        ("pd.NA", "'<NA>'"),
    ],
)
def test_times_and_missing_values_differ_from_what_only_looks_like_them(one, other):
    assert not same(value_of(one, 1), value_of(other, 1), STRICT)
    assert not same(value_of(other, 1), value_of(one, 1), STRICT)


@pytest.mark.parametrize(
    "source",
    [
        "Card(n)",
        "Card(n, 'hearts')",
        "Account('ada').paid(n)",
        "Stack(n)",
        "[[Card(n)], [], [Card(0)]]",
        "{'a': Card(n), 'b': 3}",
        "(3, Hand({Card(n)}))",
        "hashlib.sha256(bytes(n))",
        "Hand(iter([n]))",
    ],
)
def test_hidden_content_is_refused_with_an_expression_that_shows_it(source):
    found = refusal(value_of(source, 1), source, STRICT)
    shown = [value_of(found.instead, n) for n in (1, 2)]
    assert refusal(shown[0], found.instead, STRICT) is None
    assert not same(*shown, STRICT)
    assert refusal(value_of(source, 1), source, Comparison(objects="public")) is None


@pytest.mark.parametrize(
    "source",
    [
        "{'double': lambda x: 2 * x}",
        "functools.partial(max, n)",
        "random.Random(n)",
        "Chain(Card(n), *range(100))",
        "Chain(*range(50_000))",
        "tree.DecisionTreeRegressor().fit([[0], [1]], [0, n])",
        "neighbors.KNeighborsRegressor(1).fit([[0], [1]], [0, n])",
    ],
)
def test_what_no_expression_is_known_to_show_is_refused_too(source):
    found = refusal(value_of(source, 1), "f()", STRICT)
    assert re.search(r"instead: |compare: {objects: public}", found.way_out)


def test_a_fitted_model_is_refused_with_a_call_that_compares_its_predictions():
    source = "tree.DecisionTreeRegressor().fit([[0, 0], [1, 1]], [0, n])"
    way_out = refusal(value_of(source, 1), source, STRICT).way_out
    pasted = json.loads(way_out.partition("instead: ")[2])
    assert not same(value_of(pasted, 1), value_of(pasted, 2), STRICT)


DEAL = CLASSES + "def deal(n):\n    return {'cards': [Card(i) for i in range(n)]}\n"


def bank_of(case, name="deal"):
    return f"""
    functions:
      {name}:
        groups:
          - name: All
            points: 1
            cases:
              - {case}
    """


@pytest.mark.slow
def test_a_refusal_names_the_line_and_the_type_and_its_way_out_can_be_pasted(tmp_path):
    with pytest.raises(BankError, match=r"bank\.yaml:9:.*a Card object.*_rank") as refused:
        load_bank(make_bank(tmp_path, DEAL, bank_of("deal(2)")))
    pasted = re.search(r'instead: (".*")', str(refused.value))[1]
    assert json.loads(pasted).count("deal(2)") == 1
    bank = make_bank(tmp_path, DEAL, bank_of(pasted))
    assert graded(bank, DEAL.replace("_rank", "_own")).score == 1
    assert graded(bank, DEAL.replace("Card(i)", "Card(9)")).score == 0


def test_a_class_may_be_made_and_passed_on_but_not_be_the_last_answer(tmp_path):
    steps = """steps: ["a = Account('ada')", a.paid(2), a.balance()]"""
    for case in ("Account('ada')", steps):
        assert load_bank(make_bank(tmp_path, CLASSES, bank_of(case, "Account"))).max_score == 1
    with pytest.raises(BankError, match=r"Account\('ada'\)\.paid\(2\)\.balance\(\)"):
        load_bank(make_bank(tmp_path, CLASSES, bank_of("Account('ada').paid(2)", "Account")))


@pytest.mark.slow
def test_a_change_to_an_arguments_hidden_content_is_refused_with_steps_to_paste(tmp_path):
    code = CLASSES + "def pay(account):\n    account.paid(5)\n"
    with pytest.raises(BankError, match="changes an Account object") as refused:
        load_bank(make_bank(tmp_path, code, bank_of("pay(Account('ada'))", "pay")))
    bank = make_bank(tmp_path, code, bank_of(str(refused.value).partition("instead: ")[2], "pay"))
    assert [graded(bank, work).score for work in (code, code.replace("(5)", "(4)"))] == [1, 0]
    harmless = code.replace("account.paid(5)", "account.balance()")
    assert load_bank(make_bank(tmp_path, harmless, bank_of("pay(Account('ada'))", "pay")))
