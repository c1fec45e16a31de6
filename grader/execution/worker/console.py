"""The standard streams of student code.

Descriptors 0, 1 and 2 are real files, as under `python hw.py < input > output 2> errors`. The
worker writes a case's input to the first, and relays the other two to the judge after each step
and at each prompt.
"""

from __future__ import annotations

import builtins
import contextlib
import io
import sys
from collections.abc import Callable
from json import loads
from os import SEEK_CUR, SEEK_END, SEEK_SET, _exit, dup2, ftruncate, lseek, read, write
from typing import Any, NamedTuple, NoReturn

from grader.execution.worker import protocol
from grader.execution.worker.own_builtins import keep_builtins

keep_builtins(globals())

_REFUSALS = 50  # refused reads, after which the code is taken to be catching them in a loop
_SILENT_READS = 1000  # lines read with nothing shown between them; the rest are not reported
_CHUNK = 1 << 16


class Streams(NamedTuple):
    """The worker's own descriptors for the three files. Student code may close 0, 1 and 2."""

    input: int
    output: int  # this and `errors` are open for reading and appending
    errors: int


class Refused(BaseException):
    """The code did what graded code cannot, such as ask for input that nobody will type.

    It is not an `Exception`, so that `except Exception` cannot hide it. `args[0]` is the verdict.
    """


if sys.platform == "win32":

    def pread(descriptor: int, size: int, offset: int) -> bytes:
        lseek(descriptor, offset, SEEK_SET)
        return read(descriptor, size)
else:
    from os import pread


class _Relay:
    """Sends the judge what has been written to one file."""

    def __init__(self, channel: protocol.Channel, kind: bytes, descriptor: int) -> None:
        self._channel = channel
        self._kind = kind
        self._descriptor = descriptor
        self.sent = 0

    def send(self) -> None:
        size = lseek(self._descriptor, 0, SEEK_END)
        while self.sent < size and (data := pread(self._descriptor, _CHUNK, self.sent)):
            self._channel.send(self._kind, data)
            self.sent += len(data)

    def take(self) -> bytes:
        size = lseek(self._descriptor, 0, SEEK_END)
        data = pread(self._descriptor, size, 0) if size else b""
        if data:
            self.empty()
        return data

    def empty(self) -> None:
        ftruncate(self._descriptor, 0)
        self.sent = 0


class _Keyboard(io.FileIO):
    """Descriptor 0. At the end of its file, `wait_for_more` says whether more has been typed."""

    def __init__(self, wait_for_more: Callable[[], bool]) -> None:
        super().__init__(0, closefd=False)
        self.name = "<stdin>"
        self._wait_for_more = wait_for_more

    def _has_more(self) -> bool:
        if not self._wait_for_more():
            return False
        self.seek(0, SEEK_CUR)  # or Wine's C library would remember the end of the file
        return True

    def readinto(self, buffer: Any) -> int | None:
        size = super().readinto(buffer)
        return super().readinto(buffer) if not size and self._has_more() else size

    def readall(self) -> bytes:
        data = super().readall()
        while self._has_more():
            data += super().readall()
        return data


def _is_usable(stream: Any) -> bool:
    try:
        return stream is not None and not stream.closed
    except Exception:  # it has been detached, or is no file
        return False


def _is_the_screen(stream: Any) -> bool:
    try:
        return bool(stream.fileno() == 1)
    except Exception:  # it has no descriptor
        return False


def _text(buffer: Any, mode: str) -> Any:
    stream: Any = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", "\n")
    stream.mode = mode
    return stream


def _writer(descriptor: int, name: str) -> Any:
    raw = io.FileIO(descriptor, "w", closefd=False)
    raw.name = name
    return _text(io.BufferedWriter(raw), "w")


def _break(*args: Any, **kwargs: Any) -> NoReturn:
    raise Refused("breakpoint")


def _window(*args: Any, **kwargs: Any) -> NoReturn:
    raise Refused("window")


def forbid_windows() -> None:
    """Refuse to open a Tk window, which would wait for ever on a student's own machine."""
    with contextlib.suppress(ImportError):
        import _tkinter

        _tkinter.create = _window


class Console:
    """Offers input, relays output, and tells the judge where the prompts fall in it."""

    def __init__(
        self,
        channel: protocol.Channel,
        streams: Streams,
        on_endless_input: Callable[[], None],
        on_last_question: Callable[[], None],
    ) -> None:
        """Each of the two callbacks ends the worker."""
        self._on_last_question = on_last_question
        self._channel = channel
        self._streams = streams
        self._on_endless_input = on_endless_input
        self._output = _Relay(channel, protocol.PRINTED, streams.output)
        self._errors = _Relay(channel, protocol.STDERR, streams.errors)
        self._stdin: Any = None
        self._stdout: Any = None
        self._stderr: Any = None
        self._own_stdout: Any = None  # what the student's file put in `sys.stdout` as it loaded
        # A wrapper that is collected closes the stream inside it, so none is let go of.
        self._wrappers: dict[int, Any] = {}
        self._as_mended: tuple[Any, ...] = ()  # the streams, where they are the worker's own
        self._has_input = self._judge_types = self._judge_saw_read = False
        self._prompt: str | None = None  # of the read that is under way
        self._refusals = self._reads = self._silent_reads = self._sent_at_read = 0
        self.keeps_output = False  # for `take_output`, and the judge is sent none
        builtins.input = self._input
        sys.breakpointhook = _break
        self.mend()

    def mend(self) -> None:
        """Undo whatever earlier code did to the descriptors and the streams."""
        stdin, stdout, stderr = self._streams
        dup2(stdin, 0)
        dup2(stdout, 1)
        dup2(stderr, 2)
        if not self._are_streams_intact():
            self._mend_streams()

    def _are_streams_intact(self) -> bool:
        if (sys.stdin, sys.stdout, sys.stderr, sys.__stdout__) != self._as_mended:
            return False
        try:
            return not (sys.stdin.closed or self._stdout.closed or sys.stderr.closed)
        except Exception:  # it has been detached
            return False

    def _mend_streams(self) -> None:
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            self._wrappers[id(stream)] = stream
        if not _is_usable(self._stdin):
            self._stdin = _text(io.BufferedReader(_Keyboard(self._wait_for_more)), "r")
            self._read_line: Callable[[int], str] = self._stdin.readline
            self._stdin.readline = self._readline
        if not _is_usable(self._stdout):
            self._stdout = _writer(1, "<stdout>")
        if not _is_usable(self._stderr):
            self._stderr = _writer(2, "<stderr>")
        sys.stdin = sys.__stdin__ = self._stdin  # type: ignore[misc]
        sys.stdout = sys.__stdout__ = self._stdout  # type: ignore[misc]
        sys.stderr = sys.__stderr__ = self._stderr  # type: ignore[misc]
        if _is_usable(self._own_stdout):
            sys.stdout = self._own_stdout
        self._as_mended = (self._stdin, self._stdout, self._stderr, self._stdout)
        if sys.stdout is not self._stdout:
            self._as_mended = ()

    def start_load(self) -> None:
        """Undo all that an earlier load did to the streams."""
        self._own_stdout = None
        self.mend()
        self.offer(None)

    def keep_stdout(self) -> None:
        """Start every case with the `sys.stdout` that the file has just left."""
        self._own_stdout = sys.stdout
        self._mend_streams()

    def offer(self, text: str | None, *, judge_types: bool = False) -> None:
        """Make `text` the input. With None, nobody is there to type.

        If the `judge_types`, it is asked for a line whenever the code has read all that there is.
        """
        self._refusals = self._reads = self._silent_reads = 0
        self._judge_types = judge_types
        if text is None and not self._has_input:
            return
        self._has_input = text is not None
        ftruncate(self._streams.input, 0)
        self._type(text or "")
        self._stdin.seek(0, SEEK_END)  # which drops what it had read ahead
        self._stdin.seek(0)

    def _type(self, text: str) -> None:
        """Add to the input, so that this is what is read next."""
        descriptor = self._streams.input
        start = lseek(descriptor, 0, SEEK_END)
        data = memoryview(text.encode("utf-8", "backslashreplace"))
        while data:
            data = data[write(descriptor, data) :]
        lseek(descriptor, start, SEEK_SET)

    def flush(self) -> None:
        streams: tuple[Any, ...] = (self._stdout, self._stderr)
        if sys.stdout is not self._stdout or sys.stderr is not self._stderr:
            streams = (sys.stdout, sys.stderr, *streams)
        for stream in streams:
            try:
                stream.flush()
            except Exception:
                continue

    def relay(self) -> None:
        """Send the judge all that has reached the descriptors so far."""
        if self.keeps_output:
            return
        with self._channel.lock:
            try:
                self._output.send()
                self._errors.send()
            except OSError:
                _exit(protocol.CUT_OFF)

    def take_output(self) -> tuple[bytes, bytes]:
        """Give what has been written to the output and to the errors, and empty both."""
        for stream in (self._stdout, self._stderr):  # and not a test's mock of one
            with contextlib.suppress(Exception):
                stream.flush()
        return self._output.take(), self._errors.take()

    def end_step(self) -> None:
        """Relay a step's output, and start the files again for the next."""
        self.flush()
        try:
            is_blank = not (
                lseek(self._streams.output, 0, SEEK_END) or lseek(self._streams.errors, 0, SEEK_END)
            )
        except OSError:
            _exit(protocol.CUT_OFF)
        if not is_blank:
            self.relay()
        if self._output.sent or self._errors.sent:
            self._output.empty()
            self._errors.empty()

    def empty(self) -> None:
        """Drop whatever another process has left in the output files."""
        self._output.empty()
        self._errors.empty()

    def _refuse(self, error: BaseException) -> NoReturn:
        self._refusals += 1
        if self._refusals > _REFUSALS:
            self._on_endless_input()
        raise error

    def _wait_for_more(self) -> bool:
        if not self._has_input:
            self._refuse(Refused("input"))
        if not self._judge_types:
            return False
        self.flush()
        self.relay()
        kind, reply = self._channel.ask(protocol.WAITING, self._prompt)
        if kind == protocol.STOP_CASE:
            self._on_last_question()
        line = loads(reply)
        self._judge_saw_read = True
        self._judge_types = line is not None
        if line is not None:
            self._type(f"{line}\n")
        return line is not None

    def _reported(self, prompt: str | None, read_line: Callable[[], str]) -> str:
        """Read a line, and report it with its prompt. `readline` has none of its own."""
        self.flush()
        self.relay()
        is_silent = not prompt and self._output.sent == self._sent_at_read
        self._silent_reads = self._silent_reads + 1 if is_silent else 0
        self._sent_at_read = self._output.sent
        self._reads += 1
        if self._silent_reads >= _SILENT_READS:
            self._reads = protocol.MAX_READS
        line, self._prompt, self._judge_saw_read = "", prompt, False
        try:
            line = read_line()
        finally:
            self._prompt = None
            if not self._judge_saw_read:
                typed = line.removesuffix("\n")[: protocol.MAX_TYPED] if line else None
                self._channel.post(protocol.READ, [prompt, typed])
        return line

    def _readline(self, size: int = -1, /) -> str:
        if self._reads >= protocol.MAX_READS:
            return self._read_line(size)
        return self._reported(None, lambda: self._read_line(size))

    def _next_line(self) -> str:
        line: str = self._read_line(-1) if sys.stdin is self._stdin else sys.stdin.readline()
        return line

    def _input(self, prompt: object = "", /) -> str:
        """Stand in for `input`, so that a prompt can be told from output."""
        text = ""
        if sys.stdout is self._stdout or _is_the_screen(sys.stdout):
            text = str(prompt)[-protocol.MAX_PROMPT :].encode("utf-8", "backslashreplace").decode()
        else:
            sys.stdout.write(str(prompt))
        if self._reads >= protocol.MAX_READS:
            line = self._next_line()
        else:
            line = self._reported(text, self._next_line)
        if not line:
            self._refuse(EOFError("EOF when reading a line"))
        return line.removesuffix("\n")
