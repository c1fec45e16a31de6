"""The command line. Each command is one function, in the module that `COMMANDS` names."""

from __future__ import annotations

import importlib
import io
import os
import sys
from typing import Annotated

from grader import __version__
from grader.errors import GraderError, InputError

# In the order of `grader --help`.
COMMANDS = {
    "init": "init",
    "grade": "grade",
    "check": "check",
    "explain": "check",
    "export": "export",
    "kit": "kit",
    "doctor": "doctor",
}


def _run(arguments: list[str]) -> None:
    import typer

    app = typer.Typer(
        help="Grade Python submissions against a reference solution and a YAML bank.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback(invoke_without_command=True)
    def options(
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ) -> None:
        if version:
            print(f"grader {__version__}")
            raise typer.Exit

    # Start-up time matters to `check`, so only the command that was asked for is imported.
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"grader.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, name))
    app(arguments, prog_name="grader")


def _fail(message: str, status: int) -> None:
    shown = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)
    print("".join(shown), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    """Run a command, and turn every fault into a message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run(sys.argv[1:])
    except InputError as error:
        _fail(str(error), 2)
    except GraderError as error:
        _fail(f"grader: {error}", 3)
    except KeyboardInterrupt:
        _fail("Stopped.", 130)
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            raise
        if isinstance(error, OSError) and error.filename:
            _fail(f"{error.filename}: {error.strerror}.", 2)
        _fail(
            f"grader: internal error ({type(error).__name__}: {error}). "
            "Set GRADER_DEBUG=1 to see where.",
            3,
        )
