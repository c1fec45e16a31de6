"""A small bank that is graded in every way at once: by staff, from its kit, as text and as HTML."""

import html
import re
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

from helpers import ISOLATION, judge_of, make_bank, submission

from grader.bank.compiler import compile_bank
from grader.bank.kit_export import kit_files
from grader.judge.grading import Judge
from grader.model.result import for_student
from grader.report.pages import student_page
from grader.report.text import function_text


def _visible(function):
    groups = [group for group in function.groups if not group.hidden]
    return function.signature, [(g.score, g.status, g.pattern) for g in groups]


class Lesson:
    def __init__(self, bank, reference, judge, kit_judge):
        self.bank, self.reference = bank, reference
        self._judge, self._kit_judge = judge, kit_judge

    def result(self, work, only=()):
        """The staff's result, once the kit and the student's page are seen to agree with it."""
        result = self._judge.grade(work, only=only)
        assert result.status == "graded", result.error
        from_kit = self._kit_judge.grade(work, only=only)
        page = html.unescape(re.sub(r"<[^>]+>", "", student_page(result)))
        for name, function in for_student(result).functions.items():
            own = from_kit.functions[name]
            if self._kit_judge.plan.rows[name].kind == "variable":  # a kit lacks its value
                assert own.score <= function.score
            else:
                assert _visible(function) == _visible(own)
            assert function.summary in page
            assert function.summary.partition("\n")[0] in function_text(name, function)
        return result

    def answer(self, name, code, **others):
        return self.result(submission(code, **others), only=[name]).functions[name]

    def accepts(self, name, code, **others):
        function = self.answer(name, code, **others)
        assert (function.score, function.summary) == (function.max_score, "")
        return function

    def refuses(self, name, code, message, **others):
        function = self.answer(name, code, **others)
        assert function.score < function.max_score
        assert message in function_text(name, function)
        return function


@contextmanager
def lesson_in(folder, reference, body, support=None, **files):
    bank = make_bank(folder, reference, body, support, **files)
    compiled = compile_bank(bank)
    kit = Path(folder, "bank.kit.json")
    kit.write_bytes(kit_files(compiled)[0][kit.name])
    judge = Judge(compiled.plan, ISOLATION)
    try:
        with judge_of(kit) as kit_judge:
            yield Lesson(bank, dedent(reference), judge, kit_judge)
    finally:
        judge.close()
