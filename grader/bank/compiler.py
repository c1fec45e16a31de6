"""A bank to a plan: every case drafted, answered by the reference and cross-checked."""

from __future__ import annotations

import os
import re
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.bank import quantities
from grader.bank import spec as model
from grader.bank.cases import CaseBuilder, UnansweredCase
from grader.bank.check_entries import function_entries, submission_entries
from grader.bank.expectations import Answers, changed_arguments, stated_value
from grader.bank.expressions import ExpressionCompiler
from grader.bank.files import BankFiles, Reference, files_in
from grader.bank.leaks import Secrets
from grader.bank.long_iterators import with_own_take
from grader.bank.made_from import require_up_to_date
from grader.bank.outline import outline_of
from grader.bank.processes import (
    USUAL_PROCESSES,
    NeedsProcesses,
    guessed_processes,
    minding_processes,
    require_confinable,
)
from grader.bank.reference_run import ReferenceRun
from grader.bank.rehearsal import Rehearsal
from grader.bank.rubric import rubric_of
from grader.bank.solution_markers import as_starter
from grader.bank.staff_code import StaffCode
from grader.bank.suites.compiler import LeftOutTest, SuiteCompiler, groups_of
from grader.bank.tiny_answers import with_scale
from grader.bank.variables import NOTEBOOK_LIMITS, graded_variables, sharing_loads
from grader.execution.outcome import Loaded, Outcome
from grader.execution.sandbox import backends
from grader.execution.staff_hooks import Hooks
from grader.execution.suites import ListedTest
from grader.intake.source_scan import defined, searchable
from grader.intake.source_text import read_text
from grader.judge.checks.bank_side import RecordingContext
from grader.judge.credit import answer_numbers
from grader.model.errors import BankError, InputError, Place, ReferenceViolation
from grader.model.plan import Case, Function, Group, Limits, Module, Plan, Staff
from grader.storage.yamlio.fields import as_list, read_points
from grader.storage.yamlio.reader import Key, SourceMap, read_document
from grader.values.request import (
    Call,
    Request,
    parse_call,
    parse_request,
)

_BUDGET = 30  # times the limit of one case, or a quarter of it for each case if that is more
_LONG_CASES = 5  # times a group's longer limit, at least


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
    left_out: tuple[LeftOutTest, ...]
    used: tuple[Path, ...]  # every file and folder that it names
    secrets: Secrets
    listed: tuple[tuple[Path, ListedTest], ...]  # every test of its suites' files

    def group_positions(self, name: str) -> list[int]:
        """Say where the bank has each of a plan's groups. A suite's hidden tests add one."""
        written = [group.name for group in self.bank.functions[name].groups]
        names = (group.name for group in self.plan.functions[name].groups)
        return [written.index(n if n in written else n.removesuffix(" (hidden)")) for n in names]

    def builder(self, name: str) -> CaseBuilder:
        return CaseBuilder(self.plan.functions[name], self.calls, self.staff, self.places)


def _course_names(provided: dict[str, bytes]) -> dict[str, str]:
    imports: dict[str, str] = {}
    for file, data in provided.items():
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if file.endswith(".py") and all(part.isidentifier() for part in module.split(".")):
            text = "\n".join(re.findall(r"(?m)^\S.*", searchable(data)))
            imports |= {name: f"from {module} import {name}" for name in defined(text)}
            imports[module.partition(".")[0]] = f"import {module.partition('.')[0]}"
    return imports


def _check_balanced(group: Group, place: Place) -> None:
    if group.balanced and len(set(answer_numbers(group.cases))) < 2:
        raise BankError(
            place,
            f'every case of "{group.name}" expects the same answer, so balanced credit cannot tell '
            'work from a constant. Add a case with another answer, or use "credit: proportional".',
        )


def _budget(function: Function, groups: list[Group]) -> float:
    """The seconds that all of a function's cases may take together."""
    cases = [case for group in groups for case in group.cases]
    steps = sum(len(case.expected) * case.stretch for case in cases)
    if function.suites:  # a test that hangs costs no other
        return 2 * max(function.limits.cpu, function.limits.wall) * (steps + _BUDGET)
    longest = max((case.stretch for case in cases), default=1)
    return function.limits.cpu * max(_BUDGET, steps / 4, _LONG_CASES * longest)


class _Compiler:
    def __init__(
        self,
        outline: Plan,
        bank: model.Bank,
        places: SourceMap,
        run: ReferenceRun,
        staff: StaffCode,
        starter: str,
        files: BankFiles,
    ) -> None:
        self._outline = outline
        self._bank = bank
        self._places = places
        self._run = run
        self._staff = staff
        self._starter = starter
        self._files = files
        self.suites = SuiteCompiler(outline, bank, places, files, run)
        self._hooks = Hooks(outline.modules)
        course = _course_names(outline.provided)
        private = run.variables() - set(re.findall(r"\w+", starter))
        self.calls = ExpressionCompiler(staff, run.names(), bank.functions, course, private)

    def _outcomes(
        self, function: Function, drafts: list[list[UnansweredCase]]
    ) -> list[list[list[Outcome]]]:
        """By group and case. Like a student's, visible and hidden cases share no namespace."""
        spec, answers = self._bank.functions[function.name], {}
        for hidden in (False, True):
            mine = [
                d
                for g, ds in zip(spec.groups, drafts, strict=True)
                if g.hidden == hidden
                for d in ds
            ]
            answers[hidden] = iter(list(self._run.run(function, mine)))
        return [
            [outcomes for _, outcomes in zip(own, answers[group.hidden], strict=False)]
            for group, own in zip(spec.groups, drafts, strict=True)
        ]

    def _settled(
        self, function: Function, drafts: list[list[UnansweredCase]]
    ) -> tuple[list[list[UnansweredCase]], list[list[list[Outcome]]]]:
        """Run the cases, and again for as long as any needs to draw more or less of an iterator."""
        while True:
            outcomes = self._outcomes(function, drafts)
            settled = [
                [with_own_take(*pair, function, self._run) for pair in zip(own, got, strict=False)]
                + own[len(got) :]
                for own, got in zip(drafts, outcomes, strict=True)
            ]
            if settled == drafts:
                return drafts, outcomes
            drafts = settled

    def _with_effects(
        self, function: Function, answered: list[tuple[UnansweredCase, list[Outcome]]], key: Key
    ) -> Function:
        """What the bank leaves open about output and arguments, the reference settles."""
        spec = self._bank.functions[function.name]
        prints = any(got.printed for draft, outs in answered if not draft.output for got in outs)
        changing = [outs[0] for draft, outs in answered if changed_arguments(draft, outs[0])]
        in_place = any(got.value == "null" for got in changing)
        for part in ("arguments", "new_object"):
            is_set = getattr(spec, part) not in (None, False, "free")
            if is_set and not any(parse_call(draft.request) for draft, _ in answered):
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
            hook = getattr(function, part)
            for request in requests:
                if hook and isinstance(request, Call) and not request.kwargs:
                    place = self._places.at(*key, part)
                    self._staff.require_arguments(hook, len(request.args), place)

    def _answered_cases(self, function: Function, key: Key) -> tuple[Function, list[list[Case]]]:
        """Give each group's own cases, with what their answers settle about the function."""
        spec = self._bank.functions[function.name]
        builder = CaseBuilder(function, self.calls, self._staff, self._places)
        drafts = [
            builder.group(group, (*key, "groups", index), self._bank.seed)
            for index, group in enumerate(spec.groups)
        ]
        self._check_hooks(function, [parse_request(own[0].request) for own in drafts if own], key)
        drafts, outcomes = self._settled(function, drafts)
        answered = [list(zip(*pair, strict=False)) for pair in zip(drafts, outcomes, strict=True)]
        function = self._with_effects(function, [pair for own in answered for pair in own], key)
        answers = Answers(function, self._run, self.calls, self._hooks, self._places)
        return function, with_scale([[answers.case(*pair) for pair in own] for own in answered])

    def _groups(self, function: Function, key: Key) -> Function:
        spec, at = self._bank.functions[function.name], self._places.at
        function, cases = self._answered_cases(function, key)
        function, tests = self.suites.compile(function)
        groups: list[Group] = []
        for index, group in enumerate(spec.groups):
            group_key = (*key, "groups", index)
            made = Group(
                name=group.name,
                points=read_points(group.points, at(*group_key, "points")),
                cases=tuple(cases[index]),
                proportional=group.credit == "proportional",
                balanced=group.credit == "balanced",
                extra=group.extra,
                hidden=group.hidden,
                reveal=group.reveal,
                hint=group.hint,
                praise=group.praise,
            )
            parts = groups_of(made, tests[index], at(*group_key)) if group.suite else [made]
            for part in parts:
                if any(part.name == earlier.name for earlier in groups):
                    problem = f'{function.name} has two groups named "{part.name}". Rename one.'
                    raise BankError(at(*group_key, "name"), problem)
                _check_balanced(part, at(*group_key, "credit"))
                groups.append(part)
        return replace(function, groups=tuple(groups), budget=_budget(function, groups))

    def function(self, function: Function) -> Function:
        """Complete a function's outline: answer its cases, and record its checks."""
        spec, key = self._bank.functions[function.name], ("functions", function.name)
        for part in ("check", "valid", "shrink", "explain"):
            self._staff.require(getattr(spec, part), self._places.at(*key, part))
        loaded = Loaded()
        if function.kind not in ("suite", "submission"):
            loaded = self._run.load(function, self._places.at(*key))
        if function.kind == "program":
            function = replace(
                function, header=function.file or self._outline.file or function.name
            )
        elif loaded.kind == "class" and function.kind == "function":
            function = replace(function, kind="class")
        if function.kind != "submission":
            function = self._groups(function, key)
        context = self._recording_context(self._outline, loaded)
        for check, entry in function_entries(self._bank, self._places, function.name):
            function = check.record(function, entry, context)
        return function

    def _recording_context(self, plan: Plan, loaded: Loaded) -> RecordingContext:
        def value(stated: object, place: Place) -> object:
            return stated_value(stated, self.calls, place)

        return RecordingContext(
            plan, self._run, self._files, loaded, self._starter, self.calls.call, value
        )

    def plan(self) -> Plan:
        done = {name: self.function(f) for name, f in self._outline.functions.items()}
        functions = {name: f for name, f in done.items() if f.kind != "submission"}
        rows = {name: f for name, f in done.items() if f.kind == "submission"}
        plan = replace(
            self._outline, functions=sharing_loads(functions), submission_checks=dict(rows)
        )
        context = self._recording_context(plan, Loaded())
        for name, (check, entry) in submission_entries(self._bank, self._places).items():
            row = check.declare(Function(name=name, kind="submission"), entry)
            rows[name] = check.record(row, entry, context)
        return replace(plan, submission_checks=rows)


def _row_places(bank: model.Bank, places: SourceMap) -> dict[str, Place]:
    found = {name: places.at("functions", name) for name in bank.functions}
    return found | {
        name: entry.place() for name, (_, entry) in submission_entries(bank, places).items()
    }


def _refuse_provided_secrets(
    secrets: Secrets, inputs: BankFiles, bank: model.Bank, places: SourceMap
) -> None:
    for index, name in enumerate(bank.provide):
        path, place = inputs.find(name, "provide", index), places.at("provide", index)
        for file in files_in(path):
            secrets.refuse(str(file), file.read_bytes(), place)
        secrets.refuse_samples(path, place)


def compile_bank(path: Path, *, is_trial: bool = False) -> Compiled:
    """A trial is never graded by, so all of a notebook's answers may come from one run of it."""
    try:
        return _compile_bank(path, processes=0, is_trial=is_trial)
    except NeedsProcesses:
        pass
    return _compile_bank(path, processes=USUAL_PROCESSES, is_trial=is_trial)


def _compile_bank(path: Path, processes: int, *, is_trial: bool) -> Compiled:
    """`processes` is how many are allowed if the bank does not say."""
    if path.suffix.lower() in (".py", ".ipynb"):
        raise InputError(f"{path}: this is code, not a bank. The bank or kit comes first.")
    bank, places = read_document(path, model.Bank, model.FORMAT)
    if not bank.functions:
        raise BankError(places.at("functions"), "the bank has no functions. Add one.")
    require_up_to_date(path, bank, places)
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
    variables = graded_variables(bank, reference.submission)
    groups = [group for spec in bank.functions.values() for group in spec.groups]
    suites = [entry.partition("::")[0] for group in groups for entry in as_list(group.suite)]
    tests = (file.read_bytes() for name in suites if (file := path.parent / name).is_file())
    processes = processes or guessed_processes(chain(reference.submission.files.values(), tests))
    usual = replace(NOTEBOOK_LIMITS if variables else Limits(), processes=processes)
    limits = quantities.limits(usual, bank.limits, places, ())
    is_main = {None, bank.file, main.name}
    # Tests import the student's file by name.
    named_main = suites or any(spec.file == main.name for spec in bank.functions.values())
    private_paths = (
        *inputs.used,
        *(path.parent / name for name in suites),
        path.parent,
        main.parent,
    )
    secret = {os.path.realpath(file) for file in private_paths}
    outline = Plan(
        assignment=path.stem,
        title=bank.title,
        file=bank.file or (main.name if named_main else None),
        functions={
            n: outline_of(n, bank, is_main, limits, places, is_variable=n in variables)
            for n in bank.functions
        },
        provided=provided,
        uses_pytest=any(group.suite or group.catches for group in groups),
        limits=limits,
        strict=bank.load == "strict",
        follow_through=bank.follow_through,
        show_fixes=bank.show_fixes,
        modules=modules,
        rubric=rubric_of(bank, places),
        staff=Staff(
            reference=reference.submission,
            secret=tuple(sorted(secret)),
            bank=ascii(replace(bank, rubric=[])).encode(),
            places=_row_places(bank, places),
        ),
    )
    if is_trial:
        outline = replace(outline, functions=sharing_loads(outline.functions))
    secrets = Secrets(path, bank, outline, reference)
    _refuse_provided_secrets(secrets, inputs, bank, places)
    starter = ""
    if bank.starter:
        data = as_starter(inputs.find(bank.starter), given["starter"], reference)
        starter = read_text(bank.starter, data).code
    # The reference runs as students' code will, so that it cannot lean on what they are denied.
    with closing(backends.start(backends.strongest(), sorted(secret))) as backend:
        staff = StaffCode(modules, places.at("support" if bank.support else "publish"))
        require_confinable(backend, limits, places.at("limits", "processes"))
        run = ReferenceRun(outline, reference, backend, places.at("reference"))
        minding = minding_processes(run, bank, outline, places.at("limits", "processes"))
        with minding, closing(run), closing(Rehearsal(backend)) as rehearsal:
            compiler = _Compiler(outline, bank, places, run, staff, starter, inputs)
            compiler.calls.rehearsal = rehearsal
            plan = compiler.plan()
    published = inputs.modules(public, beside)  # type: ignore[arg-type]
    return Compiled(
        plan,
        path,
        bank,
        places,
        reference,
        staff,
        compiler.calls,
        published,
        tuple(compiler.suites.left_out),
        tuple(inputs.used),
        secrets,
        tuple(compiler.suites.listed()),
    )
