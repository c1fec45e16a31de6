import pytest
from helpers import ISOLATION, run, scores_in, write

RIGHT, WRONG = "def double(n): return n + n", "def double(n): return 1"
EMAILED = ("mail/novakben_4022.py", "mail/parkcy_4023.py")
BOOK = """\
Student,ID,SIS User ID,SIS Login ID,Section,HW (7)
"Okafor, Ada",4021,1,aokafor,A,{}
"Novak, Ben",4022,2,bnovak,A,{}
"Park, Cy",4023,3,cpark,A,{}
"""


@pytest.fixture
def grade(course):
    """Ben handed in the wrong file and Cy none. Both have emailed the right one."""
    sent = {"lms/okaforada_4021_88213_hw.py": RIGHT, "lms/novakben_4022_88214_hw.py": WRONG}
    write(course, {**sent, **dict.fromkeys(EMAILED, RIGHT), "book.csv": BOOK.format("", "", "")})

    def marks(*paths):
        options = ("--roster", "book.csv", "--out", "out", "--isolation", ISOLATION)
        done = run("grade", "bank.yaml", *paths, *options, cwd=course)
        assert done.returncode == 0, done.stderr
        return scores_in(course / "out")

    return marks


def class_with(ben, cy):
    return {"okaforada_4021": "10", "novakben_4022": ben, "parkcy_4023": cy}


@pytest.mark.slow
def test_emailed_work_outlasts_regrades_until_its_file_is_gone(course, grade):
    assert grade("lms") == class_with("0", "0")
    assert grade(*EMAILED) == class_with("10", "10")
    assert grade("lms") == class_with("10", "10")

    (course / EMAILED[0]).unlink()
    assert grade("lms") == class_with("0", "10")
    page = (course / "out/index.html").read_text(encoding="utf-8")
    assert "novakben_4022.py was graded here before, and is gone" in page
    assert "parkcy_4023.py was given apart from the download" in page


@pytest.mark.slow
def test_emailed_work_beside_the_download_reaches_the_gradebook(course, grade):
    assert grade("lms", *EMAILED) == class_with("10", "10")
    assert run("export", "out", "--gradebook", "book.csv", cwd=course).returncode == 0
    assert (course / "out/upload.csv").read_text(encoding="utf-8") == BOOK.format(10, 10, 10)
