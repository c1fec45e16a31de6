"""What student code sees as its terminal: output goes to the judge, input comes from the case."""

from __future__ import annotations

import builtins
import contextlib
import io
import os
import sys
from typing import Any, NoReturn

from grader.worker import protocol

_PATIENCE = 50  # refused reads, after which the code is taken to be catching them in a loop


class Refused(BaseException):
    """Not an `Exception`, so that `except Exception` cannot hide it. `args[0]` is the ending."""


class _Sink(io.RawIOBase):
    def __init__(self, channel: protocol.Channel, kind: bytes, descriptor: int) -> None:
        self._channel = channel
        self._kind = kind
        self._descriptor = descriptor
        self.is_mid_line = False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        part = bytes(data[: 1 << 16])
        self._channel.send(self._kind, part)
        self.is_mid_line = part[-1:] != b"\n"
        return len(part)


class _NoInput(io.RawIOBase):
    def __init__(self, console: Console) -> None:
        self._console = console

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> NoReturn:
        self._console.refuse(Refused("input"))


class _Typed(io.TextIOWrapper):
    """A case's input. An unfinished line printed before `readline` is a prompt, as for `input`."""

    def __init__(self, data: bytes, console: Console) -> None:
        super().__init__(io.BytesIO(data), "utf-8", "backslashreplace", "\n")
        self._console = console

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        if line := super().readline(size):
            self._console.end_prompt()
        return line

    def __next__(self) -> str:  # type: ignore[override]
        # A loop over the lines is a filter, and all that it prints is output.
        if line := super().readline():
            return line
        raise StopIteration


def _usable(stream: Any) -> bool:
    try:
        return stream is not None and not stream.closed
    except ValueError:  # detached
        return False


def _text(buffer: Any) -> Any:
    return io.TextIOWrapper(buffer, encoding="utf-8", errors="backslashreplace", newline="\n")


def _break(*args: Any, **kwargs: Any) -> NoReturn:
    raise Refused("breakpoint")


def _window(*args: Any, **kwargs: Any) -> NoReturn:
    raise Refused("window")


def forbid_windows() -> None:
    """On a student's own machine a window would open, and then wait for ever."""
    with contextlib.suppress(ImportError):
        import _tkinter

        _tkinter.create = _window


class Console:
    def __init__(self, channel: protocol.Channel) -> None:
        self._channel = channel
        self._printed = _Sink(channel, protocol.PRINTED, 1)
        self._out: Any = None
        self._err: Any = None
        self._empty: Any = None
        self._refusals = 0
        self.on_endless_input: Any = None
        builtins.input = self._input
        sys.breakpointhook = _break

    def open(self, text: str | None = None) -> None:
        """Undo whatever earlier code did to the streams, and offer `text` as input."""
        self._refusals = 0
        out, err, empty = self._out, self._err, self._empty
        try:
            is_as_left = sys.stdout is out and sys.stderr is err and sys.stdin is empty
            if is_as_left and text is None and not (out.closed or err.closed or empty.closed):
                return
        except (AttributeError, ValueError):
            pass
        if not _usable(self._out):
            self._printed = _Sink(self._channel, protocol.PRINTED, 1)
            self._out = _text(io.BufferedWriter(self._printed))
        self._printed.is_mid_line = False
        if not _usable(self._err):
            self._err = _text(io.BufferedWriter(_Sink(self._channel, protocol.STDERR, 2)))
        if not _usable(self._empty):
            self._empty = _text(io.BufferedReader(_NoInput(self)))
        sys.stdout = sys.__stdout__ = self._out  # type: ignore[misc]
        sys.stderr = sys.__stderr__ = self._err  # type: ignore[misc]
        sys.stdin = self._empty if text is None else self._feed(text.encode())

    def _feed(self, data: bytes) -> Any:
        if len(data) <= 4096:  # fits any pipe, and lets `open(0)` work too
            with contextlib.suppress(OSError):
                source, sink = os.pipe()
                os.write(sink, data)
                os.close(sink)
                if source:
                    os.dup2(source, 0)
                    os.close(source)
        return _Typed(data, self)

    def flush(self) -> None:
        for stream in (sys.stdout, self._out, self._err):
            try:
                stream.flush()
            except Exception:
                continue

    def refuse(self, error: BaseException) -> NoReturn:
        self._refusals += 1
        if self._refusals > _PATIENCE:
            self.on_endless_input()
        raise error

    def end_prompt(self) -> None:
        self.flush()
        if self._printed.is_mid_line:
            self._printed.is_mid_line = False
            self._channel.send(protocol.PROMPT, b"")

    def _input(self, prompt: object = "", /) -> str:
        self.flush()
        self._printed.is_mid_line = False
        self._channel.send(protocol.PROMPT, str(prompt)[:1000].encode("utf-8", "backslashreplace"))
        line: str = sys.stdin.readline()
        if not line:
            self.refuse(EOFError("EOF when reading a line"))
        return line.removesuffix("\n")
