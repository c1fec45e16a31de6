"""`grader doctor`."""

from __future__ import annotations

import platform
import sys

import click

from grader import __version__


@click.command()
def doctor() -> None:
    """Try each protection on this machine, and say what holds.

    The exit status is 0 if all of them hold, and 1 otherwise.
    """
    from grader.execution.sandbox import backends, self_test

    system = f"{platform.system()} {platform.release()}"
    print(f"grader {__version__}, Python {platform.python_version()}, {system}\n")
    obstacle = backends.obstacle()
    holds = obstacle is None
    for claim, failure in self_test.findings(backends.strongest()):
        print(f"FAILS  {claim}: {failure}" if failure else f"holds  {claim}", flush=True)
        holds &= not failure
    for caution in self_test.cautions(backends.strongest()):
        print(f"note   {caution}")
    if holds:
        print("\nConfinement holds on this machine.")
        return
    if obstacle:
        print(f"\nStudent code cannot be confined on this machine: {obstacle}.")
    else:
        print("\nConfinement does not fully hold on this machine.")
    print(
        "Checking your own code with `grader check` is fine. Grade other people's code on Linux "
        "5.13 or later\n(a container, a virtual machine or WSL 2 will do), once this command "
        "passes there."
    )
    sys.exit(1)
