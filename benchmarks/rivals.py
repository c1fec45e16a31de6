"""Other tools, each set up in its usual way to run given cases on one file in one process."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Only pytest-timeout is loaded, so that no other installed plugin slows pytest down.
_ENVIRONMENT = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class Rival:
    def __init__(self, folder, cases):
        self.folder = folder
        self.cases = cases
        (folder / "work").mkdir(parents=True)
        self.set_up()

    def python(self, *arguments):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder / "work",
            env=_ENVIRONMENT,
            capture_output=True,
            text=True,
            check=False,
        ).stdout

    def passes(self, file):
        """How many cases this file passes."""
        shutil.copyfile(file, self.folder / "work" / "hw5.py")
        shutil.rmtree(self.folder / "work" / "__pycache__", ignore_errors=True)
        return self.run()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")


class Pytest(Rival):
    name = "pytest"

    def set_up(self):
        calls = [(call.partition("("), answer) for call, answer in self.cases]
        rows = "".join(f"({c[0]!r}, ({c[2][:-1]},), {answer}),\n" for c, answer in calls)
        self.write(
            "tests/test_hw.py",
            f"import hw5, pytest\n@pytest.mark.parametrize('name, args, answer', [\n{rows}])\n"
            "def test_case(name, args, answer):\n    assert getattr(hw5, name)(*args) is answer\n",
        )

    def run(self):
        options = ("-q", "-p", "pytest_timeout", "--timeout=1", "-p", "no:cacheprovider")
        # A full traceback for each failed case would be most of pytest's time on a wrong file.
        words = self.python("-m", "pytest", *options, "--tb=line", "../tests").split()
        counts = [n for n, word in zip(words, words[1:], strict=False) if word.startswith("passed")]  # noqa: RUF007
        return int(counts[-1]) if counts else 0


class GradescopeUtils(Rival):
    name = "gradescope-utils"

    def set_up(self):
        methods = "".join(
            f"    @weight(1)\n    def test_{n}(self): self.assertIs(hw5.{call}, {answer})\n"
            for n, (call, answer) in enumerate(self.cases)
        )
        self.write(
            "tests/test_hw.py",
            "import unittest, hw5\n"
            "from gradescope_utils.autograder_utils.decorators import weight\n"
            f"class Cases(unittest.TestCase):\n{methods}",
        )

    def run(self):
        script = (
            "import unittest\n"
            "from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner\n"
            "JSONTestRunner().run(unittest.defaultTestLoader.discover('../tests'))"
        )
        return int(json.loads(self.python("-c", script))["score"])


class Check50(Rival):
    """One check for each function, its quickest form: each check costs it a process."""

    name = "check50"

    def set_up(self):
        self.sizes, bodies = {}, {}
        for call, answer in self.cases:
            name = call.partition("(")[0]
            self.sizes[name] = self.sizes.get(name, 0) + 1
            test = f"    if hw5.{call} is not {answer}: raise check50.Failure('wrong')\n"
            bodies[name] = bodies.get(name, "") + test
        checks = "".join(
            f"@check50.check()\ndef {name}():\n    '{name}'\n"
            f"    hw5 = check50.py.import_('hw5.py')\n{body}"
            for name, body in bodies.items()
        )
        self.write("checks/__init__.py", f"import check50, check50.py\n{checks}")
        self.write("checks/.cs50.yml", "check50: true\n")

    def run(self):
        checks = str(Path(self.folder, "checks"))
        results = json.loads(self.python("-m", "check50", "--dev", checks, "-o", "json"))["results"]
        return sum(self.sizes[result["name"]] for result in results if result["passed"])
