import codecs

import pytest
import yaml
from helpers import ROOT, graded, make_bank, write
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json

from grader import load_bank
from grader.bank import spec as model
from grader.storage.yamlio.reader import Python, read_document
from grader.storage.yamlio.unquoted_calls import masked, unmasked
from grader.values.request import parse_request

ECHO = "def echo(*args, **options):\n    return args[0]\n"
HEAD = "format: 1\nreference: r.py\ntitle: Café\nfunctions:\n  f:\n    groups:\n"
HEAD += "      - name: A\n        points: 1\n        cases:"
SUPPORT = """
def endless(rng):
    while True:
        yield (rng.random(),)

def once(rng):
    yield (rng.random(),)

def all_three(rng):
    return [(1,), (2,), (3,)]

def mixed(rng):
    yield (1,)
    yield "echo(2, loud=True)"
    yield {"call": "echo(3)", "returns": 3}
"""


def cases_in(folder, text):
    (folder / "bank.yaml").write_text(HEAD + text, encoding="utf-8")
    return read_document(folder / "bank.yaml", model.Bank)[0].functions["f"].groups[0].cases


@pytest.mark.parametrize(
    "call",
    [
        "f(1, 2)",
        "f([[0]], 0)",
        'f({"a": 1, "b": [2]})',
        "f('a: b', \"c #d\", ')')",
        "f(lambda x: x + 1, xs[1:])",
        "f(1)(2)[0] + f({1: 2})",
        "f('why? ')",
    ],
)
@pytest.mark.parametrize("form", ["\n          - CALL  # a comment: (", " [CALL, CALL]"])
def test_a_call_needs_no_quotes(tmp_path, call, form):
    assert set(cases_in(tmp_path, form.replace("CALL", call))) == {call}


def test_a_call_may_run_over_lines(tmp_path):
    assert cases_in(tmp_path, "\n          - f({1: 2,\n               3: 4})") == [
        "f({1: 2, 3: 4})"
    ]


@pytest.mark.parametrize(
    "python", ["(1, 2)", "[(1, 2)]", "{1, 2}", "{'a': (1,)}", "Fraction(1, 3)"]
)
def test_a_python_value_needs_no_quotes(tmp_path, python):
    (case,) = cases_in(tmp_path, f" [{{call: f(1, 2), returns: !py {python}, input: a}}]")
    assert (case.call, case.returns, case.input) == ("f(1, 2)", Python(python), "a")


def test_brackets_in_quotes_and_prose_are_left_to_yaml(tmp_path):
    text = ' ["a, f(", ")", {call: "(", input: sad :( face, prints: ")"}]'
    first, second, third = cases_in(tmp_path, text)
    assert (first, second, third.input, third.prints) == ("a, f(", ")", "sad :( face", ")")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.recursive(
        st.text("f()[]{},:#'\" \n-?!", max_size=9),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("k"), inner),
    ),
    st.booleans(),
)
def test_well_formed_yaml_reads_as_it_would_anywhere_else(data, is_flow):
    def restored(value):
        if isinstance(value, dict):
            return {unmasked(key): restored(item) for key, item in value.items()}
        return [*map(restored, value)] if isinstance(value, list) else unmasked(value)

    assert (
        restored(yaml.safe_load(masked(yaml.safe_dump(data, default_flow_style=is_flow)))) == data
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: f"---\n{text}\n...\n".encode(),
    ],
)
def test_a_bank_loads_however_it_was_saved(tmp_path, save):
    (tmp_path / "bank.yaml").write_bytes(save(HEAD + "\n          - f(1)"))
    bank, places = read_document(tmp_path / "bank.yaml", model.Bank)
    assert (bank.title, bank.functions["f"].groups[0].cases) == ("Café", ["f(1)"])
    assert places.at("functions", "f", "groups", 0, "cases", 0).column == 13


def arguments(folder, groups, top=""):
    body = f"{top}functions:\n  echo:\n    groups:\n" + "".join(
        f"      - {{name: {name}, points: 1, {rest}}}\n" for name, rest in groups.items()
    )
    plan = load_bank(make_bank(folder, ECHO, body, SUPPORT))
    groups = plan.functions["echo"].groups
    return [[parse_request(case.request).args[0] for case in group.cases] for group in groups]


def test_a_count_is_met_by_restarting_a_generator_while_it_gives_new_cases(tmp_path):
    names = ("endless", "once", "all_three", "mixed")
    groups = {name: f"generate: {{with: {name}, count: 5}}" for name in names}
    assert [len(set(found)) for found in arguments(tmp_path, groups)] == [5, 5, 3, 3]


def test_generated_cases_depend_on_the_seeds_and_not_on_a_groups_name(tmp_path):
    drawn = "generate: {with: endless, count: 3}"
    first, second = arguments(tmp_path, {"A": drawn, "B": drawn})
    assert first != second
    assert arguments(tmp_path, {"Renamed": drawn}) == [first]
    assert arguments(tmp_path, {"A": drawn}, "seed: 1\n") != [first]
    assert arguments(tmp_path, {"A": drawn.replace("3", "3, seed: 1")}) != [first]


def test_a_stated_answer_may_be_yaml_python_or_an_equation(tmp_path):
    stated = "{call: echo(0.001), returns: 1e-3}, {call: echo((1, 2)), returns: !py (1, 2)}"
    none = "{call: echo(None), returns: None}"
    found = arguments(tmp_path, {"A": f"cases: [{stated}, echo([3]) == [3], {none}]"})
    assert found == [[0.001, (1, 2), [3], None]]


def test_yaml_anchors_share_a_groups_keys(tmp_path):
    body = """
    functions:
      echo:
        groups:
          - &usual {name: A, points: 2, cases: [echo(1)]}
          - {<<: *usual, name: B}
    """
    assert load_bank(make_bank(tmp_path, ECHO, body)).max_score == 4


def test_a_bank_may_be_json(tmp_path):
    group = {"name": "A", "points": 1, "cases": ["echo({1: 2}, 3)"]}
    bank = {"format": 1, "reference": "r.py", "functions": {"echo": {"groups": [group]}}}
    write(tmp_path, {"bank.yaml": json.encode(bank), "r.py": ECHO})
    assert load_bank(tmp_path / "bank.yaml").max_score == 1


def test_a_bank_with_every_common_key_loads_and_grades(tmp_path):
    bank = """
    format: 1
    title: King's tour and Sudoku
    reference: ../reference/sudoku.py     # paths are relative to this file
    file: hw5.py                          # preferred where a student sends several
    support: sudoku_cases.py              # staff code: constants, generators, custom checks
    limits: {cpu: 1s, memory: 256MB}
    functions:
      isLegalRow:
        signature: (board, row)           # default: the reference's
        forbid: {names: [sorted], methods: [sort]}   # optional; a breach forfeits the marks
        groups:
          - name: Rows of the example board
            points: 4                     # all or nothing, unless `credit: proportional`
            cases:
              - isLegalRow([[0]], 0)      # a call, written in Python
              - call: isLegalRow(EXAMPLE, 2)
                returns: true             # YAML data, or `!py (1, 2)`
          - name: Other sizes
            points: 3
            hidden: true
            hint: Boards are not always 9 by 9.
            generate: {with: rows, count: 40}   # def rows(rng: random.Random) yields tuples
        design:
          - calls: areLegalValues
            points: 3
            during: ["isLegalRow(EXAMPLE, 5)"]
            order: any
            obeys: false
    """
    support = """
    import random

    EXAMPLE = [[(3 * r + r // 3 + c) % 9 + 1 for c in range(9)] for r in range(9)]

    def rows(rng: random.Random):
        while True:
            yield [[rng.randrange(5) for _ in range(4)] for _ in range(4)], rng.randrange(4)
    """
    code = (ROOT / "reference" / "sudoku.py").read_text(encoding="utf-8")
    files = {"t/bank.yaml": bank, "t/sudoku_cases.py": support, "reference/sudoku.py": code}
    result = graded(write(tmp_path, files) / "t/bank.yaml", code)
    assert (result.score, result.functions["isLegalRow"].design) == (10, "ok")
