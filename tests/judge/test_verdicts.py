"""Each file in tests/fixtures/verdicts/submissions gets what expected.yaml says."""

import importlib.util
import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import yaml

import grader
from grader.execution.outcome import End
from grader.execution.sandbox.backends import strongest
from grader.execution.sandbox.supervisor import Supervisor
from grader.judge.grading import Judge
from grader.model.result import for_student, to_json
from grader.report.pages import staff_page, student_page

FIXTURES = Path(__file__).parents[1] / "fixtures/verdicts"
SUBMISSIONS = FIXTURES / "submissions"


class Expected(msgspec.Struct, forbid_unknown_fields=True):
    verdict: str
    line: int = 0
    folded: bool = False
    skipped: list[int] = []
    syntax: list[int] = []
    says: str = ""
    other: bool = True
    bank: dict = {}
    needs: str = ""


def read_yaml(name):
    return yaml.safe_load((FIXTURES / name).read_text("utf-8"))


EXPECTED = msgspec.convert(read_yaml("expected.yaml"), dict[str, Expected])


@pytest.fixture(
    scope="module", params=["default", pytest.param("portable", marks=pytest.mark.slow)]
)
def grade(request, tmp_path_factory):
    """One judge serves many files, as in a class, so nothing may leak from one to the next."""

    @cache
    def judge(changes):
        bank, changes = read_yaml("bank.yaml"), json.loads(changes)
        changes["limits"] = bank["limits"] | changes.get("limits", {})
        changes["reference"] = str(FIXTURES / bank["reference"])
        path = tmp_path_factory.mktemp("bank") / "bank.yaml"
        path.write_text(json.dumps(bank | changes), encoding="utf-8")
        return stack.enter_context(closing(Judge(grader.load_bank(path), strongest())))

    def run(code, name="hw.py", **changes):
        submission = grader.Submission(student="ada", files={name: code}, main=name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRADER_BACKEND", request.param)
            result = judge(json.dumps(changes)).grade(submission)
        assert result.status == "graded", result.error
        return result

    with ExitStack() as stack:
        yield run


def verdict(function):
    if function.signature == "missing":
        return "missing"
    return function.example.verdict if function.example else "passed"


def test_every_fixture_has_an_expected_verdict():
    assert {path.name for path in SUBMISSIONS.glob("*.py")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fixture_gets_its_verdict_and_costs_only_its_own_marks(grade, name):
    expected = EXPECTED[name]
    if expected.needs and not importlib.util.find_spec(f"_{expected.needs}"):
        pytest.skip(f"this Python has no {expected.needs}")
    result = grade((SUBMISSIONS / name).read_bytes(), name, **expected.bank)
    double, other = result.functions["double"], result.functions["other"]
    assert verdict(double) == expected.verdict, double.summary
    assert (double.score, other.score) == (expected.verdict == "passed", expected.other)
    if expected.line:
        assert double.example.frames[-1].line == expected.line
    if expected.folded:
        assert len(double.example.frames) < 5
        assert any(frame.repeats for frame in double.example.frames)
    if expected.other:
        assert [n.at.line for n in result.notes if n.kind == "skipped"] == expected.skipped
    errors = [note.at for note in result.notes if note.kind == "syntax"]
    assert [at.line for at in errors] == expected.syntax
    assert all(at.column and at.text for at in errors)
    seen = for_student(result)
    told = [note.message for note in seen.notes] + [seen.functions["double"].summary]
    assert expected.says in " ".join(told)
    assert len(to_json(result)) < 100_000


RIGHT = (SUBMISSIONS / "right.py").read_text("utf-8")


def test_a_hanging_statement_is_paid_for_once(grade, monkeypatch):
    ends, stop = [], Supervisor.stop
    monkeypatch.setattr(Supervisor, "stop", lambda self, end: ends.append(end) or stop(self, end))
    assert grade(f"while True: pass\n{RIGHT}".encode()).score == 2
    assert ends == ["timeout"]


@pytest.mark.slow
@pytest.mark.parametrize("step", ["KEPT.append([])", "KEPT.append({1: 2})", "KEPT = [KEPT, 1]"])
def test_memory_that_is_filled_with_small_objects_is_named_as_the_cause(grade, step):
    limits = {"cpu": "10s", "load": "10s"}
    at_the_top = grade(f"KEPT = []\nwhile True: {step}\n{RIGHT}".encode(), limits=limits)
    assert at_the_top.score == 2
    assert ["memory" in note.message for note in at_the_top.notes] == [True]

    code = f"{RIGHT}\nKEPT = []\ndef double(n):\n    global KEPT\n    while True: {step}\n"
    in_a_function = grade(code.encode(), limits=limits)
    assert verdict(in_a_function.functions["double"]) == "memory"
    assert in_a_function.functions["other"].score == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="pins processes to a core")
@pytest.mark.parametrize(("seconds", "expected"), [(0.06, "passed"), (60, "timeout")])
def test_a_busy_machine_changes_no_verdict(grade, seconds, expected):
    """The worker gets a sixth of a core, so it takes longer than both of its limits."""
    code = (
        f"{RIGHT}\nfrom time import process_time\ndef double(n):\n"
        f"    end = process_time() + {seconds}\n    while process_time() < end: pass\n"
        "    return 2 * n\n"
    )
    cores = os.sched_getaffinity(0)
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})
        # In sessions of their own, like workers, since Linux may share a core by session.
        for _ in range(5):
            command = [sys.executable, "-S", "-c", "for _ in range(10**9): pass"]
            rival = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(rival.kill)
        result = grade(code.encode(), title="A judge of its own, started on that core")
    assert verdict(result.functions["double"]) == expected


@pytest.mark.slow
def test_a_report_stays_under_a_megabyte(grade):
    code = (
        "# <&>\n" * 150_000
        + "raise ValueError('<' * 10**6)\n" * 50
        + "x = (<\ndef f(): pass\n" * 50
        + "def double(n):\n    print('<' * 10**6)\n    return ['<&>' * 1000] * 500\n"
        + "def other(n):\n    raise type('<' * 10**5, (Exception,), {})('<' * 10**6)\n"
    )
    result = grade(code.encode(), limits={"cpu": "10s", "load": "10s", "output": "4MB"})
    assert [verdict(f) for f in result.functions.values()] == ["wrong_type", "exception"]
    for page in (student_page(result), staff_page(result)):
        assert len(page.encode()) < 1_000_000


def forged_frame(rng):
    """Mostly of the right shape, so that it gets past the decoder."""
    number = rng.choice([0, 1, 2, -1, -7, 10**6, 2**63 - 1, 10**30])
    text = rng.choice(["", "hw.py", "double", "\0\x1b\n", "é" * 50_000, "[", "{}", "-1", "7"])
    value = rng.choice([text, "[[]]", '{"instance":["",[]]}', '{"array":["",[3,3],[1]]}', "NaN"])
    parameters = [[text, number, text], ["n", rng.randrange(5), ""]][rng.randrange(2) :]
    fields = {
        "value": value,
        "end": rng.choice(get_args(End)),
        "status": number,
        "error": {"types": [text] * rng.randrange(3), "message": text, "name": text},
        "frames": [[rng.choice(["hw.py", text]), number, text, number]] * rng.choice([1, 20]),
        "detail": text,
        "cpu": number,
        "changed": {rng.choice(["0", text]): value},
        "files": {text: value},
        "shares": True,
        "calls": [{"helper": text, "key": text}],
        "kind": rng.choice(["callable", "class", text]),
        "parameters": parameters,
        "methods": {text: parameters},
        "others": [text, "doubel"],
    }
    some = {name: content for name, content in fields.items() if rng.random() < 0.4}
    kind = rng.choice("RRRRRNNNXXEBQIPHTV")
    return kind.encode(), json.dumps([text, number] if kind in "BQ" else some).encode()


def test_no_forged_reply_upsets_the_judge_or_earns_a_mark(grade, monkeypatch):
    rng, arrived, read_frame = random.Random(0), [], Supervisor._frame

    def noted(supervisor):
        arrived.append(read_frame(supervisor))
        return arrived[-1]

    monkeypatch.setattr(Supervisor, "_frame", noted)
    monkeypatch.setattr(Supervisor, "value_at_hand", lambda supervisor: None)
    for _ in range(12):
        frame = forged_frame(rng)
        send = f"input.__self__._channel.send{frame!r}"
        top, body = rng.choice([(send, "pass"), ("", send), ("", send)])
        result = grade(f"import sys\n{top}\n{RIGHT}\ndef double(n):\n    {body}\n".encode())
        assert frame in arrived
        assert result.functions["double"].score == 0
        assert len(student_page(result)) < 1_000_000
