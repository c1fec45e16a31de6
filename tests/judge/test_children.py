"""Code that starts processes: allowed where the reference does, and limited as a whole."""

import pytest
from helpers import ISOLATION, judge_of, make_bank, submission

from grader import BankError, load_bank

pytestmark = pytest.mark.skipif(ISOLATION != "sandbox", reason="needs confinement")

POOL = """
import multiprocessing, os, subprocess, sys, time

def square(n):
    return n * n

def total(n):
    with multiprocessing.Pool(2) as pool:
        return sum(pool.map(square, range(n)))
"""
BODY = """
limits: {cpu: 0.5s, memory: 64MB}
functions:
  total:
    groups: [{name: All, points: 2, credit: proportional, cases: ["total(3)", "total(4)"]}]
"""


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(make_bank(tmp_path_factory.mktemp("pool"), POOL, BODY)) as judge:
        yield judge


def with_total(*lines):
    return submission(POOL + "def total(n):\n" + "".join(f"    {line}\n" for line in lines))


@pytest.mark.parametrize(
    "lines",
    [
        ["return sum(multiprocessing.Pool().map(square, range(n)))"],
        ["from concurrent.futures import ProcessPoolExecutor as Pool"]
        + ["with Pool() as pool: return sum(pool.map(square, range(n)))"],
        ["value = multiprocessing.Value('i', 0)", "def add(): value.value = [5, 14][n - 3]"]
        + ["child = multiprocessing.Process(target=add)", "child.start(); child.join()"]
        + ["return value.value"],
        ["return int(subprocess.check_output(f'echo {[5, 14][n - 3]} | cat', shell=True))"],
    ],
)
def test_processes_are_allowed_where_the_reference_starts_one(judge, lines):
    result = judge.grade(with_total(*lines))
    assert (result.score, result.attention) == (2, ()), result.functions["total"].summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("child", "verdict"),
    [
        ("while True: pass", "timeout"),
        ("kept = b'.' * (40 << 20); time.sleep(5)", "memory"),
        ("while True: print('.' * 9999)", "output_limit"),
    ],
)
def test_the_limits_hold_for_all_of_them_together(judge, child, verdict):
    work = with_total(
        "for _ in range(4):", "    if not os.fork():", f"        {child}", "os.wait()"
    )
    (case, *_) = judge.grade(work).functions["total"].groups[0].cases
    assert case.verdict == verdict


def test_none_outlives_its_case(judge):
    lines = ["if n == 4: return 14 * (not os.path.exists('begun'))", "if not os.fork():"]
    lines += ["    os.setsid(); open('begun', 'w'); time.sleep(60)"]
    lines += ["while not os.path.exists('begun'): time.sleep(0.01)", "raise OSError(os.getpid())"]
    row = judge.grade(with_total(*lines)).functions["total"]
    assert (row.score, "OSError" in row.summary) == (1, True)


def test_one_too_many_is_refused_and_told(judge):
    result = judge.grade(with_total("while True:", "    if not os.fork(): time.sleep(60)"))
    assert "allows at most 16 at once" in result.functions["total"].summary
    assert result.attention == ("The code was refused a process: the bank allows 16.",)


def test_a_student_is_told_where_none_is_allowed(tmp_path):
    with judge_of(make_bank(tmp_path, "def total(n): return [5, 14][n - 3]", BODY)) as judge:
        result = judge.grade(submission(POOL))
    assert "this assignment allows none" in result.functions["total"].summary
    assert result.attention == ("The code was refused a process: the bank allows none.",)


def test_a_limit_below_the_references_need_stops_the_bank(tmp_path):
    with pytest.raises(BankError, match='Raise "processes"'):
        load_bank(make_bank(tmp_path, POOL, BODY.replace("{cpu", "{processes: 1, cpu")))


def test_a_machine_that_cannot_confine_them_refuses_the_bank(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.execution.sandbox.seccomp.questions", lambda: bytes(8))
    with pytest.raises(BankError, match=r"user notification.*grader doctor"):
        load_bank(make_bank(tmp_path, POOL, BODY))


@pytest.mark.slow
def test_a_function_may_spawn_its_pool(tmp_path):
    spawning = POOL.replace("multiprocessing.Pool", "multiprocessing.get_context('spawn').Pool")
    with judge_of(
        make_bank(tmp_path, POOL, "limits: {cpu: 5s}\n" + BODY.split("\n", 2)[2])
    ) as judge:
        assert judge.grade(submission(spawning)).score == 2


@pytest.mark.slow
def test_a_program_that_a_test_starts_may_have_a_pool_and_cannot_read_the_tests(tmp_path):
    tests = """
    import subprocess, sys

    def test_program():
        done = subprocess.run(["python", "hw.py"], capture_output=True, text=True, timeout=20)
        assert (done.stdout, done.stderr) == ("5 ['hw.py']\\n", "")
    """
    main = "if __name__ == '__main__':\n    multiprocessing.set_start_method('spawn')\n"
    code = POOL + main + "    print(total(3), [n for n in os.listdir() if n.endswith('.py')])\n"
    body = "file: hw.py\nlimits: {cpu: 5s}\nfunctions: {hw: {groups: [{name: A, points: 1, "
    with judge_of(make_bank(tmp_path, code, body + "suite: t.py}]}}", **{"t.py": tests})) as judge:
        assert judge.grade(submission(code)).score == 1
