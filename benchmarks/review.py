"""Times the review pages in Chromium, in a class of 2,000. `run.py review` calls `measure`."""

import shutil
import statistics
import subprocess
import sys
import time

import workloads
import yaml
from msgspec.structs import replace

from grader.model.result import to_json
from grader.storage.run_store import read_result, read_run, write_run

STUDENTS = 2_000
VISITS = 60
RUBRIC = [{"name": "Readability", "points": 5, "items": [{"name": "Unclear names", "points": -2}]}]

# Resolves with the milliseconds from a press of "n" until the next student has been drawn.
_TIME_NEXT_PRESS = """() => {
  window.timing = new Promise((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const drawn = () => setTimeout(() => resolve(performance.now() - timeStamp));
      new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(drawn);
      }).observe(document.body, { childList: true });
    }, { once: true, capture: true });
  });
}"""


def _grader(*arguments):
    return [sys.executable, "-m", "grader", *map(str, arguments)]


def _graded_class(folder, students):
    """Grade the samples, and save each result under many ids: grading is not timed here."""
    bank = workloads.write_bank(folder, workloads.hundred_cases())
    keys = yaml.safe_load(bank.read_text(encoding="utf-8"))
    bank.write_text(yaml.safe_dump(keys | {"rubric": RUBRIC}), encoding="utf-8")
    work = workloads.write_class(
        folder / "class", workloads.RIGHT + workloads.WRONG, with_homework=True
    )
    out = folder / "out"
    subprocess.run(_grader("grade", bank, work, "--out", out), check=True, capture_output=True)
    run = read_run(out)
    samples = [read_result(out, student) for student in run.students]
    ids = [f"s{number:05}" for number in range(students)]
    for number, student in enumerate(ids):
        sample = samples[number % len(samples)]
        sources = {file: f"{code}# {student}\n" for file, code in sample.sources.items()}
        result = replace(sample, student=student, sources=sources)
        (out / "results" / f"{student}.json").write_bytes(to_json(result))
    write_run(out, replace(run, students=tuple(ids)))
    return out


def _times_to_next(link):
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(link)
        for _ in range(VISITS + 1):
            page.evaluate(_TIME_NEXT_PRESS)
            page.keyboard.press("n")
            times.append(page.evaluate("window.timing"))
            page.keyboard.press("1")
            page.wait_for_selector("body:not([aria-busy]) [aria-pressed=true]")
        if page.inner_text("#progress").split()[0] != str(VISITS + 1):
            sys.exit("the review pages did not save every mark")
        browser.close()
    return times[1:]  # the first compiles the page's templates


def _start_and_mark(out):
    started = time.perf_counter()
    with subprocess.Popen(_grader("review", out), stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[-1]
            return time.perf_counter() - started, _times_to_next(link)
        finally:
            server.terminate()
            server.communicate()


def measure(folder):
    """Yield the rows of the benchmark's table, each as the work and its figure."""
    if shutil.which("chromium") is None:
        yield "Review pages", "not timed: Chromium is not on PATH"
        return
    medians = []
    for students in (100, STUDENTS):
        place = folder / str(students)
        place.mkdir(parents=True)
        start, times = _start_and_mark(_graded_class(place, students))
        medians.append(statistics.median(times))
        slow = statistics.quantiles(times, n=20)[-1]
        yield (
            f"Review, {students:,} students of 500 to 800 lines: key press to next student drawn",
            f"median {medians[-1]:.0f} ms, 95th percentile {slow:.0f} ms; starts in {start:.1f} s",
        )
    yield (
        f"Review, {STUDENTS:,} students against 100",
        f"{medians[1] / medians[0]:.2f} times as long",
    )
