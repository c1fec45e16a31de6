import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from helpers import ROOT, make_bank, write

from grader.pytest_plugin import is_bank

REFERENCE = (
    "def passes(score):\n    return score >= 60\ndef fails(score):\n    return not passes(score)\n"
)
BANK = """
    functions:
      passes:
        groups:
          - {name: Clear, points: 1, cases: [passes(10), passes(90)]}
          - {name: Close, points: 1, cases: [passes(10), passes(60)]}
          - {name: Secret, points: 1, hidden: true, cases: [passes(11), passes(61)]}
      fails:
        groups: [{name: Clear, points: 1, cases: [fails(10), fails(90)]}]
        design: [{calls: passes, points: 1}]
"""


def pytest_in(folder, *arguments):
    plugins = ("-p", "grader.pytest_plugin", "-p", "pytest_timeout")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *plugins, *arguments],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


def failures(report):
    """By item, with None for one that did not fail."""
    cases = ElementTree.parse(report).iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in cases}


def test_the_installed_package_registers_the_plugin(pytestconfig):
    assert pytestconfig.pluginmanager.get_plugin("grader").is_bank is is_bank


@pytest.mark.slow
def test_a_banks_checks_are_items_and_a_broken_bank_stops_no_other(tmp_path):
    make_bank(tmp_path / "testcases", REFERENCE, BANK)
    make_bank(tmp_path / "testcases" / "other", REFERENCE, BANK.replace("hidden", "hiden"))
    status, output = pytest_in(tmp_path, "testcases", "--junitxml=out.xml", "-k", "not starter")
    found = failures(tmp_path / "out.xml")
    assert status == 1, output
    assert {name for name, text in found.items() if text} == {"mutants[passes]", "loads"}
    assert {"reference", "repeatable", "room", "mutants[fails]"} < set(found)
    assert "starter" not in found
    assert found["mutants[passes]"].endswith("- passes(59)")
    assert 'bank.yaml:8:35: unknown key "hiden"' in found["loads"]
    assert "Traceback" not in output


def test_a_submission_gets_an_item_for_each_group_and_rule(tmp_path):
    make_bank(tmp_path / "testcases", REFERENCE, BANK)
    code = "def passes(s):\n    return s > 61\ndef fails(s):\n    return s < 60\n"
    write(tmp_path, {"work/hw.py": code, "work/conftest.py": "raise SystemExit(9)"})
    arguments = ("testcases/bank.yaml", "--submission", "work/hw.py")
    status, output = pytest_in(tmp_path, *arguments, "--junitxml=out.xml")
    found = failures(tmp_path / "out.xml")
    assert status == 1
    assert [name for name, text in found.items() if not text] == ["passes[Clear]", "fails[Clear]"]
    assert "passes(60) returned False, but should return True." in found["passes[Close]"]
    assert 'fails the hidden group "Secret"' in found["passes[Secret]"]
    assert "passes(61)" not in output
    assert "fails never calls passes" in found["fails[Uses passes]"]
    assert "1 failed, 1 passed" in pytest_in(tmp_path, *arguments, "-x")[1]


def test_an_absent_submission_is_a_usage_error(tmp_path):
    make_bank(tmp_path, REFERENCE, BANK)
    status, output = pytest_in(tmp_path, "bank.yaml", "--submission=absent.py")
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "absent.py" in output


@pytest.mark.slow
def test_pytest_timeout_stops_an_item(tmp_path):
    make_bank(tmp_path, REFERENCE, "limits: {cpu: 1000s}\n" + BANK.replace("\n    ", "\n"))
    write(tmp_path, {"hw.py": "def passes(s):\n    while True: pass\n"})
    status, output = pytest_in(tmp_path, "bank.yaml", "--submission=hw.py", "--timeout=1", "-x")
    assert status == 1
    assert "Timeout" in output


def test_another_project_keeps_its_yaml_its_options_and_its_start_up_time(tmp_path):
    files = {
        "serverless.yml": "service: api\nfunctions:\n  hello: {handler: a.b}\n",
        "broken.yaml": b"\xff{{{",
        "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--submission')\n",
        "test_own.py": """
            import sys
            def test_own(pytestconfig):
                assert pytestconfig.getoption("--submission") == "theirs"
                loaded = {m for m in sys.modules if m.startswith(("grader", "yaml", "msgspec"))}
                assert loaded == {"grader", "grader.pytest_plugin"}
        """,
    }
    status, output = pytest_in(write(tmp_path, files), "--submission=theirs")
    assert status == 0, output
    assert "1 passed in" in output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_bank_is_known_however_it_was_saved(tmp_path, encoding, newline):
    text = (ROOT / "testcases" / "basics.yaml").read_text(encoding="utf-8")
    (tmp_path / "bank.YML").write_bytes(text.replace("\n", newline).encode(encoding))
    assert is_bank(tmp_path / "bank.YML")
