"""Running the grader as a user does, and timing it."""

import csv
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def cores(count):
    """Holds this process and all that it starts to so many cores, for equal parallelism."""
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity(allowed[:count])
    try:
        yield
    finally:
        process.cpu_affinity(allowed)


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def grader(*arguments, watch_memory=False):
    """Seconds from start to exit, and the peak memory of all its processes together, in MB."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
        errors = process.communicate()[1]
    if process.returncode:
        sys.exit(f"grader failed: {errors.decode()}")
    return time.perf_counter() - started, peak / 2**20


def marks(out):
    with open(out / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return [float(row["score"]) for row in csv.DictReader(file)]
