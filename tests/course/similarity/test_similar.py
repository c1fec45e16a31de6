"""`grader similar`."""

import ast

import pytest
from course.similarity.programs import disguised, program
from helpers import ISOLATION, make_bank, run, write

from grader.course.similarity.pairs import StudentProgram, compare
from grader.course.similarity.saved import Likeness, check_target, write_likeness
from grader.model.errors import InputError


def compared(codes, starter=""):
    programs = [StudentProgram(student, "", {"hw.py": code}) for student, code in codes.items()]
    return compare(programs, {"hw.py": starter})


def pairs_in(likeness):
    return [(pair.a.student, pair.b.student) for pair in likeness.pairs]


def honest(size, **options):
    return {f"s{seed:02}": program(seed, **options) for seed in range(size)}


@pytest.mark.parametrize("size", [1, 2, 4, 30])
def test_a_disguised_copy_is_the_only_pair_in_a_class_of_any_size(size):
    assert pairs_in(compared(honest(size))) == []
    found = compared(honest(size) | {"copier": disguised(program(0), 1)})
    assert pairs_in(found) == [("s00", "copier")]
    assert found.pairs[0].similarity == 1


def test_pairs_come_most_alike_first_and_padding_hides_nothing():
    partial = program(2, functions=3) + "\n\n" + program(90, functions=2)
    padded = program(1) + "\n\n" + program(91, functions=20)
    found = compared(honest(20) | {"partial": partial, "padded": padded})
    assert pairs_in(found) == [("s01", "padded"), ("s02", "partial")]


def test_a_ring_of_four_is_found():
    ring = {f"ring{n}": disguised(program(99), n) for n in range(4)}
    found = pairs_in(compared(honest(26) | ring))
    assert len(found) == 6 and {student for pair in found for student in pair} == set(ring)


def test_the_starter_and_what_much_of_the_class_shares_count_for_nothing():
    given = program(99, functions=10) + "\n\n"
    two = {name: given + code for name, code in honest(2).items()}
    assert pairs_in(compared(two)) == [("s00", "s01")]
    assert pairs_in(compared(two, starter=given)) == []
    from_a_lecture = honest(20) | {name: given + code for name, code in honest(6).items()}
    assert pairs_in(compared(from_a_lecture)) == []


def test_short_programs_are_not_ranked_even_when_they_are_equal():
    codes = honest(20, functions=1) | {"copier": program(0, functions=1), "empty": ""}
    found = compared(codes)
    assert (found.pairs, found.compared, set(found.too_short)) == ((), 0, set(codes))


def test_a_template_that_the_bank_does_not_name_makes_no_program_long_enough():
    codes = honest(20, functions=1) | {"copier": program(0, functions=1)}
    assert (
        compared({name: f"{program(99)}\n\n{code}" for name, code in codes.items()}).compared == 0
    )


def test_the_shaded_lines_are_the_copied_ones():
    own = '\n\nclass Notes:\n    """Mine.\n\n    Long."""\n\n' + program(53, functions=2) + "\n\n"
    (pair,) = compared({"a": program(1), "b": own + program(1)}).pairs
    lines = (own + program(1)).split("\n")
    copied = [n for n, line in enumerate(lines, 1) if line and n > own.count("\n")]
    assert list(pair.b.lines["hw.py"]) == copied


def test_a_table_that_staff_have_written_in_is_not_replaced(tmp_path):
    write_likeness(tmp_path, Likeness())
    check_target(tmp_path)
    write(tmp_path, {"similar.csv": "student_a,student_b,similarity,our notes\n"})
    with pytest.raises(InputError, match="would be replaced"):
        check_target(tmp_path)


@pytest.mark.slow
def test_the_command_leaves_out_the_banks_starter_and_changes_no_mark(tmp_path):
    starter = program(99, functions=10) + "\n\n"
    bank = "starter: start.py\nfunctions: {one: {groups: [{name: A, points: 1, cases: [one()]}]}}"
    make_bank(tmp_path, "def one(): return 1", bank, **{"start.py": starter})
    codes = {"ada": starter + program(1), "bob": starter + program(2), "cy": program(3), "di": ""}
    codes["=ed"] = disguised(program(3), 1)
    write(tmp_path, {f"class/{student}.py": code for student, code in codes.items()})
    run("grade", "bank.yaml", "class", "--out", "out", "--isolation", ISOLATION, cwd=tmp_path)
    grades = (tmp_path / "out" / "grades.csv").read_bytes()
    done = run("similar", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "not proof" in done.stdout and "left out: di." in done.stdout
    header, row = (tmp_path / "out" / "similar.csv").read_text(encoding="utf-8").splitlines()
    assert header == "student_a,student_b,similarity"
    assert row == "'=ed,cy,1.00"
    assert (tmp_path / "out" / "grades.csv").read_bytes() == grades


def test_a_formatter_hides_nothing_even_beside_a_syntax_error():
    branch = "def pick{n}(a, b):\n  if (a > {n}):\n    return (a)\n  else:\n    if (b < {n}):\n"
    branch += "      return (b, a)\n    else:\n      return ((a * b) + {n})\n\n"
    original = "".join(branch.format(n=n) for n in range(9)) + program(70, functions=1)
    copy = "def broken(:\n  pass\n\n" + ast.unparse(ast.parse(original))
    assert "elif" in copy
    (pair,) = compared(honest(10) | {"a": original, "b": copy}).pairs
    assert pair.similarity == 1
    assert list(pair.a.lines["hw.py"][:8]) == list(range(1, 9))
    assert pair.b.lines["hw.py"][0] == 4
