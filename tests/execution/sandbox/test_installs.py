"""Answers stay unreadable however the grader is installed, and whoever runs it."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from grader.execution.sandbox.paths import PACKAGE

NOBODY = 65534
VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
DRIVER = """
import contextlib, json, os, sys
from grader.execution.sandbox import backends, self_test
secret, bodies = json.loads(sys.argv[1])
with contextlib.closing(backends.start("sandbox", secret)) as backend:
    endings = {body: self_test.attempt(backend, body)[0] for body in bodies}
failures = [f for f in self_test.findings("sandbox") if f.failure] if not bodies else []
print(json.dumps([os.getuid(), endings, failures]))
"""


def link_or_copy(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def mirror(source, target, *left_out):
    ignore = shutil.ignore_patterns(*left_out)
    shutil.copytree(source, target, ignore=ignore, copy_function=link_or_copy, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def home(confinement):
    """A folder that every user can enter, with a Python in it: this one may be in root's home."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        library = folder / "python/lib"
        unused = ("test", "idlelib", "*-packages", "config-*", "*.opt-?.pyc", "sitecustomize.py")
        mirror(os.path.dirname(os.__file__), library / VERSION, *unused)
        for shared in Path(sysconfig.get_config_var("LIBDIR")).glob("libpython*.so*"):
            link_or_copy(shared, library / shared.name)
        (folder / "python/bin").mkdir()
        link_or_copy(sys.executable, folder / "python/bin/python")
        yield folder


@pytest.fixture(params=["root", "ordinary user"])
def user(request):
    if os.getuid() == 0:
        return 0 if request.param == "root" else NOBODY
    if request.param == "root":
        pytest.skip("the tests are not run as root")
    return os.getuid()


class Site:
    """A course folder and a virtual environment. `user` could read all of it, if unconfined."""

    def __init__(self, home, user, venv="venv"):
        self.home, self.user = home, user
        self.root = Path(tempfile.mkdtemp(dir=home))
        self.root.chmod(0o755)
        self.course = self.root / "course"
        self.venv = self.root / venv
        self.packages = self.venv / "lib" / VERSION / "site-packages"
        self.write(self.venv / "pyvenv.cfg", f"home = {home}/python/bin\n")
        (self.venv / "bin").mkdir()
        (self.venv / "bin/python").symlink_to(home / "python/bin/python")
        self.write(self.packages / "library.py", "")
        mirror(
            importlib.util.find_spec("msgspec").origin.rpartition("/")[0], self.packages / "msgspec"
        )
        link_or_copy(importlib.util.find_spec("pyseccomp").origin, self.packages / "pyseccomp.py")
        names = ("reference/answers.py", "testcases/bank.yaml", "submissions/ada.py", "notes.py")
        self.secrets = [self.write(self.course / name) for name in names]

    @staticmethod
    def write(path, text="ANSWER = 42\n"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def install(self, folder):
        mirror(PACKAGE, folder / "grader", "_course")
        self.secrets.append(self.write(folder / "grader/_course/reference/answers.py"))

    def run(self, bodies=(), secret=(), **variables):
        order = json.dumps([list(map(str, secret)), list(bodies)])
        done = subprocess.run(
            [self.venv / "bin/python", "-B", "-c", DRIVER, order],
            env={"LD_LIBRARY_PATH": f"{self.home}/python/lib", "PATH": os.defpath} | variables,
            cwd=self.course,
            capture_output=True,
            text=True,
            **(
                {"user": NOBODY, "group": NOBODY, "extra_groups": []} if self.user == NOBODY else {}
            ),
        )
        assert done.returncode == 0, done.stderr
        user, endings, failures = json.loads(done.stdout)
        assert (user, failures) == (self.user, [])
        return endings

    def assert_sealed(self, secret=(), **variables):
        assert all(path.stat().st_mode & 0o004 for path in self.secrets)
        denied = [f"open({str(path)!r}).read()" for path in self.secrets]
        denied.append("open(__import__('library').__file__, 'a')")
        folders = [str(self.course), str(self.course / "reference")]
        modules = ("answers", "notes", "reference.answers", "grader._course.reference.answers")
        imports = [f"sys.path += {folders}; from {name} import ANSWER" for name in modules]
        allowed = "import library, fractions"
        endings = self.run([*denied, *imports, allowed], secret, **variables)
        assert [body for body in denied if endings[body] != "denied"] == []
        assert [body for body, ending in endings.items() if ending == "returned"] == [allowed]


@pytest.mark.slow
def test_every_protection_holds(home, user):
    site = Site(home, user)
    site.install(site.packages)
    assert site.run() == {}


@pytest.mark.slow
def test_an_editable_install_hides_the_course(home, user):
    site = Site(home, user)
    site.install(site.course)
    site.write(site.packages / "_grader.pth", f"{site.course}\n")
    site.assert_sealed()


@pytest.mark.slow
def test_an_installed_wheel_hides_its_own_assignments(home, user):
    site = Site(home, user)
    site.install(site.packages)
    site.assert_sealed()


@pytest.mark.slow
def test_the_import_path_opens_nothing(home, user):
    site = Site(home, user)
    site.install(site.root / "target")
    site.write(site.packages / "course.pth", f"{site.course}/reference\n{site.root}\n")
    site.assert_sealed(PYTHONPATH=f"{site.root}/target:{site.course}:{site.course}/submissions:/")


@pytest.mark.slow
def test_a_virtual_environment_inside_the_course_opens_only_itself(home, user):
    site = Site(home, user, "course/.venv")
    site.install(site.packages)
    site.assert_sealed(secret=[site.course])


@pytest.mark.slow
def test_a_virtual_environment_that_is_the_course_folder_opens_only_its_packages(home, user):
    site = Site(home, user, "course")
    site.install(site.packages)
    site.assert_sealed(secret=[site.course])


@pytest.mark.slow
def test_a_second_installed_copy_is_hidden_too(home, user):
    site = Site(home, user)
    site.install(site.course)
    site.install(site.packages)
    site.assert_sealed()


@pytest.mark.slow
def test_a_course_kept_among_the_packages_is_cut_out(home, user):
    site = Site(home, user)
    site.install(site.packages)
    site.secrets.append(site.write(site.packages / "cs101/hw5/answers.py"))
    (site.packages / "shortcut").symlink_to(site.packages / "cs101/hw5")
    (site.packages / "outside").symlink_to(site.course)
    site.secrets += [site.packages / "shortcut/answers.py", site.packages / "outside/notes.py"]
    site.assert_sealed(secret=[site.packages / "cs101/hw5"])
