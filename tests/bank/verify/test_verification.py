import re
from contextlib import closing, contextmanager
from random import Random
from textwrap import dedent, indent

import pytest
from helpers import make_bank, run, write

from grader.bank import spec as model
from grader.bank.compiler import compile_bank
from grader.bank.verify import repeatable
from grader.bank.verify.candidates import CandidateCase, as_bank_yaml
from grader.bank.verify.findings import details, safe
from grader.bank.verify.verification import Verification
from grader.model.errors import BankError
from grader.storage.yamlio.reader import read_document

PASSES = "def passes(score):\n    return score >= 60\n"
DOUBLE = "def f(x):\n    return x * 2\n"


def bank(name, *cases, function="", group="", rest=""):
    """One function with one group, whose cases come last."""
    text = f"functions:\n  {name}:\n    {function}\n    groups:\n"
    text += f"      - name: all\n        points: 4\n        {group}\n        cases:\n"
    return dedent(rest) + "\n" + text + "".join(f"          - {case}\n" for case in cases)


@contextmanager
def opened(path):
    with closing(Verification(compile_bank(path), jobs=1)) as verification:
        yield verification


@pytest.fixture
def check(tmp_path, monkeypatch):
    def checked(name, *parts, **files):
        if name != "repeatable":  # each seed costs an interpreter
            monkeypatch.setattr(repeatable, "_HASH_SEEDS", ())
        with opened(make_bank(tmp_path, *parts, **files)) as verification:
            return getattr(verification, name)()

    return checked


def pasted(found):
    """The YAML of each case that a check proposes."""
    blocks = (re.split(r"Add to the cases of .*\n", problem)[1:] for problem in found.problems)
    return list(dict.fromkeys(dedent(block[0]) for block in blocks if block))


def test_a_sound_bank_needs_no_verify_key(tmp_path):
    path = make_bank(tmp_path, PASSES, bank("passes", "passes(59)", "passes(60)"))
    done = run("verify", path.with_name("*.yaml"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "5 mutants: 5 caught" in done.stdout
    assert done.stdout.endswith("is verified.\n")


@pytest.mark.slow
def test_the_exit_status_tells_a_weak_bank_from_one_that_does_not_load(tmp_path):
    changes = "def f(xs):\n    xs.sort()\n    return xs[0]\n"
    body = bank("f", "f([2, 1])", function="arguments: unchanged")
    disobeyed = make_bank(tmp_path / "a", changes, body)
    contradicted = make_bank(tmp_path / "b", DOUBLE, bank("f", "{call: f(1), returns: 3}"))
    done = run("verify", disobeyed)
    assert (done.returncode, done.stderr) == (1, "")
    assert "the reference changes its argument" in done.stdout
    done = run("verify", contradicted, tmp_path / "absent.yaml", disobeyed)
    assert done.returncode == 2
    assert "the bank says 3" in done.stderr
    assert "absent.yaml" in done.stderr
    assert "the reference changes its argument" in done.stdout


def test_a_survivor_comes_with_its_diff_and_a_case(check):
    found = check("mutants", PASSES, bank("passes", "passes(10)", "passes(90)"))
    assert found.summary == "5 mutants: 2 caught, 0 waived, 3 survived"
    assert "-    return score >= 60\n  +    return score > 60\n" in found.problems[0]
    assert "solution.py:2: " in found.problems[0]
    assert pasted(found) == ["- passes(60)", "- passes(59)"]


WEAK = {
    "text that YAML would misread": (
        "def f(d, sep):\n    return sep.join(k for k in d if d[k] > 5)\n",
        bank("f", '''"f({'a: b': 1, \\"it's #1\\": 9}, sep=', ')"'''),
    ),
    "a class": (
        """
        class Jar:
            def __init__(self, room):
                self.room = room
            def add(self, n):
                if n > self.room:
                    raise ValueError
                self.room -= n
        """,
        bank(
            "Jar",
            "{steps: [j = Jar(9), _ = j.add(3), j.room, {run: j.add(8), raises: ValueError}]}",
        ),
    ),
    "a program": (
        "n = int(input())\nprint('big' if n > 20 else 'small')\n",
        bank("sizes", '{input: ["3"]}', '{input: ["50"]}', function="program: true"),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", WEAK)
def test_pasting_the_proposed_cases_catches_their_mutants(check, kind):
    reference, body = WEAK[kind]
    before = check("mutants", reference, body)
    exposed = [problem for problem in before.problems if "Add to the cases" in problem]
    assert exposed
    after = check("mutants", reference, body + indent("\n".join(pasted(before)), " " * 10))
    assert len(after.problems) <= len(before.problems) - len(exposed)


@pytest.mark.slow
def test_the_search_keeps_to_valid_inputs_that_the_reference_answers(check):
    reference = "def f(n):\n    return 12 // n if n >= 0 else 0\n"
    cases = ("f(2)", "f(-3)")
    assert "- f(0)" not in pasted(check("mutants", reference, bank("f", *cases)))
    support = "def even(n):\n    return n % 2 == 0\n"
    body = bank("passes", "passes(10)", "passes(90)", function="valid: even")
    found = check("mutants", PASSES, body, support)
    assert pasted(found) == ["- passes(60)"]
    assert "mutant: 'passes: score >= 60 -> score >= 59'" in details(found)


@pytest.mark.slow
def test_without_a_hook_the_search_keeps_to_inputs_like_the_banks_own(check):
    reference = "def f(n):\n    return abs(n) + 7\n"
    found = check("mutants", reference, bank("f", "f(3)", "f(0)"))
    assert (len(found.problems), pasted(found)) == (1, [])
    support = "def numbers(rng):\n    yield from [(1,), (2,), (-4,)]\n"
    body = bank("f", "f(3)", group="generate: {with: numbers, count: 2}")
    (case,) = pasted(check("mutants", reference, body, support))
    assert case.startswith("- f(-")


@pytest.mark.slow
def test_a_hanging_mutant_does_not_get_the_whole_limit(check):
    reference = "def f(n):\n    while n > 3:\n        n -= 2\n    return n\n"
    body = bank("f", "f(8)", "f(3)", "f(4)", rest="limits: {cpu: 1000s}")
    assert check("mutants", reference, body).problems == ()


@pytest.mark.slow
def test_a_group_with_no_points_catches_nothing(check):
    body = bank("passes", "passes(10)", "passes(60)")
    body += "      - {name: free, points: 0, cases: [passes(59)]}\n"
    found = check("mutants", PASSES, body)
    assert "only a group with no points" in details(found)
    assert pasted(found) == ["- passes(59)"]
    assert 'group "all"' in details(found)


@pytest.mark.slow
def test_extra_credit_vouches_only_for_what_is_not_required(check):
    reference = "def f(n):\n    return abs(n) % 10\n"
    extra = "      - {name: more, points: 1, extra: true, cases: [f(-17)]}\n"
    assert check("mutants", reference, bank("f", "f(0)", "f(25)") + extra).problems == ()
    found = check("mutants", reference, bank("f", "f(0)", "f(5)") + extra)
    assert len(found.problems) == details(found).count("loses only extra credit") == 2


@pytest.mark.slow
def test_a_design_rule_does_not_vouch_for_answers(check):
    reference = "def big(x):\n    return x > 5\ndef f(x):\n    return big(x + 1)\n"
    rule = "design: [{calls: big, points: 1, during: [f(9)]}]"
    found = check("mutants", reference, bank("f", "f(0)", "f(9)", function=rule))
    assert "loses marks only by a rule" in details(found)


SAME = "def f(a, b):\n    return g(a, b)\ndef g(a, b):\n    return a + b\n"


def waiving(mutant, reason="It adds."):
    rest = f"verify: {{waive: [{{mutant: '{mutant}', reason: '{reason}'}}]}}"
    return bank("f", "f(1, 2)", "f(5, 3)", rest=rest)


@pytest.mark.slow
def test_an_equivalent_mutant_fails_until_it_is_waived(check):
    (problem,) = check("mutants", SAME, bank("f", "f(1, 2)", "f(5, 3)")).problems
    assert "- mutant: 'f: g(a, b) -> g(b, a)'" in problem
    found = check("mutants", "import math\n\n" + SAME, waiving("f: g(a, b) -> g(b, a)"))
    assert (found.problems, found.summary) == ((), "4 mutants: 3 caught, 1 waived, 0 survived")


@pytest.mark.slow
def test_a_stale_wrong_or_unreasoned_waiver_is_an_error(check):
    said = details(check("waivers", SAME, waiving("f: g(a, c) -> g(c, a)")))
    assert "bank.yaml:3: this waiver is stale" in said
    assert "f: g(a, b) -> g(b, a)" in said
    assert "the bank catches" in details(check("mutants", SAME, waiving("g: a + b -> a - b")))
    ordered = SAME.replace("a + b", "a + b + (a == 4)")
    assert "waiver is wrong" in details(check("mutants", ordered, waiving("f: g(a, b) -> g(b, a)")))
    with pytest.raises(BankError, match="needs a reason"):
        check("waivers", SAME, waiving("f: g(a, b) -> g(b, a)", ""))


UNSTEADY = {
    "another order": "def f(x, seen=[]):\n    seen.append(x)\n    return len(seen)\n",
    "the time": "import time\ndef f(x):\n    return time.time_ns()\n",
    "seeded otherwise": "import random\ndef f(x):\n    return random.random()\n",
    "order of a set": "def f(x):\n    return list({'a', 'b', 'c', 'd', 'e'})\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", UNSTEADY)
def test_a_reference_that_does_not_repeat_itself_is_not_mutated(tmp_path, cause):
    with opened(make_bank(tmp_path, UNSTEADY[cause], bank("f", "f(1)", "f(2)"))) as verification:
        (problem,) = verification.repeatable().problems
        assert cause in problem
        assert verification.mutants().is_skipped
        assert bool(verification.reference().problems) == (cause == "the time")


@pytest.mark.slow
@pytest.mark.parametrize(
    "item", ["next(COUNTER)", "random.Random().random()", "''.join(set('abcdefghij'))"]
)
def test_a_generator_that_does_not_repeat_itself_is_named(check, item):
    support = "import itertools, random\nCOUNTER = itertools.count()\n"
    support += f"def some(rng):\n    yield ({item},)\n"
    body = bank("f", "f(1)", group="generate: {with: some}")
    (problem,) = check("repeatable", DOUBLE, body, support).problems
    assert 'group "all" gets other cases on a second load' in problem


@pytest.mark.slow
def test_a_reference_near_a_limit_has_too_little_room(check):
    reference = """
        import time
        def f(x):
            end = time.process_time() + x
            while time.process_time() < end:
                pass
            print("." * 600)
            return len(bytes(150 << 20))
    """
    limits = "limits: {cpu: 400ms, output: 1KB, memory: 256MB}"
    found = check("room", reference, bank("f", "f(0.1)", rest=limits))
    assert [("cpu" in p, "output" in p, "memory" in p).index(True) for p in found.problems] == [
        0,
        1,
        2,
    ]


def test_a_constant_answer_may_earn_only_the_banks_share(check):
    body = bank("passes", "passes(10)", "passes(60)")
    body += "      - {name: high, points: 2, cases: [passes(99)]}\n"
    assert check("constants", PASSES, body).problems == ()
    (problem,) = check("constants", PASSES, body + "verify: {trivial_share: 0.3}").problems
    assert 'passes, as `return True`, earns 2 of 6, from "high"' in problem


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference", "body"),
    [
        ("print(int(input()) > 0)", bank("p", '{input: ["1"]}', function="program: true")),
        ("def f(x):\n    return 1 / x", bank("f", "{call: f(0), raises: ZeroDivisionError}")),
        ("class A:\n    def get(self):\n        return 3", bank("A", "{steps: [A().get()]}")),
    ],
)
def test_constant_output_exceptions_and_methods_count_too(check, reference, body):
    assert check("constants", reference, body).summary == "a constant answer earns 4 of 4"


@pytest.mark.slow
def test_a_starter_that_earns_marks_is_reported(check):
    body = bank("f", "f(0)", "f(2)", rest="starter: start.py")
    found = check("starter", DOUBLE, body, **{"start.py": "def f(x):\n    return x * x\n"})
    assert "the starter file earns 4 of 4, over the 50% allowed" in details(found)


@pytest.mark.slow
def test_samples_are_held_to_their_marks_with_what_to_paste(check, tmp_path):
    write(
        tmp_path / "samples", {"right.py": DOUBLE, "no.py": "def f(x): return x", "new.py": DOUBLE}
    )
    rest = "verify: {samples: samples, marks: {right: 4, 'no': {f: 1}, gone: 0}}"
    moved, gone, new = check("samples", DOUBLE, bank("f", "f(3)", rest=rest)).problems
    assert moved.endswith("earns 0 for f, not 1. If that is right, record:\n  'no': 0")
    assert 'there is no sample "gone"' in gone
    assert new.endswith("\n  new: 4")
    with pytest.raises(BankError, match='no function "g"'):
        check("samples", DOUBLE, bank("f", "f(3)", rest="verify: {marks: {right: {g: 1}}}"))


@pytest.mark.slow
def test_any_text_in_a_proposed_case_reads_back_as_it_was_written(tmp_path):
    rng, cases = Random(0), []
    for _ in range(300):
        text = "".join(rng.choices(" \n\t#:-'\"\\[]{},()!&*|>%é\x1b\u2028an0", k=rng.randrange(8)))
        cases += [model.CaseSpec(call=f"f({text!r}, {{1: 2}})"), model.CaseSpec(input=[text, "no"])]
        cases.append(model.CaseSpec(call="f()", files={"a.txt": text}, writes=["b.txt"]))
    compiled = compile_bank(make_bank(tmp_path, DOUBLE, bank("f", "f(1)")))
    texts = (safe(as_bank_yaml(compiled, CandidateCase("f", 0, case, None))) for case in cases)
    added = indent("\n".join(text.partition("\n")[2] for text in texts), " " * 8)
    loaded, _ = read_document(make_bank(tmp_path, DOUBLE, bank("f") + added), model.Bank)
    found = loaded.functions["f"].groups[0].cases
    assert [model.CaseSpec(call=c) if isinstance(c, str) else c for c in found] == cases
