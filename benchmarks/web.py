"""Times check.html in Chromium, with the network off. `run.py web` calls `measure`."""

import shutil
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from timing import timed

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "submissions" / "sudoku"
VISITS = 3


def _grader(*arguments):
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _visit(playwright, kit, marks):
    """Give the seconds until a new browser's page is ready, and then for each sample in turn."""
    options = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
    page = browser.new_context(offline=True).new_page()
    page.set_default_timeout(300_000)
    moments = [time.perf_counter()]
    page.goto((kit / "check.html").resolve().as_uri())
    page.get_by_text("Ready.").wait_for()
    moments.append(time.perf_counter())
    for name, mark in marks.items():
        page.set_input_files("input[type=file]", SAMPLES / name)
        shown = page.inner_text("#state.done")
        moments.append(time.perf_counter())
        if shown != mark:
            sys.exit(f"for {name}, the page says {shown!r} and the terminal {mark!r}")
    browser.close()
    return [later - earlier for earlier, later in pairwise(moments)]


def _mark_in_terminal(kit, name):
    lines = _grader("check", kit, SAMPLES / name).stdout.splitlines()
    return next(line for line in lines if line.startswith("Mark: "))


def measure(folder):
    """Yield the rows of the benchmark's table, each as the work and its figure."""
    if not (shutil.which("chromium") and shutil.which("npm")):
        yield "check.html", "not timed: it needs Chromium and npm on PATH"
        return
    from playwright.sync_api import sync_playwright

    kit = folder / "kit"
    done = _grader("kit", ROOT / "testcases" / "sudoku.yaml", "--out", kit, "--web")
    if done.returncode:
        sys.exit(f"grader failed: {done.stderr}")
    size = (kit / "check.html").stat().st_size / 1e6
    yield "check.html for Sudoku: size", f"{size:.1f} MB"
    marks = {name: _mark_in_terminal(kit, name) for name in ("perfect.py", "blocks_down.py")}
    with sync_playwright() as playwright:
        visits = [_visit(playwright, kit, marks) for _ in range(VISITS)]
    ready, *checks = map(statistics.median, zip(*visits, strict=True))
    yield "check.html: from opening to ready", f"{ready:.1f} s"
    for order, name, seconds in zip(("first", "second"), marks, checks, strict=True):
        terminal = timed(lambda name=name: _mark_in_terminal(kit, name))
        yield (
            f"check.html: the {order} check, of {name}",
            f"{seconds:.1f} s, which is {seconds / terminal:.1f} times `grader check`",
        )
