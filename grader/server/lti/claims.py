"""What an LMS says in a launch or a list, as typed records. Most LMSs add more, which is theirs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct, field

from grader.course.term.accounts import Role

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
_GRADEBOOK = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
_MEMBERS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
_IN_THE_COURSE = "http://purl.imsglobal.org/vocab/lis/v2/membership"


class Refusal(Exception):
    """A launch that gives no rights. Its message is for whoever clicked."""


def role_in_course(roles: Iterable[str]) -> Role | None:
    """The least of someone's roles. One in the institution or the system counts for nothing."""
    held = {role.removeprefix(_IN_THE_COURSE).lstrip("#/") for role in roles}
    if any(role.partition("#")[0] == "Learner" for role in held):
        return "student"  # Open edX also calls a student who moderates a forum an assistant
    if any(role.removeprefix("Instructor#").startswith("TeachingAssistant") for role in held):
        return "ta"  # whom Canvas also calls an instructor
    return "instructor" if "Instructor" in held else None


class Identity(NamedTuple):
    sub: str
    name: str
    email: str
    ids: tuple[str, ...]  # a student number, and usernames
    role: Role | None


class _Named(Struct, frozen=True, kw_only=True):
    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None

    def _identity(self, sub: str, roles: list[str], *ids: str | None) -> Identity:
        name = self.name or f"{self.given_name or ''} {self.family_name or ''}"
        known = tuple(dict.fromkeys(filter(None, map(_given, ids))))
        return Identity(sub, name.strip(), _given(self.email), known, role_in_course(roles))


def _given(text: str | None) -> str:
    """Canvas puts a variable's own name where it has no value."""
    return "" if text is None or text.startswith("$") else text.strip()


class Member(_Named, frozen=True, kw_only=True):
    user_id: str | int
    roles: list[str] = []
    status: str = "Active"
    lis_person_sourcedid: str | None = None
    ext_user_username: str | None = None

    @property
    def identity(self) -> Identity:
        ids = self.lis_person_sourcedid, self.ext_user_username
        return self._identity(str(self.user_id), self.roles, *ids)


class Members(Struct, frozen=True):
    members: list[Member]


class HeldMark(Struct, frozen=True, rename="camel"):
    user_id: str | int
    result_score: float | None = None
    result_maximum: float | None = None
    comment: str | None = None


class LineItem(Struct, frozen=True, rename="camel"):
    id: str
    resource_id: str | None = None


class _Context(Struct, frozen=True):
    id: str | int
    title: str | None = None
    label: str | None = None


class _Gradebook(Struct, frozen=True):
    scope: list[str] = []
    lineitem: str | None = None
    lineitems: str | None = None


class _MemberService(Struct, frozen=True):
    context_memberships_url: str | None = None


class _StudentRecord(Struct, frozen=True):
    person_sourcedid: str | None = None


class _MoodleExtras(Struct, frozen=True):
    user_username: str | None = None


class Picking(Struct, frozen=True):
    deep_link_return_url: str
    accept_types: list[str] = []
    data: Any = None


class Launch(_Named, frozen=True, kw_only=True):
    sub: str
    preferred_username: str | None = None
    message_type: str = field(name=f"{LTI}message_type")
    version: str = field(name=f"{LTI}version")
    deployment_id: str = field(name=f"{LTI}deployment_id")
    roles: list[str] = field(name=f"{LTI}roles", default=[])
    context: _Context | None = field(name=f"{LTI}context", default=None)
    # PHP writes an empty object as a list.
    custom: dict[str, Any] | list[Any] | None = field(name=f"{LTI}custom", default=None)
    lis: _StudentRecord | None = field(name=f"{LTI}lis", default=None)
    ext: _MoodleExtras | None = field(name=f"{LTI}ext", default=None)
    gradebook: _Gradebook | None = field(name=_GRADEBOOK, default=None)
    members: _MemberService | None = field(name=_MEMBERS, default=None)
    picking: Picking | None = field(name=f"{DEEP_LINKING}deep_linking_settings", default=None)

    @property
    def identity(self) -> Identity:
        number = self.lis.person_sourcedid if self.lis else None
        username = self.ext.user_username if self.ext else None
        return self._identity(self.sub, self.roles, number, username, self.preferred_username)

    @property
    def is_picking(self) -> bool:
        """Whether this is deep linking: staff are choosing what a link in the LMS will open."""
        return self.message_type == "LtiDeepLinkingRequest"

    @property
    def assignment(self) -> str:
        """The name that the link gives. It is empty in a link to the whole course."""
        if self.is_picking or not isinstance(self.custom, dict):
            return ""
        return str(self.custom.get("assignment") or "").strip()
