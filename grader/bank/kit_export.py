"""What students get: the handout, a starter file, and the visible cases with their answers."""

from __future__ import annotations

import ast
import builtins
import re
from pathlib import Path

from msgspec.structs import replace

from grader.bank.compiler import Compiled
from grader.bank.files import BankFiles
from grader.bank.kit import ENCODING, SUFFIX, kit_bytes
from grader.bank.kit_answers import without_answers
from grader.bank.leaks import has_private_support
from grader.bank.solution_markers import as_starter, is_marked
from grader.execution.libraries import needed_by
from grader.execution.staff_hooks import Hooks
from grader.intake.source_scan import defined
from grader.judge.checks import signature
from grader.judge.checks.table import CHECKS
from grader.judge.feedback.messages import explanation
from grader.model.errors import BankError
from grader.model.plan import POSITIONAL, Function, Group, Module, Parameter, Plan, Suite
from grader.source.recovery.older_python import RUNNING
from grader.storage.yamlio.fields import as_list
from grader.values.libraries import installed_among
from grader.values.request import SuiteTest, parse_request


def _visible(function: Function, hooks: Hooks) -> Function:
    def group_view(group: Group) -> Group:
        if group.hidden:
            return replace(group, cases=(), praise="")
        explained = (replace(c, explanation=explanation(function, c, hooks)) for c in group.cases)
        return replace(group, cases=tuple(explained))

    groups = tuple(map(group_view, function.groups))
    requests = [parse_request(case.request) for group in groups for case in group.cases]
    used = {request.suite for request in requests if isinstance(request, SuiteTest)}
    suites = {name: suite for name, suite in function.suites.items() if name in used}
    function = replace(function, groups=groups, suites=suites, valid="", shrink="", explain="")
    for check in CHECKS:
        if check.applies_to(function):
            function = check.for_kit(function)
    return function


def _refuse_secrets_in_published(compiled: Compiled) -> None:
    place, bank = compiled.places.at("publish"), compiled.bank
    private = {Path(path).resolve() for path in compiled.reference.paths.values()}
    if bank.support and has_private_support(bank):
        private.add((compiled.path.parent / bank.support).resolve())
    groups = (group for spec in bank.functions.values() for group in spec.groups if group.hidden)
    generators = {spec.with_ for group in groups for spec in as_list(group.generate)}
    for module in compiled.published:
        if Path(module.path).resolve() in private:
            problem = f"publishing this would give students {module.path}. Make it stand alone."
            raise BankError(place, problem)
        if hidden := sorted(generators & defined(module.code)):
            problem = f"{module.path} holds {hidden[0]}, which makes hidden cases."
            raise BankError(place, f"{problem} Move that to the support file.")
        compiled.secrets.refuse(module.path, module.code.encode(), place)


def student_plan(compiled: Compiled) -> Plan:
    plan, hooks = compiled.plan, Hooks(compiled.plan.modules)
    _refuse_secrets_in_published(compiled)
    functions = {
        name: _visible(without_answers(compiled, function), hooks)
        for name, function in plan.functions.items()
    }
    return replace(
        plan,
        functions=functions,
        submission_checks={n: _visible(row, hooks) for n, row in plan.submission_checks.items()},
        modules=tuple(
            Module(m.name, f"{m.name}.py", m.code, m.is_entry) for m in compiled.published
        ),
        rubric=tuple(replace(criterion, items=(), question=None) for criterion in plan.rubric),
        libraries=installed_among(needed_by(replace(plan, modules=()))),
        encoding=ENCODING,
        python=RUNNING,
        staff=None,
    )


def _stub(name: str, parameters: tuple[Parameter, ...] | None, indent: str = "") -> str:
    header = signature.format_signature(parameters).replace("(...)", "(*args)")
    return f"{indent}def {name}{header}:\n{indent}    raise NotImplementedError\n"


def _classes(compiled: Compiled, file: str | None, functions: list[Function]) -> list[ast.ClassDef]:
    """The reference's classes that these functions' cases name, and so that students must write."""
    assert compiled.plan.staff is not None
    reference = compiled.plan.staff.reference
    cases = [case for f in functions for group in f.groups for case in group.cases]
    texts = [f"{c.request} {e.value} {e.raises}" for c in cases for e in c.expected]
    named = set(re.findall(r"\w+", " ".join(texts + [f.name for f in functions])))
    try:
        body = ast.parse(reference.files.get(file or reference.main or "", b"")).body
    except (SyntaxError, ValueError):  # a notebook's text
        return []
    return [node for node in body if isinstance(node, ast.ClassDef) and node.name in named]


def _header(node: ast.ClassDef, others: list[ast.ClassDef]) -> str:
    """With the bases that the starter can name without an import."""
    known = {other.name for other in others} | {*dir(builtins)}
    bases = [base for base in map(ast.unparse, node.bases) if base in known]
    return f"class {node.name}({', '.join(bases)}):\n".replace("()", "")


def _stubs(compiled: Compiled, file: str | None) -> str:
    functions = [f for f in compiled.plan.functions.values() if f.file == file]
    needed = _classes(compiled, file, functions)
    headers = {node.name: _header(node, needed) for node in needed}
    classes: dict[str, list[str]] = {name: [] for name in headers}
    parts = dict.fromkeys(headers, "")  # in the reference's order, so that a base comes first
    for function in functions:
        owner, _, method = function.name.partition(".")
        if function.kind == "program":
            parts[""] = "# Write the program here.\n"
        elif function.kind == "suite":
            continue
        elif function.kind == "variable":
            parts[owner] = f"{owner} = ...\n"
        elif function.kind == "class" or method:
            members = classes.setdefault(owner, [])
            parts[owner] = ""
            if method:
                members.append(_stub(method, function.parameters, "    "))
                continue
            own = (Parameter("self", POSITIONAL, ""), *(function.parameters or ()))
            members.append(_stub("__init__", own, "    "))
            members += [_stub(name, p, "    ") for name, p in function.methods.items() if p]
        else:
            parts[owner] = _stub(owner, function.parameters)
        for name, helper in function.helpers.items():
            plain = (Parameter(p, POSITIONAL, "") for p in helper.parameters or ())
            wanted = None if helper.parameters is None else tuple(plain)
            if helper.file == function.file:
                parts.setdefault(name, _stub(name, wanted))
    for owner, members in classes.items():
        body = "\n".join(dict.fromkeys(members)) or "    pass\n"
        parts[owner] = headers.get(owner, f"class {owner}:\n") + body
    return "\n\n".join(parts.values())


def starter_files(compiled: Compiled) -> dict[str, bytes]:
    """By name, the main file first."""
    plan, bank = compiled.plan, compiled.bank
    main = (plan.file or f"{plan.assignment}.py").replace(".ipynb", ".py")
    files = {file or main: _stubs(compiled, file).encode() for file in (None, *plan.other_files)}
    if not bank.starter:
        return {name: code or b"# Write your code here.\n" for name, code in files.items()}
    inputs = BankFiles(compiled.path, bank, compiled.places)
    path = inputs.find(bank.starter, "starter")
    data = inputs.read(path, ("starter",))
    starter = as_starter(path, data, compiled.reference)
    is_from_solution = starter != data
    for name, other in compiled.reference.paths.items():
        if is_from_solution and not other.samefile(path) and is_marked(other):
            files[name] = as_starter(other, other.read_bytes(), compiled.reference)
    own = {str(Path(main).with_suffix(path.suffix)): starter}
    return own | {name: code for name, code in files.items() if name != main}


def suite_files(suite: Suite, main: str | None) -> dict[str, bytes]:
    """Give a suite's files as a kit has them, in which the student's own lie beside `main`."""
    files = {name: code.encode() for name, code in suite.files.items()} | suite.data
    folder, package = (main or "").rpartition("/")[0], f"{suite.home}/__init__.py"
    if suite.home and suite.home != folder:
        depth = suite.home.count("/") + 1
        code = (
            "# The tests import your files through this package.\nimport pathlib\n\n"
            f"_yours = pathlib.Path(__file__).parents[{depth}] / {folder or '.'!r}\n"
            "__path__.append(str(_yours))\n"
        )
        if "__init__.py" in suite.modules:
            code += 'exec((_yours / "__init__.py").read_bytes())\n'
        files[package] = code.encode() + files.get(package, b"")
    return files


def kit_files(compiled: Compiled) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The files that are the course's, and those that students write in."""
    plan, bank = student_plan(compiled), compiled.bank
    secrets, at = compiled.secrets, compiled.places.at
    files = {plan.assignment + SUFFIX: kit_bytes(plan), **plan.provided}
    for function in plan.functions.values():  # so that students can read them, and run pytest
        for suite in function.suites.values():
            files |= {place: plan.provided[name] for name, place in suite.places.items()}
            for name, data in suite_files(suite, plan.file).items():
                files[name] = data
                secrets.refuse(name, files[name], at("functions", function.name))
    if bank.handout:
        inputs = BankFiles(compiled.path, bank, compiled.places)
        path = inputs.find(bank.handout, "handout")
        files[path.name] = inputs.read(path, ("handout",))
        secrets.refuse(bank.handout, files[path.name], at("handout"))
    starters = starter_files(compiled)
    if bank.starter:
        secrets.refuse(bank.starter, next(iter(starters.values())), at("starter"))
    return files, starters
