"""What a step shows on a terminal, put together from a worker's frames."""

from __future__ import annotations

from typing import NamedTuple

from grader.execution.outcome import Screen, Turn
from grader.execution.sandbox.supervisor import LastOutput

_ERRORS_KEPT = 10_000  # bytes, which is enough for a usage message


class _Read(NamedTuple):
    offset: int  # bytes that were printed before it
    prompt: str | None  # given to `input`; None for `sys.stdin.readline`
    typed: str | None  # None at the end of the input


def _text(data: bytearray) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")


def _whole_lines(text: str) -> str:
    return text[: text.rfind("\n") + 1]


class ScreenRecorder:
    """Collects one step's output and reads, in order."""

    def __init__(self) -> None:
        self._printed = bytearray()
        self._errors = bytearray()
        self.reads: list[_Read] = []
        self.size = 0  # bytes, on both streams

    def add_output(self, data: bytes) -> None:
        self._printed += data
        self.size += len(data)

    def add_errors(self, data: bytes) -> None:
        self._errors += data[: _ERRORS_KEPT - len(self._errors)]

    def add_read(self, prompt: str | None, typed: str | None) -> None:
        self.reads.append(_Read(len(self._printed), prompt, typed))
        self.size += len(prompt or "")

    def since_last_read(self) -> str:
        return _text(self._printed[self.reads[-1].offset if self.reads else 0 :])

    def add_last(self, output: LastOutput) -> None:
        """Take in what a lost worker had written and not yet sent."""
        self._printed += output.printed[len(self._printed) :]
        self.size = max(self.size, output.size)

    def screen(self) -> Screen:
        printed, bare, prompts, shown, whole_lines = [], [], [], [], []
        turns: list[Turn] = []
        start = 0
        for read in self.reads:
            before, start = _text(self._printed[start : read.offset]), read.offset
            lines, asked = _whole_lines(before), before + (read.prompt or "")
            printed.append(before)
            bare.append(lines)
            if read.prompt is not None or lines != before:
                prompts.append(asked[len(lines) :])
            shown.append(asked)
            whole_lines.append(_whole_lines(asked))
            turns.append((asked, read.typed))
        rest = _text(self._printed[start:])
        if turns and rest:
            turns.append((rest, None))
        return Screen(
            printed="".join(printed) + rest,
            bare="".join(bare) + rest,
            prompts=tuple(prompts),
            shown="".join(shown) + rest,
            whole_lines="".join(whole_lines) + rest,
            turns=tuple(turns),
            errors=_text(self._errors),
        )
