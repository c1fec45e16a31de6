"""The log of marks: clashes, undo, its format, and comments that follow their lines."""

import sqlite3
from contextlib import closing

import pytest
from helpers import ROOT, write
from server.review.marked_class import (
    SQUARES,
    book_of,
    grade,
    grades,
    import_rows,
    marker,
    marking,
    saved,
    scores,
)

from grader.course.marking.edits import Marker
from grader.course.marking.lines import Position, follow
from grader.course.marking.store import Clash
from grader.model.errors import InputError


def last_action(course):
    return book_of(course).store.actions()[-1]


def test_a_change_to_something_unseen_is_a_clash_and_other_changes_are_not(course):
    ada, slow = saved(course, "ada"), marker(course, "ta2")
    marker(course).set_score(ada, "Testing", "1")
    with pytest.raises(Clash) as caught:
        slow.set_score(ada, "Testing", "2")
    assert (caught.value.action.marker, caught.value.action.words) == ("ta1", "Testing: gave 1")
    slow.set_score(ada, "Readability", "2")
    assert scores(course, "ada") == [2, 1]


def test_changes_are_undone_in_turn_and_never_over_a_later_one(course):
    ada = saved(course, "ada")
    marker(course).set_score(ada, "Testing", "1")
    first = last_action(course)
    marker(course, "ta2").set_score(ada, "Testing", "2")
    with pytest.raises(Clash):
        marker(course).undo(first.id)
    marker(course).undo(last_action(course).id)
    assert scores(course, "ada") == [None, 1]
    marker(course).undo(first.id)
    assert scores(course, "ada") == [None, None]
    marker(course).undo(last_action(course).id)
    assert scores(course, "ada") == [None, 1]


def test_an_added_item_cannot_be_undone_from_under_others_but_can_be_removed(course):
    marker(course).add_item(saved(course, "ada"), "Readability", "Long lines", "-0,5")
    added = last_action(course)
    marker(course).set_item(saved(course, "bob"), "Readability", "Long lines", applies=True)
    with pytest.raises(InputError, match="Other students have that item"):
        marker(course).undo(added.id)
    assert scores(course, "ada")[0] == scores(course, "bob")[0] == 4.5
    marker(course).replace_item("Readability", "Long lines", None)
    assert scores(course, "ada")[0] == scores(course, "bob")[0] == 5
    marker(course).undo(last_action(course).id)
    assert scores(course, "ada")[0] == scores(course, "bob")[0] == 4.5


def test_an_adjustment_for_many_stays_in_range_and_spares_an_earlier_appeal(course):
    both = [saved(course, "bob"), saved(course, "cyd")]
    marker(course).adjust(both[0], "double", "5", "Appeal")
    assert marker(course).adjust_all(both, "double", "+9", "Unclear handout") == 1
    assert [marking(course, name).adjustment for name in ("bob", "cyd")] == [1, 6]


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("PRAGMA user_version = 2", "have format 2, and this grader reads format 1"),
        ("PRAGMA application_id = 1", "is not the grader's"),
        ("UPDATE changes SET value = '{'", "is damaged"),
        ("", "is damaged"),
    ],
)
def test_marks_that_cannot_be_read_stop_a_regrade_and_are_left_alone(course, statement, problem):
    marker(course).set_score(saved(course, "ada"), "Testing", "1")
    path = course / "out" / "marks.sqlite"
    if statement:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match=problem):
        grade(course)
    assert path.read_bytes() == before


def test_a_missing_file_of_marks_is_not_taken_for_no_marks(course):
    import_rows(course, "ada,Readability,3,", "ada,Testing,1,")
    (course / "out" / "marks.sqlite").unlink()
    with pytest.raises(InputError, match="held the marks given by hand, and is gone"):
        grade(course)
    assert grades(course)["ada"] == "14"
    (course / "out" / ".marked").unlink()
    grade(course)
    assert grades(course)["ada"] == ""


def test_marks_of_format_1_open_whole(course):
    script = (ROOT / "tests" / "fixtures" / "format-1" / "marks.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(course / "out" / "marks.sqlite")) as database:
        database.executescript(script)
    grade(course)
    assert grades(course) == {"ada": "17", "bob": "13", "cyd": ""}
    ada, bob = marking(course, "ada"), marking(course, "bob")
    assert [comment.text for comment in ada.comments] == ["Très bien.\nNo notes."]
    assert [item.name for item in bob.criteria[0].items] == ["Vague names", "Long lines"]
    assert (bob.criteria[1].score, bob.criteria[1].comment) == (3, "Thorough.")
    assert [(comment.line, comment.text) for comment in bob.comments] == [(2, "This squares n.")]
    assert [(each.points, each.reason) for each in bob.adjustments] == [(3, "Upheld on appeal")]
    assert bob.doubts == ()
    actions = book_of(course).store.actions()
    assert len(actions) == 13
    assert {action.marker for action in actions} == {"ta1", "ta2", "offline"}
    marker(course).undo(actions[-1].id)
    assert scores(course, "cyd") == [None, 1]
    (course / "class" / "bob.py").write_text(f"# Second try\n{SQUARES}", encoding="utf-8")
    grade(course)
    assert [comment.line for comment in marking(course, "bob").comments] == [3]


BEFORE = """def first(a):
    if a < 0:
        return False
    return True

def second(b):
    if b > 9:
        return False
    return b % 2
"""
FIRST, SECOND = BEFORE.split("\n\n")


@pytest.mark.parametrize(
    ("after", "line", "expected"),
    [
        ({"hw.py": "import os\n\n" + BEFORE}, 8, ("hw.py", 10)),
        ({"hw.py": SECOND + "\n" + FIRST}, 8, ("hw.py", 3)),
        ({"hw.py": SECOND + "\n" + FIRST}, 3, ("hw.py", 8)),
        ({"hw.py": BEFORE.replace("    ", "\t")}, 3, ("hw.py", 3)),
        ({"hw.py": FIRST, "more.py": SECOND}, 8, ("more.py", 3)),
        ({"hw.py": BEFORE.replace("b > 9", "b >= 9")}, 7, None),
        ({"hw.py": FIRST}, 8, None),
        ({"hw.py": BEFORE.replace("9:\n        return False", "9:\n        return 0")}, 8, None),
        ({}, 1, None),
        ({"hw.py": BEFORE.replace("b > 9:", "b > 9:  # too big")}, 7, ("hw.py", 7)),
        ({"hw.py": BEFORE.replace("    return True\n", "") + "    return True\n"}, 4, None),
        ({"hw.py": BEFORE.replace("first(a):", "first(a)")}, 3, ("hw.py", 3)),
    ],
)
def test_a_comment_follows_its_own_line_and_no_other_like_it(after, line, expected):
    assert follow(Position("hw.py", line), {"hw.py": BEFORE}, after) == expected


def test_points_added_for_many_stay_added_up_to_the_maximum(course):
    marker(course).adjust_all(
        [saved(course, "bob"), saved(course, "cyd")], "double", "+2", "Unclear"
    )
    write(course, {"class/bob.py": "def double(n): return n + n", "class/cyd.py": "double = abs"})
    grade(course)
    assert [marking(course, name).adjustment for name in ("bob", "cyd")] == [0, 2]


def test_editing_a_comment_that_another_has_deleted_is_a_clash_and_can_bring_it_back(course):
    ada = saved(course, "ada")
    marker(course).comment_on_line(ada, Position("ada.py", 3), "First")
    (comment_id,) = book_of(course).comments(ada)
    marker(course, "ta2").edit_comment(ada, comment_id, "")
    with pytest.raises(Clash):
        Marker(book_of(course), "ta1", 1).edit_comment(ada, comment_id, "Second")
    Marker(book_of(course), "ta1", 1, overrules=2).edit_comment(ada, comment_id, "Second")
    assert [(each.line, each.text) for each in marking(course, "ada").comments] == [(3, "Second")]


def test_a_shared_comment_has_a_place_in_a_program_and_in_a_file_of_tests(tmp_path):
    bank = """
        format: 1
        reference: ref
        file: hello.py
        functions:
          hello: {program: true, groups: [{name: A, points: 1, cases: [{input: []}]}]}
          tests:
            file: test_twice.py
            tests_of: twice.py
            groups: [{name: B, points: 1, catches: [{file: bug.py}]}]
    """
    test = "from twice import twice\ndef test_it(): assert twice(%s) == %s\n"
    files = {"bank.yaml": bank, "bug.py": "def twice(n): return n", "ref/hello.py": "print('Hi')"}
    files |= {"ref/twice.py": "def twice(n): return 2 * n", "ref/test_twice.py": test % (1, 2)}
    write(tmp_path, files | {"class/ada/hello.py": "# Mine\nprint('Ho')"})
    write(tmp_path, {"class/ada/test_twice.py": test % (0, 0), "class/bob/hello.py": "print()"})
    grade(tmp_path)
    for name in ("hello", "tests"):
        marker(tmp_path).comment_on_function(
            [saved(tmp_path, s) for s in ("ada", "bob")], name, "No"
        )
    ada, bob = (marking(tmp_path, student).comments for student in ("ada", "bob"))
    assert [(each.file, each.line) for each in ada] == [("hello.py", 1), ("test_twice.py", 1)]
    assert (bob[1].line, bob[1].about) == (0, "tests")
