"""Who may ask for what. A blueprint that is not in `ROLES` is closed to everyone."""

from __future__ import annotations

import threading
from collections import Counter
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, g, redirect, request, url_for
from werkzeug.wrappers import Response as AnyResponse

from grader.course.term.accounts import SESSION_LENGTH, Account, Role
from grader.server.handin.context import ledger, service
from grader.server.review import app as review
from grader.server.review import guards

routes = Blueprint("door", __name__)

STAFF: tuple[Role, ...] = ("ta", "instructor")
PUBLIC = ("door", "assets", "lti")  # blueprints that need no session
FROM_OTHER_SITES = ("lti",)  # blueprints that check for themselves who sent a request
ROLES: dict[str | None, tuple[Role, ...]] = {
    "home": ("student", *STAFF),
    "work": ("student",),
    "staff": STAFF,
    "instructor": ("instructor",),
    "lms": ("instructor",),
    "lms_marks": STAFF,
    **dict.fromkeys(review.BLUEPRINTS, STAFF),
}

MOST_AT_ONCE = 8  # requests of one student or group; the server has more threads than this
_WITHDRAWN = "This link is incomplete or has been withdrawn. Ask the course's staff for your own."


class _InFlight:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()

    def change(self, student: str, by: int) -> int:
        with self._lock:
            self._counts[student] += by
            return self._counts[student]


_in_flight = _InFlight()


def is_secure() -> bool:
    return service().term.address.startswith("https:")


def _cookie_name() -> str:
    """Cookies ignore ports, so two courses on one host need a name each."""
    port = urlsplit(service().term.address).port
    return ("__Host-" if is_secure() else "") + f"grader{port or ''}"


def _frame_cookie_name() -> str:
    return f"{_cookie_name()}-frame"


def signed_in() -> Account | None:
    secret = request.cookies.get(_cookie_name()) or request.cookies.get(_frame_cookie_name(), "")
    return _still_here(service().term.accounts.with_session(secret))


def sign_in(account: Account, response: AnyResponse, *, in_frame: bool = False) -> AnyResponse:
    """Start a session, whose cookie goes with this response."""
    secret = service().term.accounts.start_session(account)
    if in_frame:  # of another site, where only a cookie that is kept for that site alone will do
        response.set_cookie(
            _frame_cookie_name(), secret, httponly=True, samesite="None", partitioned=True
        )
    response.set_cookie(
        _cookie_name(),
        secret,
        max_age=SESSION_LENGTH,
        secure=is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


def _still_here(account: Account | None) -> Account | None:
    """Someone who has left the roster keeps their work, but cannot come in."""
    if account and account.role == "student" and account.name not in service().term.roster.students:
        return None
    return account


def _asker() -> Account:
    accounts, given = service().term.accounts, request.authorization
    if given and given.type == "bearer":
        return _still_here(accounts.with_token(given.token or "")) or abort(403, _WITHDRAWN)
    if account := signed_in():
        return account
    if service().term.course.lti:
        abort(403, "To come in, open the assignment in your LMS, or open your own link.")
    abort(403, "Open your own link to come in. The course's staff have it.")


def admit() -> Response | None:
    """Runs before every request, and answers those that must go no further."""
    is_foreign = request.blueprint in FROM_OTHER_SITES
    if refusal := guards.refuse_other_sites(
        service().term.address, allows_other_origins=is_foreign
    ):
        return refusal
    if request.routing_exception:
        raise request.routing_exception
    if request.endpoint in guards.ASSETS or request.blueprint in PUBLIC:
        return None
    g.account = account = _asker()
    g.marker = account.name
    if account.role not in ROLES.get(request.blueprint, ()):
        whose = "students" if request.blueprint == "work" else "the instructor"
        abort(403, f"This is for {'staff' if account.role == 'student' else whose}.")
    if account.role == "student":
        g.counted = ledger().roster.students[account.name].owner
        if _in_flight.change(g.counted, 1) > MOST_AT_ONCE:
            abort(429, f"The limit is {MOST_AT_ONCE} requests at once. Try again in a moment.")
    return None


def leave(_: BaseException | None) -> None:
    if "counted" in g:
        _in_flight.change(g.pop("counted"), -1)


@routes.get("/link/<token>")
def link(token: str) -> AnyResponse:
    """Exchange a personal link for a cookie, so that it leaves the address bar."""
    account = _still_here(service().term.accounts.with_token(token)) or abort(403, _WITHDRAWN)
    return sign_in(account, redirect(url_for("home.front"), 303))


@routes.post("/sign-out")
def sign_out() -> AnyResponse:
    for name in (_cookie_name(), _frame_cookie_name()):
        service().term.accounts.end_session(request.cookies.get(name, ""))
    response = redirect(url_for("home.front"), 303)
    response.delete_cookie(_cookie_name(), secure=is_secure())
    return response
