"""Every test of a suite counts, in the staff's own layout, and a kit gets only the visible ones."""

import io
import subprocess
import sys
import zipfile

import pytest
from helpers import judge_of, make_bank, run, submission, write
from msgspec.structs import replace

from grader import BankError, Submission, load_bank
from grader.api.self_check import require_sound_reference
from grader.bank.authoring.suite_draft import draft_from_tests
from grader.bank.compiler import compile_bank
from grader.bank.kit_export import kit_files, student_plan
from grader.bank.suites.dividing import CannotDivide, Division
from grader.judge.grading import Judge
from grader.model.result import for_student
from grader.platforms.bundle.build import gradescope

DOUBLE = "def double(n):\n    return 2 * n\n"


def bank_with(folder, tests, *groups, reference=DOUBLE, **files):
    groups = groups or ("suite: hw_test.py",)
    lines = [f"{{name: G{n}, points: 12, credit: proportional, {g}}}" for n, g in enumerate(groups)]
    body = f"file: hw.py\nfunctions: {{hw: {{groups: [{', '.join(lines)}]}}}}"
    return make_bank(folder, reference, body, **{"hw_test.py": tests}, **files)


def scores(bank, *codes):
    with judge_of(bank) as judge:
        return [judge.grade(submission(code)).score for code in codes]


def test_only_the_staff_can_waive_a_test(tmp_path):
    tests = """
    import pytest, unittest
    from hw import double

    def test_right(): assert double(1) == 2
    def test_wrong(): assert double(1) == 3
    def test_package(): pytest.importorskip("no_such_package")
    @pytest.mark.parametrize("one", [1])
    def test_parameter(other): pass
    @pytest.mark.skip
    def test_marked(): pass

    class Units(unittest.TestCase):
        @unittest.skip("later")
        def test_later(self): pass
        def test_first_line(self): self.skipTest("later")
        @unittest.skipUnless(hasattr(pytest, "absent"), "needs more")
        def test_unless(self): pass
    """
    with pytest.raises(BankError) as refusal:
        load_bank(bank_with(tmp_path, tests))
    for told in ("4 tests", "test_wrong raised", "no_such_package", "needs more", "no argument"):
        assert told in str(refusal.value)
    waived = "suite: hw_test.py, leave_out: [test_wrong, test_package, test_parameter, test_unless"
    compiled = compile_bank(bank_with(tmp_path, tests, waived + "]"))
    assert (len(compiled.plan.functions["hw"].groups[0].cases), len(compiled.left_out)) == (1, 7)
    with pytest.raises(BankError, match=r'no test "test_rihgt".*"test_right"'):
        load_bank(bank_with(tmp_path, tests, waived + ", test_rihgt]"))


def test_the_tests_run_in_the_staffs_layout(tmp_path):
    tests = """
    import importlib, pathlib, pytest, sys, time
    from .tools import twice

    TOP = pathlib.Path(__file__).parents[2]
    LOADED = importlib.import_module("src.hw")
    LATE = LOADED.double(50)

    def check_fixture(four, cache, record_property):
        from hw import double
        assert double(2) == four == twice(2)

    def check_source():
        assert "**" not in (TOP / "src" / "hw.py").read_text() and pathlib.Path.cwd() == TOP

    def check_output():
        importlib.reload(sys.modules["src.hw"]).show()
        assert sys.stdout.getvalue() == open("tests/wanted.txt").read()

    @pytest.mark.timeout(0.3)
    def check_time():
        assert sys.modules["src.hw"].double(7) == 14

    def check_collected():
        assert LATE == 100

    def check_last():
        assert sys.modules["src.hw"].double(0) == 0
    """
    code = DOUBLE + "def show():\n    print(open('word.txt').read())\n"
    files = {
        "src/hw.py": code,
        "word.txt": "fig",
        "pyproject.toml": "[tool.pytest.ini_options]\npython_functions = 'check_*'\n"
        "pythonpath = 'src'\naddopts = '-x -n 2 --cov=src --strict-markers'\n",
        "conftest.py": "import pytest\n@pytest.fixture\ndef four(): return 4\n",
        "tests/wanted.txt": "fig\n",
        "tests/unit/__init__.py": "",
        "tests/unit/tools.py": "def twice(n): return n + n\n",
        "tests/unit/test_hw.py": tests,
        "bank.yaml": "format: 1\nreference: src/hw.py\nprovide: [word.txt]\nlimits: {load: 0.3s}\n"
        "functions: {hw: {limits: {cpu: 0.3s}, groups: [{name: A, points: 6, credit: proportional, "
        "suite: tests/unit/test_hw.py}]}}",
    }
    slow = code.replace("return", "if n == 7: __import__('time').sleep(1)\n    return")
    hangs = code.replace("return", "while n == 50: pass\n    return")
    wrong = code.replace("2 * n", "2 * n ** 1").replace("print", "len")
    bank = write(tmp_path, files) / "bank.yaml"
    assert scores(bank, code, slow, hangs, wrong) == [6, 5, 5, 4]


PACKAGE = {
    "__init__.py": "from .core import one\ndef zero(): return 0  # answer\n",
    "core.py": "from shop.util import ONE\ndef one(): return ONE  # answer\n",
    "util.py": "ONE = 1  # answer\n",
    "tax/__init__.py": "",
    "tax/rates.py": "def three(): return 3  # answer\n",
}
PACKAGE_TESTS = """
from shop import one, zero
from shop.tax.rates import three
def test_zero(): assert zero() == 0
def test_one(): assert one() == 1
def test_three(): assert three() == 3
"""


@pytest.mark.slow
def test_students_write_all_of_a_package(tmp_path):
    write(tmp_path / "src" / "shop", PACKAGE)
    write(tmp_path, {"tests/test_shop.py": PACKAGE_TESTS})
    bank = tmp_path / "bank.yaml"
    draft = draft_from_tests(tmp_path / "src/shop/core.py", [tmp_path / "tests"], bank)
    bank.write_text(draft.files[bank])
    kit = kit_files(compile_bank(bank))[0]
    assert b"answer" not in b"".join(kit.values())
    folder = write(tmp_path / "kit", kit | PACKAGE)
    assert run("check", cwd=folder).returncode == 0
    by_hand = [sys.executable, "-m", "pytest", "--override-ini=pythonpath=src"]
    assert subprocess.run(by_hand, cwd=folder).returncode == 0
    with judge_of(bank) as judge:
        for slip, score in (("", 3), ("+ 1", 0)):
            files = {n: code.replace("# answer", slip).encode() for n, code in PACKAGE.items()}
            work = Submission(student="ada", files=files, main="core.py")
            assert judge.grade(work).score == score


def test_the_code_of_the_references_package_is_never_taken_for_the_tests(tmp_path):
    write(tmp_path / "shop", PACKAGE)
    body = "functions: {shop: {groups: [{name: A, points: 1, suite: test_shop.py}]}}"
    tests = "from shop import core, zero\ndef test_zero(): assert zero() == 0"
    write(
        tmp_path, {"test_shop.py": tests, "b.yaml": f"format: 1\nreference: shop/core.py\n{body}"}
    )
    with pytest.raises(BankError, match="cannot import name 'zero'"):
        load_bank(tmp_path / "b.yaml")


def test_a_hidden_helper_never_stands_in_for_a_file_that_students_write(tmp_path):
    tests = "import hw, more\ndef test_a(): assert hw.double(1) == more.two()"
    files = {"more.py": "def two(): return 2\n"}
    with judge_of(bank_with(tmp_path, tests, "hidden: true, suite: hw_test.py", **files)) as judge:
        assert judge.grade(submission(DOUBLE, more="def other(): pass")).score == 12
        result = judge.grade(submission(DOUBLE, more="def two(): return 5"))
    assert (result.status, '"file: more.py"' in result.error) == ("grader_error", True)


@pytest.mark.parametrize("hidden", ["false", "true"])
def test_one_group_leaves_its_state_for_the_next(tmp_path, hidden):
    code = "seen = []\ndef ticket():\n    seen.append(0)\n    return len(seen)\n"
    tests = (
        "from hw import *\ndef test_a(): assert ticket() == 1\ndef test_b(): assert ticket() == 2"
    )
    groups = ("suite: 'hw_test.py::test_a'", f"suite: 'hw_test.py::test_b', hidden: {hidden}")
    bank = bank_with(tmp_path, tests, *groups, reference=code)
    assert scores(bank, code, "def ticket(): return 1") == [24, 12]


def test_gradescopes_decorators_are_obeyed(tmp_path):
    tests = """
    import unittest
    from gradescope_utils.autograder_utils.decorators import *
    from hw import double

    class Doubles(unittest.TestCase):
        @weight(1)
        def test_one(self): self.assertEqual(double(1), 2)

        @partial_credit(2)
        def test_some(self, set_score=None):
            set_score(sum(double(n) == 2 * n for n in (1, 2)))
            self.assertEqual(double(2), 4)

        @weight(3)
        @visibility("after_published")
        def test_secret(self): self.assertEqual(double(4321), 8642)

        @leaderboard("speed")
        def test_board(self, set_leaderboard_value=None): self.fail()

    unittest.main()
    """
    bank = bank_with(tmp_path, tests)
    with judge_of(bank) as judge:
        result = judge.grade(submission("def double(n): return n + 1"))
    groups = for_student(result).functions["hw"].groups
    assert [(g.name, g.score, g.hidden) for g in groups] == [
        ("G0", 4, False),
        ("G0 (hidden)", 0, True),
    ]
    assert b"4321" not in b"".join(kit_files(compile_bank(bank))[0].values())


@pytest.mark.parametrize(
    ("reference", "groups"),
    [
        (DOUBLE, "suite: t.py"),
        ("def double(items):\n    sorted(items)", "cases: ['double([2, 1])']"),
    ],
)
def test_a_bank_that_pays_for_nothing_is_refused(tmp_path, reference, groups):
    tests = "from solution import *\ndef test_a(): print('OK' if double(2) == 4 else 'FAILURE')"
    body = f"functions: {{double: {{groups: [{{name: A, points: 1, {groups}}}]}}}}"
    plan = load_bank(make_bank(tmp_path, reference, body, **{"t.py": tests}))
    with pytest.raises(BankError, match="do nothing earns all the marks of double"):
        require_sound_reference(plan)


def test_a_kit_holds_nothing_that_only_hidden_tests_use(tmp_path):
    tests = """
    import pathlib, pytest, unittest
    from hw import double
    from test_tools import OPEN, SHUT

    DATA = pathlib.Path(__file__).parent / "data"
    # The hidden answer is 9001.
    TABLE = [9002]
    TABLE.append(9003)

    def test_open(shown):
        assert double(OPEN) == shown == int((DATA / "open.txt").read_text())

    @pytest.mark.parametrize("n", TABLE)
    def test_shut(n, secret):
        assert double(n) == n + n != secret + SHUT + int((DATA / "shut.txt").read_text())

    class Units(unittest.TestCase):
        def setUp(self): self.zero = 0
        def pair(self): return 9004, 18008
        def test_zero(self): self.assertEqual(double(self.zero), 0)
        def test_pair(self): self.assertEqual(double(self.pair()[0]), self.pair()[1])
    """
    files = {
        "conftest.py": "import pytest\n@pytest.fixture\ndef shown(): return 2\n"
        "@pytest.fixture\ndef secret(): return 9005\n",
        "test_tools.py": "OPEN = 1\nSHUT = 9006\n",
        "data/open.txt": "2",
        "data/shut.txt": "9007",
    }
    visible = "suite: ['hw_test.py::test_open', 'hw_test.py::Units::test_zero']"
    hidden = "hidden: true, suite: ['hw_test.py::test_shut', 'hw_test.py::Units::test_pair']"
    compiled = compile_bank(bank_with(tmp_path, tests, visible, hidden, **files))
    kit = kit_files(compiled)[0]
    assert kit.keys() == {"bank.kit.json", "hw_test.py", *files} - {"data/shut.txt"}
    assert b"900" not in b"".join(kit.values())
    assert scores(write(tmp_path / "kit", kit) / "bank.kit.json", DOUBLE) == [12]


@pytest.mark.parametrize(
    ("shared", "visible", "hidden"),
    [
        ("CASES = {'a': 1, 'b': 2}", "CASES['a']", "CASES['b']"),
        ("CASES = [1, 2, 3]", "CASES[:1]", "CASES"),
        ("A, B = 1, 2", "A", "B"),
        ("A = 1; B = 2", "A", "B"),
        ("", "self.a", "self.b"),
    ],
)
def test_a_file_that_cannot_be_divided_is_refused(shared, visible, hidden):
    code = f"""{shared}
class TestIt:
    def setup_method(self): self.a, self.b = 1, 2
    def test_a(self): assert {visible}
    def test_b(self): assert {hidden}
"""
    division = Division({"t.py": code}, [("t.py", "TestIt::test_a")], [("t.py", "TestIt::test_b")])
    with pytest.raises(CannotDivide):
        division.visible_code()


def test_a_test_that_cannot_run_on_this_machine_is_not_marked(tmp_path):
    tests = (
        "import yaml\nfrom hw import double\ndef test_a(): assert double(1) == yaml.safe_load('2')"
    )
    compiled = compile_bank(bank_with(tmp_path, tests))
    function = compiled.plan.functions["hw"]
    assert function.suites["0"].needs == ("yaml",)
    elsewhere = replace(function, suites={"0": replace(function.suites["0"], needs=("absent",))})
    results = []
    for plan in (student_plan(compiled), compiled.plan):
        judge = Judge(replace(plan, functions={"hw": elsewhere}), "process")
        results.append(judge.grade(submission(DOUBLE)))
        judge.close()
    assert [(r.status, r.score, r.unchecked) for r in results] == [
        ("graded", 0, 12),
        ("grader_error", None, 0),
    ]
    assert "need the package absent" in results[1].error


@pytest.mark.slow
def test_a_bundle_asks_for_the_packages_that_the_tests_use(tmp_path):
    tests = "import pytest, hw\n@pytest.mark.timeout(1)\ndef test_a(): assert hw.double(1) == 2"
    bundle = gradescope(compile_bank(bank_with(tmp_path, tests)), "hidden", [], None)
    assert b"pytest-timeout" in zipfile.ZipFile(io.BytesIO(bundle)).read("requirements.txt").split()
