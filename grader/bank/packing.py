"""What students get: the handout, a starter file, and the visible cases with their answers."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from grader.bank.compiler import Compiled
from grader.bank.inputs import Inputs
from grader.bank.kit import SUFFIX, kit_bytes
from grader.bank.rules import probe_request
from grader.errors import BankError
from grader.judge import signature
from grader.judge.describe import explanation
from grader.judge.hooks import Hooks
from grader.plan import Function, Group, Module, Parameter, Plan


def _visible(function: Function, hooks: Hooks) -> Function:
    def group_view(group: Group) -> Group:
        cases = () if group.hidden else group.cases
        explained = (replace(c, explanation=explanation(function, c, hooks)) for c in cases)
        return replace(group, cases=tuple(explained))

    groups = tuple(map(group_view, function.groups))
    recursion = function.recursion
    if recursion:
        known = {probe_request(case) for group in groups for case in group.cases}
        recursion = tuple(probe for probe in recursion if probe.request in known)
    return replace(function, groups=groups, recursion=recursion, valid="", shrink="", explain="")


def student_plan(compiled: Compiled) -> Plan:
    plan, hooks = compiled.plan, Hooks(compiled.plan.modules)
    private = {Path(path).resolve() for path in compiled.reference.paths.values()}
    if (support := compiled.bank.support) and support not in compiled.bank.publish:
        private.add((compiled.path.parent / support).resolve())
    for module in compiled.published:
        if Path(module.path).resolve() in private:
            raise BankError(
                compiled.places.at("publish"),
                f"publishing this would give students {module.path}. Make it stand alone.",
            )
    return replace(
        plan,
        functions={name: _visible(function, hooks) for name, function in plan.functions.items()},
        modules=tuple(
            Module(m.name, f"{m.name}.py", m.code, m.is_entry) for m in compiled.published
        ),
        staff=None,
    )


def _stub(name: str, parameters: tuple[Parameter, ...] | None, indent: str = "") -> str:
    header = signature.written(parameters).replace("(...)", "(*args)")
    return f"{indent}def {name}{header}:\n{indent}    raise NotImplementedError\n"


def _stubs(functions: list[Function]) -> str:
    classes: dict[str, list[str]] = {}
    parts: dict[str, str] = {}
    for function in functions:
        owner, _, method = function.name.partition(".")
        if function.kind == "program":
            parts[""] = "# Write the program here.\n"
        elif function.kind == "class" or method:
            members = classes.setdefault(owner, [])
            parts[owner] = ""
            if method:
                members.append(_stub(method, function.parameters, "    "))
                continue
            own = (Parameter("self", signature.POSITIONAL, ""), *(function.parameters or ()))
            members.append(_stub("__init__", own, "    "))
            members += [_stub(name, p, "    ") for name, p in function.methods.items() if p]
        else:
            parts[owner] = _stub(owner, function.parameters)
        for name, helper in function.helpers.items():
            plain = (Parameter(p, signature.POSITIONAL, "") for p in helper.parameters or ())
            wanted = None if helper.parameters is None else tuple(plain)
            if helper.file == function.file:
                parts.setdefault(name, _stub(name, wanted))
    for owner, members in classes.items():
        parts[owner] = f"class {owner}:\n" + "\n".join(dict.fromkeys(members))
    return "\n\n".join(parts.values())


def starter_files(compiled: Compiled) -> dict[str, bytes]:
    """By name, the main file first."""
    plan, bank = compiled.plan, compiled.bank
    main = (plan.file or f"{plan.assignment}.py").replace(".ipynb", ".py")
    files = {
        file or main: _stubs([f for f in plan.functions.values() if f.file == file]).encode()
        for file in (None, *plan.other_files)
    }
    if not bank.starter:
        return {name: code or b"# Write your code here.\n" for name, code in files.items()}
    inputs = Inputs(compiled.path, bank, compiled.places)
    path = inputs.find(bank.starter, "starter")
    own = {str(Path(main).with_suffix(path.suffix)): inputs.read(path, ("starter",))}
    return own | {name: code for name, code in files.items() if name != main}


def kit_files(compiled: Compiled) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files that are the course's, and those that students write in."""
    plan, bank = student_plan(compiled), compiled.bank
    files = {plan.assignment + SUFFIX: kit_bytes(plan), **plan.provided}
    if bank.handout:
        inputs = Inputs(compiled.path, bank, compiled.places)
        path = inputs.find(bank.handout, "handout")
        files[path.name] = inputs.read(path, ("handout",))
    return files, starter_files(compiled)
