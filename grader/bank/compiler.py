"""A bank to a plan: every case drafted, answered by the reference and cross-checked."""

from __future__ import annotations

import os
import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.cases import CaseBuilder, UnansweredCase, as_list
from grader.bank.expectations import Answers, changed_arguments
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import BankFiles, Reference
from grader.bank.outline import outline_of, stated_signature
from grader.bank.reference_run import ReferenceRun, ReferenceViolation
from grader.bank.rules import RuleRecorder
from grader.bank.staff_code import StaffCode
from grader.checks import signature
from grader.errors import BankError, InputError
from grader.execution.outcome import Loaded, Outcome
from grader.execution.staff_hooks import Hooks
from grader.intake.source_scan import defined, searchable
from grader.plan import Function, Group, Helper, Limits, Module, Plan, Request, Staff
from grader.sandbox import backends
from grader.yamlio.reader import Key, SourceMap, read_document

_BUDGET = 30  # times the limit of one case, or a quarter of it for each case if that is more
_LONG_CASES = 5  # times a group's longer limit, at least
_OPERATORS = {
    **{name: (f"{name}(",) for name in ("len", "repr", "hash", "iter", "next", "abs", "bool")},
    "str": ("str(", "print("),
    "eq": (" == ", " != "),
    "lt": (" < ",),
    "le": (" <= ",),
    "add": (" + ",),
    "sub": (" - ",),
    "mul": (" * ",),
    "truediv": (" / ",),
}


class Compiled(NamedTuple):
    """A plan, with what the tools that test a bank need besides."""

    plan: Plan
    path: Path
    bank: model.Bank
    places: SourceMap
    reference: Reference
    staff: StaffCode
    calls: ExpressionCompiler
    published: tuple[Module, ...]

    def builder(self, name: str) -> CaseBuilder:
        return CaseBuilder(self.plan.functions[name], self.calls, self.staff, self.places)


def _is_used(method: str, steps: str) -> bool:
    signs = _OPERATORS.get(method.strip("_"), ()) if method.startswith("__") else ()
    return any(sign in steps for sign in (f".{method}(", *signs))


def _course_names(provided: dict[str, bytes]) -> dict[str, str]:
    imports: dict[str, str] = {}
    for file, data in provided.items():
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if file.endswith(".py") and all(part.isidentifier() for part in module.split(".")):
            text = "\n".join(re.findall(r"(?m)^\S.*", searchable(data)))
            imports |= {name: f"from {module} import {name}" for name in defined(text)}
            imports[module.partition(".")[0]] = f"import {module.partition('.')[0]}"
    return imports


class _Compiler:
    def __init__(
        self,
        outline: Plan,
        bank: model.Bank,
        places: SourceMap,
        run: ReferenceRun,
        staff: StaffCode,
        starter: str,
    ) -> None:
        self._outline = outline
        self._bank = bank
        self._places = places
        self._run = run
        self._staff = staff
        self._hooks = Hooks(outline.modules)
        course = _course_names(outline.provided)
        private = run.variables() - set(re.findall(r"\w+", starter))
        self.calls = ExpressionCompiler(staff, run.names(), bank.functions, course, private)

    def _signed(self, function: Function, loaded: Loaded, key: Key) -> Function:
        if function.kind == "program":
            return replace(function, header=function.file or self._outline.file or function.name)
        parameters, stated = loaded.parameters, self._bank.functions[function.name].signature
        if stated is not None:
            place = self._places.at(*key, "signature")
            parameters = stated_signature(stated, place)
            if problem := signature.incompatibility(
                parameters, loaded.parameters, function.exact_names
            ):
                own = signature.format_signature(loaded.parameters)
                raise BankError(place, f"the reference's {function.name}{own} {problem}.")
        return replace(
            function,
            kind="class" if loaded.kind == "class" else "function",
            parameters=parameters,
            header=function.name + signature.format_signature(parameters),
        )

    def _helper(self, name: str, owner: Function) -> Helper:
        rules = [
            (rule, ("functions", caller, "design", index, "calls"))
            for caller, spec in self._bank.functions.items()
            for index, rule in enumerate(spec.design)
            if name in as_list(rule.calls)
        ]
        place = self._places.at(*rules[0][1])
        if not name.isidentifier():
            raise BankError(place, f'"{name}" is not the plain name of a function.')
        graded = self._outline.functions.get(name)
        file = graded.file if graded else owner.file
        parameters = self._run.load(Function(name=name, file=file), place).parameters
        return Helper(
            file=file,
            parameters=signature.fixed_names(parameters),
            any_order=all(rule.order == "any" for rule, _ in rules),
        )

    def _outcomes(
        self, spec: model.FunctionSpec, drafts: list[list[UnansweredCase]]
    ) -> list[list[list[Outcome]]]:
        """By group and case. Like a student's, visible and hidden cases share no namespace."""
        answers = {}
        for hidden in (False, True):
            mine = [
                d
                for g, ds in zip(spec.groups, drafts, strict=True)
                if g.hidden == hidden
                for d in ds
            ]
            answers[hidden] = iter(list(self._run.run([draft.job for draft in mine])))
        return [
            [outcomes for _, outcomes in zip(own, answers[group.hidden], strict=False)]
            for group, own in zip(spec.groups, drafts, strict=True)
        ]

    def _with_effects(
        self, function: Function, answered: list[tuple[UnansweredCase, list[Outcome]]], key: Key
    ) -> Function:
        """What the bank leaves open about output and arguments, the reference settles."""
        spec = self._bank.functions[function.name]
        prints = any(got.printed for _, outcomes in answered for got in outcomes)
        changing = [outs[0] for draft, outs in answered if changed_arguments(draft, outs[0])]
        in_place = any(got.value == "null" for got in changing)
        for part in ("arguments", "new_object"):
            is_set = getattr(spec, part) not in (None, False, "free")
            if is_set and not any(Request.parse(draft.request).name for draft, _ in answered):
                problem = (
                    f'"{part}" is checked on plain calls, and {function.name} has none. In a '
                    "scenario, add a step that looks at the argument."
                )
                raise BankError(self._places.at(*key, part), problem)
        if spec.arguments == "changed" and not changing and not answered[-1][1][-1].fatal:
            problem = f"the reference's {function.name} changes no argument in any case."
            raise ReferenceViolation(self._places.at(*key, "arguments"), problem)
        return replace(
            function,
            output=spec.output == "compare" or (spec.output is None and (prints or spec.program)),
            arguments=spec.arguments or ("changed" if in_place else "noted"),
        )

    def _check_hooks(self, function: Function, requests: list[Request], key: Key) -> None:
        for part in ("valid", "shrink", "explain"):
            for request in requests if (hook := getattr(function, part)) else ():
                if request.name and not request.kwargs:
                    place = self._places.at(*key, part)
                    self._staff.require_arguments(hook, len(request.args), place)

    def _groups(self, function: Function, key: Key) -> Function:
        spec, at = self._bank.functions[function.name], self._places.at
        builder = CaseBuilder(function, self.calls, self._staff, self._places)
        names: set[str] = set()
        drafts = []
        for index, group in enumerate(spec.groups):
            if group.name in names:
                problem = f'{function.name} has two groups named "{group.name}". Rename one.'
                raise BankError(at(*key, "groups", index, "name"), problem)
            names.add(group.name)
            drafts.append(builder.group(group, (*key, "groups", index), self._bank.seed))
        self._check_hooks(function, [Request.parse(own[0].request) for own in drafts], key)
        outcomes = self._outcomes(spec, drafts)
        answered = [list(zip(*pair, strict=False)) for pair in zip(drafts, outcomes, strict=True)]
        function = self._with_effects(function, [pair for own in answered for pair in own], key)
        answers = Answers(function, self._run, self.calls, self._hooks, self._places)
        groups = tuple(
            Group(
                name=group.name,
                points=quantities.points(group.points, at(*key, "groups", index, "points")),
                cases=tuple(answers.case(*pair) for pair in answered[index]),
                proportional=group.credit == "proportional",
                extra=group.extra,
                hidden=group.hidden,
                reveal=group.reveal,
                hint=group.hint,
            )
            for index, group in enumerate(spec.groups)
        )
        steps = sum(len(case.expected) * case.stretch for group in groups for case in group.cases)
        longest = max((case.stretch for group in groups for case in group.cases), default=1)
        budget = function.limits.cpu * max(_BUDGET, steps / 4, _LONG_CASES * longest)
        return replace(function, groups=groups, budget=budget)

    def function(self, function: Function) -> Function:
        spec, key, at = (
            self._bank.functions[function.name],
            ("functions", function.name),
            self._places.at,
        )
        for part in ("check", "valid", "shrink", "explain"):
            self._staff.require(getattr(spec, part), at(*key, part))
        helpers = {name: self._helper(name, function) for name in function.helpers}
        loaded = self._run.load(function, at(*key))
        function = self._groups(self._signed(replace(function, helpers=helpers), loaded, key), key)
        recorder = RuleRecorder(function, self._run, self.calls, self._places)
        recorder.check_forbidden(at(*key, "forbid"))
        cases = (case for g in function.groups for case in g.cases if loaded.methods)
        steps = (s for case in cases for s in Request.parse(case.request).options.get("steps", ()))
        used = "\n".join(steps)
        return replace(
            function,
            rules=tuple(recorder.rule(r, (*key, "design", n)) for n, r in enumerate(spec.design)),
            recursion=recorder.recursion(at(*key, "require")) if spec.require else None,
            methods={name: p for name, p in loaded.methods.items() if _is_used(name, used)},
        )


def compile_bank(path: Path) -> Compiled:
    if path.suffix.lower() in (".py", ".ipynb"):
        raise InputError(f"{path}: this is code, not a bank. The bank or kit comes first.")
    bank, places = read_document(path, model.Bank, model.FORMAT)
    if not bank.functions:
        raise BankError(places.at("functions"), "the bank has no functions. Add one.")
    inputs = BankFiles(path, bank, places)
    provided = inputs.provided()
    reference = inputs.reference(provided)
    main = reference.paths[str(reference.submission.main)]
    public = [(name, ("publish", n)) for n, name in enumerate(bank.publish)]
    private = [(bank.support, ("support",))] if bank.support else []
    beside = [main.parent, *{inputs.find(name).parent: 0 for name in bank.provide}]
    modules = inputs.modules([*private, *public], beside)
    given = {
        name: inputs.read(inputs.find(getattr(bank, name), name), (name,))
        for name in ("handout", "starter")
        if getattr(bank, name)
    }
    limits = quantities.limits(Limits(), bank.limits, places, ())
    is_main = {None, bank.file, main.name}
    named_main = any(spec.file == main.name for spec in bank.functions.values())
    secret = {os.path.realpath(file) for file in (*inputs.used, path.parent, main.parent)}
    outline = Plan(
        assignment=path.stem,
        title=bank.title,
        file=bank.file or (main.name if named_main else None),
        functions={n: outline_of(n, bank, is_main, limits, places) for n in bank.functions},
        provided=provided,
        limits=limits,
        strict=bank.load == "strict",
        follow_through=bank.follow_through,
        modules=modules,
        staff=Staff(
            reference=reference.submission, secret=tuple(sorted(secret)), bank=path.read_bytes()
        ),
    )
    starter = searchable(given.get("starter", b""))
    # The reference runs as students' code will, so that it cannot lean on what they are denied.
    with closing(backends.start(backends.strongest(), sorted(secret))) as backend:
        staff = StaffCode(modules, places.at("support" if bank.support else "publish"))
        run = ReferenceRun(outline, reference, backend, places.at("reference"))
        with closing(run.session):
            compiler = _Compiler(outline, bank, places, run, staff, starter)
            functions = {name: compiler.function(f) for name, f in outline.functions.items()}
    published = inputs.modules(public, beside)  # type: ignore[arg-type]
    plan = replace(outline, functions=functions)
    return Compiled(plan, path, bank, places, reference, staff, compiler.calls, published)
