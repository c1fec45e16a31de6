import json

import pytest
from intake.built import written

from grader.course.gradebook.adjustments import adjustments_for, load_adjustments
from grader.model.errors import InputError
from grader.model.result import Adjustment, Result
from grader.model.submission import Origin

DAILY = "due: 2026-03-02 23:59, penalty: 10%, per: day"
NEW_YORK = "timezone: America/New_York\n"


@pytest.fixture
def load(tmp_path):
    return lambda text: load_adjustments(written(tmp_path / "a.yaml", f"format: 1\n{text}\n"))


def result(student="ada", score=80, status="graded", **origin):
    fields = {"max_score": 100, "isolation": "process", "origin": Origin(**origin)}
    return Result(student=student, status=status, score=score, **fields)


def test_adjustments_stand_apart_from_the_automatic_mark_and_apply_once(load):
    adjustments = load(
        "adjustments:\n- {student: ada, points: +5, reason: Appeal}\n"
        "- student: Ada\n  points: -2,5\n  reason: Style"
    )
    once = adjustments.apply(result())
    assert once.adjustments == (Adjustment(5, "Appeal"), Adjustment(-2.5, "Style"))
    assert (once.score, once.final_score) == (80, 82.5)
    assert adjustments.apply(once) == once
    assert load("").apply(once) == result()


def test_an_id_with_leading_zeros_stays_as_typed(load):
    adjustments = load("adjustments: [{student: 00421, points: 1, reason: 2}]")
    assert adjustments.apply(result("00421")).final_score == 81
    assert adjustments.apply(result("421")).final_score == 80


def test_a_final_mark_holds_through_regrades_and_lateness(load):
    adjustments = load(f"late: {{{DAILY}}}\nadjustments: [{{student: ada, final: 70, reason: x}}]")
    for score in (0, 33.33, 100):
        assert (
            adjustments.apply(result(score=score, submitted="2026-04-01T00:00")).final_score == 70
        )


def test_no_adjustment_gives_a_grader_error_a_mark(load):
    adjustments = load(f"late: {{{DAILY}}}\nadjustments: [{{student: ada, final: 0, reason: x}}]")
    assert adjustments.apply(result(score=None, status="grader_error")).final_score is None


@pytest.mark.parametrize(
    ("policy", "rest", "submitted", "final"),
    [
        (DAILY, "", "2026-03-02T23:59:59", 80),
        (DAILY, "", "2026-03-03T00:00:00", 70),
        (DAILY, "", "2026-03-03T23:59:59", 70),
        (DAILY, "", "2026-03-04T00:00:00", 60),
        (DAILY, "", "2026-06-01T00:00:00", 0),
        (f"{DAILY}, of: earned", "", "2026-03-04T00:00:00", 64),
        (f"{DAILY}, most: 25%", "", "2026-06-01T00:00:00", 55),
        (f"{DAILY}, grace: 15 minutes", "", "2026-03-03T00:14:00", 80),
        (f"{DAILY}, grace: 15m", "", "2026-03-03T00:15:00", 70),
        (f"{DAILY}, cutoff: 2 days", "", "2026-03-04T23:59:00", 60),
        (f"{DAILY}, cutoff: 2 days", "", "2026-03-05T00:00:00", 0),
        ("due: 2026-03-02, penalty: 5 points, per: submission", "", "2026-03-02T23:00:00", 80),
        ("due: 2026-03-02, penalty: 5 points, per: submission", "", "2026-03-09T23:00:00", 75),
        ("due: 2026-03-02 5:00 PM, penalty: 0.5%, per: hour", "", "2026-03-02T19:30:00", 78.5),
        (DAILY, "extensions: {ada: 2 days}", "2026-03-04T23:00:00", 80),
        (DAILY, "extensions: {ada: 2026-03-04}", "2026-03-05T01:00:00", 70),
        (DAILY, "extensions: {ada: unlimited}", "", 80),
        (DAILY, "extensions: {bo: unlimited}", "2026-03-03T01:00:00", 70),
        (DAILY, "submitted: {ada: on time}", "2026-03-09T00:00:00", 80),
        (DAILY, "submitted: {ada: 2 days late}", "", 60),
        (DAILY, "submitted: {ada: 3 days late}\nextensions: {ada: 2026-03-04}", "", 70),
        (DAILY, "submitted: {ada: 2026-03-03 09:00}", "", 70),
        (DAILY, NEW_YORK, "2026-03-03T04:59:00+00:00", 80),
        (DAILY, NEW_YORK, "2026-03-03T05:00:00+00:00", 70),
        ("due: 2026-03-03T04:59Z, penalty: 10%, per: day", NEW_YORK, "2026-03-03T00:01:00", 70),
        ("due: 2026-03-02 23:59 -05:00, penalty: 10%, per: day", "", "2026-03-03T04:00:00Z", 80),
        # The clocks go back on 1 November, which makes that day 25 hours long.
        ("due: 2026-10-31, penalty: 10%, per: day", NEW_YORK, "2026-11-01T23:30:00", 70),
        ("due: 2026-10-31, penalty: 1%, per: hour", NEW_YORK, "2026-11-01T02:30:00", 76),
        ("due: 2026-10-31, penalty: 1%, per: hour", NEW_YORK, "2026-11-01T06:30:00Z", 77),
        (DAILY, "adjustments: [{student: ada, points: -75, reason: x}]", "2026-03-04T00:00", 0),
    ],
)
def test_the_late_policy_takes_what_it_says(load, policy, rest, submitted, final):
    adjusted = load(f"late: {{{policy}}}\n{rest}").apply(result(submitted=submitted))
    assert adjusted.final_score == 80 + sum(each.points for each in adjusted.adjustments) == final


def test_a_penalty_explains_itself_in_the_courses_time_zone(load):
    adjusted = load(f"{NEW_YORK}late: {{{DAILY}}}").apply(result(submitted="2026-03-04T06:00:00Z"))
    assert adjusted.adjustments[0].reason == (
        "2 days late (due 2026-03-02 23:59, handed in 2026-03-04 01:00): 10% of the maximum a day."
    )


def test_canvas_late_markers_can_stand_in_for_times(load):
    flat = load("late: {due: lms, penalty: 20%, per: submission}")
    assert flat.apply(result(platform="canvas", late=True)).final_score == 60
    assert flat.apply(result(platform="canvas")).final_score == 80
    daily = load("late: {due: lms, penalty: 20%, per: day}\nsubmitted: {ada: 30 hours late}")
    assert daily.apply(result(platform="canvas", late=True)).final_score == 40


@pytest.mark.parametrize(
    ("policy", "origin", "message"),
    [
        (DAILY, Origin(), "no submission time to go on for ada"),
        (DAILY, Origin(platform="moodle"), "--roster"),
        (DAILY, Origin(platform="canvas"), "due: lms"),
        (DAILY, Origin(submitted="2026-03-03T04:59:00+00:00"), '"timezone" must be set'),
        ("due: lms, penalty: 5%, per: day", Origin(platform="canvas", late=True), "how late"),
        ("due: lms, penalty: 5%, per: submission", Origin(platform="moodle"), "no late marker"),
    ],
)
def test_lateness_is_never_guessed(load, policy, origin, message):
    adjustments = load(f"late: {{{policy}}}")
    adjustments.check({"ada": origin}, sent=[])
    with pytest.raises(InputError, match=f"a.yaml:2:7: .*{message}"):
        adjustments.check({"ada": origin}, sent=["ada"])


@pytest.mark.parametrize("typed", ["okaforada_4012", "aokafor", "4021", "okafor"])
def test_an_unknown_student_is_an_error_with_a_suggestion(load, typed):
    origins = {"okaforada_4021": Origin(lms_id="4021", logins=("aokafor",)), "bo_7": Origin()}
    with pytest.raises(InputError, match=r'a.yaml:3:3: .* Did you mean "okaforada_4021"\?'):
        load(f"extensions:\n  {typed}: 1 day").check(origins, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extension: {}", ':2:1: unknown key "extension". Did you mean "extensions"'),
        ("timezone: EST", ":2:11: unknown time zone"),
        ("timezone: New York", 'Did you mean "America/New_York"'),
        ("timezone: ../x", "unknown time zone"),
        ("late: {due: 02/03/2026, penalty: 1%, per: day}", ":2:13: .*year first"),
        ("late: {due: 2026-02-30, penalty: 1%, per: day}", ":2:13: .*not a time"),
        ("late: {due: lms, penalty: 0.1, per: day}", ":2:27: .*needs its unit"),
        ("late: {due: lms, penalty: -5%, per: day}", "must not be negative"),
        ("late: {due: lms, penalty: 500%, per: day}", "more than 100%"),
        ("extensions: {ada: 2}", ":2:14: .*not a length of time"),
        ("extensions: {ada: 4 Mar 2026}", "year first"),
        ("extensions: {ada: 1d, Ada: 2d}", "listed twice"),
        ("submitted: {ada: 2026-03-02}", "not a time"),
        ("adjustments: [{student: a, points: 1}]", '"reason" is missing'),
        ("adjustments: [{student: a, points: 1, reason: ' '}]", "give a reason"),
        ("adjustments: [{student: a, reason: x}]", 'either "points"'),
        ("adjustments: [{student: a, points: .nan, reason: x}]", ":2:36: .*not a number"),
        ("adjustments: [&a {student: a, final: 1, reason: x}, *a]", "already has"),
    ],
)
def test_a_mistake_is_reported_with_its_place(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="reads format 1"):
        load_adjustments(written(tmp_path / "a.yaml", "format: 2\nbonus: 1"))


def test_the_given_file_comes_before_the_recorded_one_and_that_before_the_usual_one(tmp_path):
    assert adjustments_for(tmp_path, None) is None
    usual = written(tmp_path / "adjustments.yaml", "")
    assert adjustments_for(tmp_path, None) == usual
    recorded = written(tmp_path / "other.yaml", "")
    written(tmp_path / "run.json", json.dumps({"format": 1, "adjustments": str(recorded)}))
    assert adjustments_for(tmp_path, None) == recorded
    assert adjustments_for(tmp_path, usual) == usual
    recorded.unlink()
    with pytest.raises(InputError, match="which is gone"):
        adjustments_for(tmp_path, None)
