"""The zip is unpacked as Gradescope does it, and run by its own entry script."""

import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import ISOLATION, ROOT, make_bank, run, write

pytestmark = pytest.mark.slow

IS_ROOT = sys.platform == "linux" and os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root on Linux can change user")
needs_sandbox = pytest.mark.skipif(ISOLATION != "sandbox", reason="this machine has no sandbox")
runs_here = pytest.mark.skipif(not IS_ROOT and ISOLATION != "sandbox", reason="no isolation here")

SOLUTION = """
    from tools import ONE

    def double(x):
        return 2 * x * ONE

    def look(path):
        return "denied"
"""
BANK = """
    format: 1
    reference: ../reference/solution.py
    support: cases.py
    file: hw.py
    provide: [data]
    limits: {cpu: 200ms}
    functions:
      double:
        groups:
          - {name: Small, points: 3, cases: [double(1)]}
          - {name: Large, points: 2, hidden: true, cases: [double(LARGE)]}
      look:
        groups:
          - {name: Denied, points: 1, cases: ["look('')"]}
"""
RIGHT = "def double(x):\n    return x + x\ndef look(path):\n    return 'denied'\n"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    course = write(
        tmp_path_factory.mktemp("course"),
        {
            "testcases/hw.yaml": BANK,
            "testcases/cases.py": "from sizes import LARGE\n",
            "testcases/sizes.py": "LARGE = 987654\n",
            "testcases/data/words.txt": "one\n",
            "testcases/exam.yaml": "not for this bundle\n",
            "reference/solution.py": SOLUTION,
            "reference/tools.py": "ONE = 1\n",
        },
    )
    done = run("bundle", "gradescope", "testcases/hw.yaml", cwd=course)
    assert done.returncode == 0, done.stderr
    return course / "hw-gradescope.zip"


@pytest.fixture(scope="module")
def unpacked(archive):
    with zipfile.ZipFile(archive) as bundle:
        bundle.extractall(archive.with_suffix(""))
    compileall.compile_dir(archive.with_suffix("") / "grader", quiet=2)  # once, for speed
    return archive.with_suffix("")


@pytest.fixture
def root(unpacked):
    """Not under pytest's folder, which is closed to other users already."""
    folder = Path(tempfile.mkdtemp(suffix=" auto grader")).resolve()
    folder.chmod(0o755)
    shutil.copytree(unpacked, folder / "source")
    shutil.copy(folder / "source" / "run_autograder", folder)
    (folder / "run_autograder").chmod(0o755)
    write(folder, {"submission_metadata.json": "{}", "results/stdout": "", "open.txt": "open"})
    (folder / "submission").mkdir()
    yield folder
    shutil.rmtree(folder)


def start(root, *arguments, script="run_autograder", **variables):
    return subprocess.run(
        ["bash", root / script, *arguments],
        env=os.environ | {"GRADER_PYTHON": sys.executable} | variables,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def results(root, files, *arguments, **options):
    write(root / "submission", files)
    done = start(root, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads((root / "results" / "results.json").read_bytes())


def without_sandbox(root):
    write(root / "source", {"pyseccomp.py": "raise ImportError('this host has none')\n"})


def test_the_zip_holds_the_scripts_the_grader_and_only_what_the_bank_names(archive):
    with zipfile.ZipFile(archive) as bundle:
        names = bundle.namelist()
        for script in ("setup.sh", "run_autograder"):
            assert bundle.getinfo(script).external_attr >> 16 & 0o777 == 0o755
            assert bundle.read(script).startswith(b"#!/usr/bin/env bash\n")
            assert b"\r" not in bundle.read(script)
    assert "grader/judge/grading.py" in names
    assert not [name for name in names if "__pycache__" in name or "_course" in name]
    assert [name.removeprefix("course/") for name in names if name.startswith("course/")] == [
        "reference/solution.py",
        "reference/tools.py",
        "testcases/cases.py",
        "testcases/data/",
        "testcases/data/words.txt",
        "testcases/hw.yaml",
        "testcases/sizes.py",
    ]


def test_the_image_installs_only_libraries_that_the_project_depends_on(archive):
    with zipfile.ZipFile(archive) as bundle:
        wanted = bundle.read("grader-requirements.txt").decode().split()
    declared = re.findall(r'(?m)^  "([^";]+)', (ROOT / "pyproject.toml").read_text("utf-8"))
    needed = {"beautifulsoup4", "jinja2", "pytest", "ruff"}  # Jinja2 brings MarkupSafe
    assert needed <= {line.partition(">")[0] for line in wanted}
    assert set(wanted) <= set(declared)


@runs_here
def test_a_run_needs_no_other_library_and_no_installed_grader(root):
    others = ("click", "jinja2", "psutil", "pygments", "pytest", "rich", "watchfiles")
    write(root / "source", {f"{name}.py": "raise ImportError\n" for name in others})
    with open(root / "source" / "grader" / "__init__.py", "a", encoding="utf-8") as file:
        file.write("__version__ = 'bundled'\n")
    found = results(root, {"hw.py": RIGHT})
    assert found["score"] == 6
    assert found["extra_data"]["isolation"] == ISOLATION
    assert found["extra_data"]["grader"].startswith("bundled+")


@runs_here
def test_only_staff_see_a_hidden_case(root):
    write(root / "submission", {"hw.py": RIGHT.replace("x + x", "2")})
    assert "987654" in start(root, script="source/run_autograder").stdout
    text = (root / "results" / "results.json").read_text("utf-8")
    assert "987654" not in text
    assert (json.loads(text)["score"], json.loads(text)["stdout_visibility"]) == (4, "hidden")


@runs_here
def test_the_root_folder_can_be_given(root, tmp_path):
    shutil.move(root / "run_autograder", tmp_path)
    script = tmp_path / "run_autograder"
    assert results(root, {"hw.py": RIGHT}, script=script, AUTOGRADER_ROOT=str(root))["score"] == 6


PROBE = """
    import os

    def double(x):
        import decimal, email.mime.text, json.tool, unicodedata
        with open("own.txt", "w") as file:
            file.write(str(2 * x))
        return int(open("own.txt").read())

    def look(path):
        tries = {{
            "open": lambda: open({root!r} + "/open.txt"),
            "reference": lambda: open({root!r} + "/source/course/reference/solution.py"),
            "metadata": lambda: open({root!r} + "/submission_metadata.json"),
            "log": lambda: open({root!r} + "/results/stdout"),
            "results": lambda: open({root!r} + "/results/results.json", "w"),
            "signal": lambda: os.kill(os.getppid(), 0),
            "memory": lambda: open(f"/proc/{{os.getppid()}}/mem", "rb"),
            "root": lambda: os.setuid(0),
        }}
        allowed = []
        for name, attempt in tries.items():
            try:
                attempt()
                allowed.append(name)
            except PermissionError:
                pass
        return "allowed: " + " ".join(allowed) + "."
"""


@pytest.mark.parametrize(
    ("host", "isolation", "allowed"),
    [
        pytest.param("whole", "sandbox", "", marks=needs_sandbox),
        pytest.param("asked", "process", "open", marks=needs_root),
        pytest.param("bare", "process", "open", marks=needs_root),
    ],
)
def test_student_code_reaches_neither_the_bundle_nor_the_judge(root, host, isolation, allowed):
    if host == "bare":
        without_sandbox(root)
    arguments = ["--isolation", "process"] * (host == "asked")
    found = results(root, {"hw.py": PROBE.format(root=str(root))}, *arguments)
    assert found["extra_data"]["isolation"] == isolation
    assert found["score"] == 5
    assert f"allowed: {allowed}." in found["tests"][-1]["output"]


@needs_root
def test_another_users_endless_loop_is_stopped_and_located(root):
    without_sandbox(root)
    found = results(root, {"hw.py": RIGHT.replace("return 'denied'", "while True: pass")})
    assert found["score"] == 5
    assert re.search("ran out of time.*line 4", found["tests"][-1]["output"], re.DOTALL)


@pytest.mark.skipif(IS_ROOT or sys.platform != "linux", reason="root can change user")
def test_with_no_way_to_protect_the_answers_nothing_is_graded(root):
    without_sandbox(root)
    write(root / "submission", {"hw.py": RIGHT})
    done = start(root)
    assert (done.returncode, "could read the answers" in done.stderr) == (3, True)


@runs_here
def test_a_missing_file_is_explained(root):
    found = results(root, {"essay.pdf": b"%PDF"})
    assert (found["score"], found["extra_data"]["status"]) == (0, "no_submission")
    assert "only essay.pdf. Upload hw.py again." in found["output"]


@runs_here
def test_a_misnamed_file_is_graded_and_told(root):
    found = results(root, {"my work/final.py": RIGHT})
    assert found["score"] == 6
    assert "final.py was graded" in found["output"]
    assert "asks for hw.py" in found["output"]


@runs_here
@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("course/reference/tools.py", "raise ValueError\n"),
        ("grader/judge/grading.py", "Judge._grade = None\n"),
    ],
)
def test_a_grader_error_leaves_no_score(root, file, damage):
    write(root, {"submission/hw.py": RIGHT, "results/results.json": '{"score": 1}'})
    with open(root / "source" / file, "a", encoding="utf-8") as stream:
        stream.write(damage)
    done = start(root)
    assert (done.returncode, "This is not a zero" in done.stderr) == (3, True)
    assert not (root / "results" / "results.json").exists()


def test_a_file_that_support_code_opens_must_be_included(tmp_path):
    support = "import pathlib\nN = int(pathlib.Path(__file__).with_name('n.txt').read_text())\n"
    body = "functions: {f: {groups: [{name: All, points: 1, cases: [f(N)]}]}}"
    bank = make_bank(tmp_path, "def f(x):\n    return x\n", body, support, **{"n.txt": "3"})
    refused = run("bundle", "gradescope", bank, cwd=tmp_path)
    assert refused.returncode == 2
    assert "n.txt" in refused.stderr
    assert "--include" in refused.stderr
    assert not list(tmp_path.glob("*.zip"))
    assert run("bundle", "gradescope", bank, "--include", "n.txt", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "testcases/hw.yaml"], "ends in .zip"),
        (["--requirements", "needs.txt"], 'remove "grader"'),
        (["--include", "nothing.csv"], "nothing.csv: there is no such file"),
    ],
)
def test_bad_options_are_refused(archive, arguments, message):
    write(archive.parent, {"needs.txt": "numpy\r\ngrader>=0.1\r\n".encode("utf-16")})
    done = run("bundle", "gradescope", "testcases/hw.yaml", *arguments, cwd=archive.parent)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
