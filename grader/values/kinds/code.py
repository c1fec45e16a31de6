"""Arguments given as Python source, which a worker works out for itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from grader.values.kinds.base import Differs, Encoder, Same, ToSource, ValueKind
from grader.values.standins import Code

if TYPE_CHECKING:  # it needs msgspec, which a worker does without
    from grader.values.comparison import Comparison


class CodeKind(ValueKind):
    tags = {"code": str}

    def recognises(self, cls: type) -> bool:
        return cls is Code

    def encode(self, value: Code, encoder: Encoder) -> Any:
        return {"code": value.source}

    def decode(self, tag: str, content: str) -> Code:
        return Code(content)

    def first_difference(
        self, expected: Code, actual: Code, how: Comparison, same: Same, to_source: ToSource
    ) -> Differs | None:
        return None if expected == actual else Differs("")

    def source(self, value: Code, to_source: ToSource) -> str:
        return value.source
