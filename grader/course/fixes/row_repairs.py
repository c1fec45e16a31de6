"""The ways to undo one slip within a row, such as `<` for `<=` or `print` for `return`.

Each table runs from what a beginner wrote to what they may have meant.
"""

from __future__ import annotations

import ast
import builtins
import difflib
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from grader.course.fixes.rows import (
    CACHED,
    LONGEST_EDITED,
    keyword_of,
    parse_row,
    token_matches,
    tokens_of,
)

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ALIKE = (
    _COMPARISONS,
    ("+", "-", "*"),
    ("/", "//", "%"),
    ("=", "+=", "-=", "*="),
    ("/=", "//="),
    ("and", "or"),
    ("True", "False"),
    ("break", "continue"),
    ("min", "max"),
    ("any", "all"),
    ("sum", "len"),
    ("int", "float", "round"),
    ("list", "tuple", "set"),
    ("append", "extend", "add"),
    ("pop", "remove"),
    ("index", "find", "count"),
    ("lower", "upper"),
    ("islower", "isupper"),
    ("isalpha", "isdigit", "isalnum"),
    ("startswith", "endswith"),
    ("strip", "lstrip", "rstrip"),
    ("keys", "values", "items"),
)
_MEANT = {word: [other for other in alike if other != word] for alike in _ALIKE for word in alike}
_MEANT |= {
    "^": ["**"],
    "*": ["+", "**", "/", "//"],
    "**": ["*"],
    "&": ["and"],
    "|": ["or"],
    "is": ["=="],
    "in": ["not in", "=="],
    "==": [*_MEANT["=="], "in", "="],
    "!=": [*_MEANT["!="], "not in"],
    "if": ["elif", "while"],
    "elif": ["if"],
    "while": ["if"],
    "None": ["0", "False", "True", "[]", "-1", "''"],
    "true": ["True"],
    "false": ["False"],
    "xrange": ["range"],
    "push": ["append"],
    "yield": ["return"],
    "pass": ["continue", "break"],
}
_EMPTY = ("0", "1", "[]", "''", "()", "{}", "None", "False", "True", "-1")
_ATTRIBUTES = sorted({name for kind in (list, str, dict, set) for name in dir(kind)})
_COPYING = {"sort": "sorted({})", "reverse": "{}[::-1]"}
_PLAIN = (ast.Name, ast.Constant, ast.Call, ast.Subscript, ast.Attribute, ast.List, ast.Tuple)


class Vocabulary(NamedTuple):
    """What a changed row may mention."""

    variables: tuple[str, ...]
    outer: tuple[str, ...]  # the file's own top-level names
    constants: tuple[str, ...]  # those of the reference, as source
    attributes: tuple[str, ...]  # those that the student's code uses


@lru_cache(CACHED // 16)
def mended(text: str, vocabulary: Vocabulary) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Give the row with one slip undone in each way: the common slips, and then the rarer."""
    if len(text) > LONGEST_EDITED:
        return (), ()
    parsed = parse_row(text)
    common = list(_swapped_tokens(text))
    common += _exchanged_variables(text, vocabulary.variables)
    rare: list[str] = []
    if parsed:
        editor = _RowEditor(text, vocabulary)
        for node in parsed.nodes():
            if isinstance(node, ast.stmt):
                common += editor.statements(node)
            elif isinstance(node, ast.expr):
                common += (editor.put(node, new) for new in editor.common(node))
                rare += (editor.put(node, new) for new in editor.rare(node))
            for value in _positions(node):
                common += (editor.put(value, new) for new in editor.off_by_one(value))
    return tuple(dict.fromkeys(common)), tuple(dict.fromkeys(rare))


def _swapped_tokens(text: str) -> Iterator[str]:
    for token in token_matches(text):
        if token[0] != "in" or keyword_of(text) != "for":
            for meant in _MEANT.get(token[0], ()):
                after = text[token.end() :]
                if (meant, tokens_of(after)[:1]) != ("*", ("1",)):  # better to drop the term
                    yield text[: token.start()] + meant + after


def _exchanged_variables(text: str, variables: tuple[str, ...]) -> Iterator[str]:
    """Give the row with two of its variables each in the other's place."""
    tokens = [token for token in token_matches(text) if token[0] in variables][:6]
    for one, other in combinations(tokens, 2):
        between = text[one.end() : other.start()]
        yield text[: one.start()] + other[0] + between + one[0] + text[other.end() :]


def _positions(node: ast.AST) -> list[ast.expr]:
    """List the parts of a node that may be numbers which are out by one."""
    parts: list[ast.expr | None] = []
    match node:
        case ast.Call(ast.Name("range"), arguments):
            parts += arguments
        case ast.Call(ast.Attribute(attr="insert" | "pop"), [position, *_]):
            parts.append(position)
        case ast.Subscript(slice=ast.Slice(lower, upper)):
            parts += [lower, upper]
        case ast.Subscript(slice=value) | ast.Return(value) | ast.Assign(value=value):
            parts.append(value)
        case ast.Compare(left, _, others):
            parts += [left, *others]
        case ast.BinOp(left, ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Mod(), right):
            parts += [left, right]
    numeric = (ast.Name, ast.Call, ast.BinOp, ast.Attribute)
    return [part for part in parts if isinstance(part, numeric)]


class _RowEditor:
    """Proposes text for the nodes of one row."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._data = text.encode()  # a node's columns count bytes
        self._vocabulary = vocabulary

    def put(self, node: ast.expr, new: str) -> str:
        head, tail = self._data[: node.col_offset], self._data[node.end_col_offset :]
        return (head + new.encode() + tail).decode(errors="replace")

    def _text(self, node: ast.expr) -> str:
        return self._data[node.col_offset : node.end_col_offset].decode(errors="replace")

    def _operand(self, node: ast.expr) -> str:
        return self._text(node) if isinstance(node, _PLAIN) else f"({self._text(node)})"

    def _operator(self, left: ast.expr, right: ast.expr) -> str:
        between = self._data[left.end_col_offset : right.col_offset]
        return between.decode(errors="replace").strip("() ")

    def off_by_one(self, node: ast.expr) -> list[str]:
        return [f"({self._text(node)} + 1)", f"({self._text(node)} - 1)"]

    def statements(self, node: ast.stmt) -> Iterator[str]:
        """Give whole rows that may stand for this one."""
        text, variables = self._text, self._vocabulary.variables
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), [*_, value])):
                yield f"return {text(value)}"
            case ast.Expr(value):
                yield f"return {text(value)}"
                yield from (f"{name} = {text(value)}" for name in variables)
            case ast.Assign([target], value):
                yield from self._assignments(target, value)
            case ast.AugAssign(target, ast.Add(), value):
                yield f"{text(target)}.append({text(value)})"
                yield f"{text(target)} += ({text(value)},)"
                yield f"{text(target)} += str({text(value)})"
                yield f"{text(target)} = {self._operand(value)} + {text(target)}"
            case ast.Return(value):
                yield from (f"return {new}" for new in (*variables, *_EMPTY))
                yield from ("break", "continue")
                if value:
                    yield from self._returns(value)
            case ast.Break() | ast.Continue() | ast.Pass():
                yield from (f"return {new}" for new in (*variables, "True", "False"))
            case ast.If(test) | ast.While(test):
                yield self.put(test, f"not {self._operand(test)}")
                if keyword_of(self._data.decode()) == "elif":
                    yield "else:"
                if isinstance(node, ast.While):
                    yield from (self.put(test, new) for new in self._within_bounds(test))
            case ast.For(_, items):
                yield from (self.put(items, new) for new in self._walks(items))

    def _within_bounds(self, test: ast.expr) -> Iterator[str]:
        for part in ast.walk(test):
            match part:
                case ast.Subscript(ast.Name(items), ast.Name(index)):
                    yield f"{index} < len({items}) and {self._operand(test)}"

    def _assignments(self, target: ast.expr, value: ast.expr) -> Iterator[str]:
        left, right = self._text(target), self._text(value)
        yield f"return {right}"
        yield f"{left}.append({right})"
        if isinstance(value, ast.Call):
            yield right  # items = items.append(x)
        if isinstance(target, ast.Name):
            yield f"{left}[:] = {right}"
            yield f"self.{left} = {right}"
        if isinstance(value, _PLAIN):
            yield f"{right} = {left}"
            yield f"{left} = {right}[:]"
            yield f"{left} = list({right})"
            yield f"{left}, {right} = ({right}, {left})"
        if isinstance(value, ast.Constant | ast.List | ast.Tuple | ast.Dict):
            yield from (f"{left} = {new}" for new in _EMPTY)
            for name in self._vocabulary.variables[:2]:
                yield from (f"{left} = {new}" for new in (name, f"{name}[0]", f"len({name})"))

    def _returns(self, value: ast.expr) -> Iterator[str]:
        operand = self._operand(value)
        yield f"print({self._text(value)})"
        for kind in ("list", "tuple", "str", "int", "bool", "len", "sorted", "abs", "''.join"):
            yield f"return {kind}({self._text(value)})"
        yield from (f"return {new}" for new in (f"not {operand}", f"-{operand}", f"[{operand}]"))
        yield from (f"return {operand}{end}" for end in ("[::-1]", "[0]", "[:-1]", ".strip()"))
        yield from (f"return {operand}[:{name}]" for name in self._vocabulary.variables[:3])
        if isinstance(value, ast.Name):  # what the loop's last turn left has not been counted
            for other in (name for name in self._vocabulary.variables[:6] if name != value.id):
                yield from (f"return {best}({value.id}, {other})" for best in ("max", "min"))
                yield f"return {value.id} + {other}"

    def _walks(self, items: ast.expr) -> Iterator[str]:
        """Give what a `for` may have been meant to walk through."""
        text = self._text(items)
        for form in ("range({})", "range(len({}))", "enumerate({})", "list({})", "reversed({})"):
            yield form.format(text)
        if tokens_of(text)[0] != "range":  # a range is mended in its arguments
            for end in ("[1:]", "[:-1]", ".split()", ".items()", ".values()", ".lower()"):
                yield self._operand(items) + end
        yield from self._vocabulary.variables

    def common(self, node: ast.expr) -> Iterator[str]:
        """Give what may stand for an expression."""
        text, operand = self._text, self._operand
        match node:
            case ast.Name(name):
                yield from (other for other in self._vocabulary.variables if other != name)
                yield from self._known_names(name)
            case ast.Constant(value):
                yield from self._constants(value)
            case ast.UnaryOp(_, inner):
                yield operand(inner)
            case ast.BinOp(left, _, right):
                yield from (operand(left), operand(right))
                between = self._operator(left, right)
                if between != "**":
                    yield f"{operand(right)} {between} {operand(left)}"
                yield f"{operand(left)} {between} [{text(right)}]"
                if isinstance(right, ast.BinOp):  # a + b / 2
                    rest = self._data[right.left.end_col_offset : right.end_col_offset].decode(
                        errors="replace"
                    )
                    yield f"({operand(left)} {between} {text(right.left)}){rest}"
                if isinstance(left, ast.BinOp):  # a / b + 1
                    start = self._data[left.col_offset : left.right.col_offset].decode(
                        errors="replace"
                    )
                    yield f"{start}({text(left.right)} {between} {operand(right)})"
            case ast.BoolOp(operator, values):
                yield from self._conditions(operator, values)
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
                yield f"{operand(right)} in {operand(left)}"
            case ast.Compare(left, [ast.Eq() | ast.Is()], [ast.List([]) | ast.Tuple([])]):
                yield f"(not {operand(left)})"
            case ast.Compare(left, [ast.Eq() | ast.Is()], [ast.Constant(None | False | "")]):
                yield f"(not {operand(left)})"
            case ast.Compare(left, [_, _], [middle, right]):
                for one, other in ((left, middle), (middle, right)):
                    yield f"{operand(one)} {self._operator(one, other)} {operand(other)}"
            case ast.Attribute(owner, name):
                yield f"{text(node)}()"
                known = [*self._vocabulary.attributes, *_ATTRIBUTES]
                others = [other for other in known if other != name]
                near = difflib.get_close_matches(name, others, 2, 0.7)
                if text(owner) == "self":
                    near += self._vocabulary.attributes
                yield from (f"{operand(owner)}.{other}" for other in near)
                if name in ("len", "length", "size"):
                    yield f"len({text(owner)})"
            case ast.Subscript(owner, index):
                yield from self._subscripts(owner, index)
            case ast.Call():
                yield from self._calls(node)
            case ast.Tuple(items) | ast.List(items) if len(items) == 2:
                yield f"({text(items[1])}, {text(items[0])})"
                yield f"({text(items[0])}, {text(items[1])})"
                yield f"[{text(items[0])}, {text(items[1])}]"
            case ast.Tuple([item]) | ast.List([item]):
                yield from (text(item), f"[{text(item)}]", f"({text(item)},)")
            case ast.Tuple([]) | ast.List([]):
                yield from ("[]", "()")

    def rare(self, node: ast.expr) -> Iterator[str]:
        """Give what may stand for a value that was used where a part or a measure of it was due."""
        is_value = isinstance(node, ast.Subscript) or (
            isinstance(node, ast.Name) and node.id in self._vocabulary.variables
        )
        if isinstance(node, ast.Compare) and len(node.ops) == 1:  # on both sides at once
            left, right = node.left, node.comparators[0]
            between = self._operator(left, right)
            for form in ("{}[0]", "{}[1]", "{}.lower()", "len({})", "abs({})"):
                one, other = (form.format(self._operand(side)) for side in (left, right))
                yield f"{one} {between} {other}"
        if not is_value or isinstance(getattr(node, "ctx", None), ast.Store):
            return
        text = self._text(node)
        yield from (f"{text}{end}" for end in ("[0]", "[1]", "[-1]", ".lower()"))
        yield from (f"{kind}({text})" for kind in ("len", "str", "int", "abs"))
        yield from ("0", "1", f"[{text}]")
        if isinstance(node, ast.Name):
            for other in self._vocabulary.variables[:6]:
                if other != text:
                    yield from (f"{other}[{text}]", f"{text}[{other}]", f"{other}.index({text})")

    def _known_names(self, name: str) -> Iterator[str]:
        """Give what may have been meant by a name that is not one of the function's variables."""
        vocabulary = self._vocabulary
        if name in vocabulary.attributes:
            yield f"self.{name}"
        if name in vocabulary.variables or hasattr(builtins, name):
            return
        yield from (other for other in vocabulary.outer[:12] if other != name)
        yield from difflib.get_close_matches(name, dir(builtins), 2)
        yield from (repr(name), f"math.{name}")

    def _constants(self, value: object) -> Iterator[str]:
        constants = self._vocabulary.constants
        if isinstance(value, int | float) and not isinstance(value, bool):
            yield from (f"({number})" for number in (value + 1, value - 1, 0, 1, -1))
            yield from (constant for constant in constants if constant[0].isdigit())
            yield from self._vocabulary.variables[:6]
        elif isinstance(value, str):
            spellings = (value.lower(), value.upper(), value.capitalize(), value.strip(), "", " ")
            yield from map(repr, (*spellings, value + value.upper()))
            yield from (constant for constant in constants if not constant[0].isdigit())
            if value in ("True", "False", "None") or value.isdigit():
                yield value

    def _conditions(self, operator: ast.boolop, values: list[ast.expr]) -> Iterator[str]:
        word = " and " if isinstance(operator, ast.And) else " or "
        texts = [self._operand(value) for value in values]
        for index in range(len(texts)):
            yield word.join(texts[:index] + texts[index + 1 :])
        yield word.join(reversed(texts))
        yield (" or " if word == " and " else " and ").join(texts)
        match values[0]:  # letter == "a" or "e"
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [first]):
                test = "in" if isinstance(comparison, ast.Eq) else "not in"
                yield f"{self._text(left)} {test} ({', '.join([self._text(first), *texts[1:]])})"

    def _subscripts(self, owner: ast.expr, index: ast.expr) -> Iterator[str]:
        items = self._operand(owner)
        yield items
        if isinstance(index, ast.Slice):
            for bound in (self._text(part) for part in (index.lower, index.upper) if part):
                yield from (f"{items}[{bound}:]", f"{items}[:{bound}]", f"{items}[{bound}]")
            yield f"{items}[::-1]"
            return
        position = self._text(index)
        yield from (position, f"{items}({position})", f"{items}.get({position}, 0)")
        yield from (f"{items}[{position}:]", f"{items}[:{position}]")
        if isinstance(owner, ast.Subscript):
            yield f"{self._operand(owner.value)}[{position}][{self._text(owner.slice)}]"

    def _calls(self, call: ast.Call) -> Iterator[str]:
        callee = self._text(call.func)
        args = [self._text(argument) for argument in call.args]
        keywords = [ast.unparse(keyword) for keyword in call.keywords]

        def called(*arguments: str) -> str:
            return f"{callee}({', '.join(arguments)})"

        for index in range(len(args)):
            yield called(*args[:index], *args[index + 1 :], *keywords)
        for index in range(len(keywords)):
            yield called(*args, *keywords[:index], *keywords[index + 1 :])
        for index in range(len(args) - 1):
            yield called(*args[:index], args[index + 1], args[index], *args[index + 2 :], *keywords)
        if len(args) == 1:
            yield from (self._operand(call.args[0]), f"{callee}[{args[0]}]")
        if callee == "range":
            yield from (called("1", *args), called(*args, "-1"), called(*args, "2"))
        elif callee in self._vocabulary.outer or not args:
            for name in (*self._vocabulary.variables, "0"):
                yield from (called(*args, name, *keywords), called(name, *args, *keywords))
        method = getattr(call.func, "attr", "")
        if "sorted" in (callee, method) or method == "sort":
            yield called(*args, *keywords, "reverse=True")
        if not {callee, method}.isdisjoint(("sorted", "sort", "min", "max")) and len(args) < 2:
            for key in ("len", "lambda x: x[0]", "lambda x: x[1]"):
                yield called(*args, f"key={key}", *keywords)
        if isinstance(call.func, ast.Attribute):
            owner = self._operand(call.func.value)
            yield owner
            if method == "clear":
                yield f"{owner} = []"
            yield f"{method}({', '.join([owner, *args, *keywords])})"
            if method in _COPYING:
                yield _COPYING[method].format(", ".join([owner, *keywords]))
            if len(args) == 1:
                yield f"{owner} + {self._operand(call.args[0])}"
                yield from (f"{owner} + [{args[0]}]", f"{owner}.insert(0, {args[0]})")
                yield f"{self._operand(call.args[0])}.{method}({owner})"
