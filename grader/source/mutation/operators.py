"""The slips that can be made in one node of a syntax tree.

Slips that seldom change an answer are left out, since each would need a waiver.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, TypeVar

from grader.source.trees import callee

N = TypeVar("N", bound=ast.AST)

_BOUNDARY: dict[type, type] = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_OPPOSITE: dict[type, type] = {
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
}
_OPPOSITE |= {new: old for old, new in _OPPOSITE.items()}
_ARITHMETIC: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Mod,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitOr,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
}
_TWINS = {"min": "max", "max": "min", "any": "all", "all": "any"}
_SYMMETRIC = {"min", "max", "gcd", "lcm", "zip", "product", "hypot", "dist", "isclose"}
_CONVERSIONS = {"bool", "float", "str", "iter", "tuple"}
COPIES = {"list", "dict", "copy", "deepcopy"}


def _with(node: N, **fields: Any) -> N:
    new = copy(node)
    vars(new).update(fields)
    return new


def _put(items: Sequence[Any], index: int, *new: Any) -> list[Any]:
    return [*items[:index], *new, *items[index + 1 :]]


def _number(value: float) -> ast.expr:
    return ast.Constant(value) if value >= 0 else ast.UnaryOp(ast.USub(), ast.Constant(-value))


def _is_tie_free(node: ast.Compare, parents: Sequence[ast.AST]) -> bool:
    """Whether it only picks the greater or the lesser, or drops a sign: a tie changes nothing."""
    sides = {ast.unparse(node.left), ast.unparse(node.comparators[0])}
    choice = parents[-1]
    if not isinstance(choice, ast.If | ast.IfExp) or choice.test is not node or node.ops[1:]:
        return False
    ends: list[set[str]] = []
    match choice:
        case ast.IfExp():
            ends = [{ast.unparse(choice.body), ast.unparse(choice.orelse)}]
        case ast.If(body=[ast.Assign([target], value)], orelse=[]):
            ends = [{ast.unparse(target), ast.unparse(value)}]
        case ast.If(body=[ast.Return(ast.expr() as value)]):
            around = ast.walk(parents[-2])
            others = (n.value for n in around if isinstance(n, ast.Return) and n.value)
            ends = [{ast.unparse(value), ast.unparse(other)} for other in others]
    signs = [{side, f"-{side}"} for side in sides if "0" in sides]
    return any(pair == sides or pair in signs for pair in ends)


def _is_base_case(node: ast.AST, parents: Sequence[ast.AST]) -> bool:
    """As in `if n <= 1: return 1`. A narrower one is as good, or fails every case that recurses."""
    match parents[-2:]:
        case [ast.FunctionDef(name) as function, ast.If(test, [ast.Return()])] if test is node:
            is_below = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Lt | ast.LtE)
            calls = (callee(call) for call in ast.walk(function) if isinstance(call, ast.Call))
            return is_below and name in calls
    return False


def _may_be_lowered(node: ast.Constant, parents: Sequence[ast.AST]) -> bool:
    match parents[-3:]:
        case [*_, ast.List() | ast.Tuple() | ast.Set() | ast.Dict()]:
            return False  # one change shows whether an entry of a table is used
        case [ast.For(), ast.Subscript(), ast.Slice(lower=lower)] if lower is node:
            return False  # `for x in xs[1:]` follows `best = xs[0]`
        case [*_, ast.Compare(comparators=[bound]) as test] if bound is node:
            return not _is_base_case(test, parents[:-1])
    return True


def _comparisons(node: ast.Compare, parents: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for index, op in enumerate(node.ops):
        is_narrowed = isinstance(op, ast.LtE) and _is_base_case(node, parents)
        if type(op) in _BOUNDARY and not (is_narrowed or _is_tie_free(node, parents)):
            yield _with(node, ops=_put(node.ops, index, _BOUNDARY[type(op)]()))
        yield _with(node, ops=_put(node.ops, index, _OPPOSITE[type(op)]()))
    if len(node.ops) > 1:
        yield ast.Compare(node.comparators[0], node.ops[1:], node.comparators[1:])
        yield ast.Compare(node.left, node.ops[:-1], node.comparators[:-1])


def _constants(node: ast.Constant, parents: Sequence[ast.AST]) -> Iterator[ast.AST]:
    value = node.value
    if isinstance(value, bool):
        yield ast.Constant(not value)
    elif isinstance(value, float) and 0 < value < 1e-3:
        yield ast.Constant(1.0)  # a tolerance
    elif isinstance(value, int | float) and value + 1 != value:
        yield _number(value + 1)
        if _may_be_lowered(node, parents):
            yield _number(value - 1)
    elif isinstance(value, str) and not isinstance(parents[-1], ast.JoinedStr):
        body = value.rstrip()
        yield ast.Constant(body[:-1] + value[len(body) :] if body else "x")


def _ranges(node: ast.Call) -> Iterator[ast.AST]:
    """The first and the last turn left out. A constant bound is changed as a constant."""
    args, one = node.args, ast.Constant(1)
    if len(args) == 1:
        yield _with(node, args=[one, *args])
    for index, bound in enumerate(args if len(args) < 3 else ()):
        has_constant = isinstance(getattr(bound, "right", bound), ast.Constant)
        is_offset = not isinstance(bound, ast.BinOp) or isinstance(bound.op, ast.Add | ast.Sub)
        if not (has_constant and is_offset):
            op = ast.Sub() if index == len(args) - 1 else ast.Add()
            yield _with(node, args=_put(args, index, ast.BinOp(bound, op, one)))


def _calls(node: ast.Call, parent: ast.AST) -> Iterator[ast.AST]:
    name, args = callee(node), node.args
    if any(isinstance(arg, ast.Starred) for arg in args):
        return
    if name == "range":
        yield from _ranges(node)
        return
    if name in _TWINS and isinstance(node.func, ast.Name):
        yield _with(node, func=ast.Name(_TWINS[name], ast.Load()))
    for n in range(len(args) - 1 if name not in _SYMMETRIC else 0):
        yield _with(node, args=[*args[:n], args[n + 1], args[n], *args[n + 2 :]])
    if isinstance(parent, ast.Expr | ast.Raise) or name in _CONVERSIONS:
        return
    inner = []
    if len(args) == 1 or name == "round":
        inner = args[:1]
    elif name in ("min", "max"):
        inner = args
    if isinstance(node.func, ast.Attribute) and not args and name != "keys":
        inner = [node.func.value]
    # `s = s` would only repeat the mutant that drops the statement.
    targets = [ast.unparse(target) for target in getattr(parent, "targets", ())]
    yield from (part for part in inner if ast.unparse(part) not in targets)


def expressions(node: ast.expr, parents: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """What may stand in the place of `node`. The last of `parents` holds it."""
    parent = parents[-1]
    is_test = isinstance(parent, ast.If | ast.IfExp) and parent.test is node
    if is_test or node in getattr(parent, "ifs", ()):
        yield ast.Constant(False)
        if not (isinstance(node, ast.Compare) and _is_tie_free(node, parents)):
            yield ast.Constant(True)
    match node:
        case ast.Compare():
            yield from _comparisons(node, parents)
        case ast.BinOp(ast.Name(left), ast.Mult(), ast.Name(right)) if left == right:
            yield _with(node, op=ast.Sub())  # a sum would do as well in `while d * d <= n`
        case ast.BinOp():
            yield from (_with(node, op=op()) for op in _ARITHMETIC.get(type(node.op), ()))
        case ast.BoolOp():
            yield _with(node, op=ast.Or() if isinstance(node.op, ast.And) else ast.And())
            for index in range(len(node.values)):
                rest = _put(node.values, index)
                yield _with(node, values=rest) if rest[1:] else rest[0]
        case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert()):
            yield node.operand
        case ast.Constant():
            yield from _constants(node, parents)
        case ast.Call():
            yield from _calls(node, parent)
        case ast.Subscript(value=ast.Subscript() as inner):
            yield _with(node, value=_with(inner, slice=node.slice), slice=inner.slice)
        case ast.Subscript(slice=ast.Tuple(elts=[first, second]) as pair):
            yield _with(node, slice=_with(pair, elts=[second, first]))


def statements(node: ast.stmt) -> Iterator[ast.AST]:
    match node:
        case ast.AugAssign():
            yield ast.Pass()
            yield from (_with(node, op=op()) for op in _ARITHMETIC.get(type(node.op), ()))
        case ast.Return(value=None | ast.Constant(None)) | ast.AnnAssign(value=None):
            pass
        case ast.Return():
            yield ast.Return(ast.Constant(None))
        case ast.Continue():
            yield from (ast.Pass(), ast.Break())
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="close" | "flush"))):
            pass
        case ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.Raise() | ast.Delete():
            yield ast.Pass()
        case ast.Assert() | ast.Break():
            yield ast.Pass()
