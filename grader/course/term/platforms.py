"""The LMSs that may open a course: the `lti` list of `course.yaml`."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from grader.course.term.addresses import LOOPBACK, origin_of

ADDRESS_KEYS = ("auth_url", "token_url", "keys_url")

_Id = Annotated[str, Meta(min_length=1)]


class Deployment(NamedTuple):
    """One LMS. Every site that Canvas hosts has the same issuer, so it takes all three."""

    issuer: str
    client_id: str
    id: str


class Platform(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    issuer: _Id
    client_id: _Id
    deployment_ids: list[_Id]
    auth_url: str
    token_url: str
    keys_url: str

    @property
    def deployments(self) -> set[Deployment]:
        return {Deployment(self.issuer, self.client_id, each) for each in self.deployment_ids}

    @property
    def origins(self) -> set[str]:
        """The only sites that are called, and that may show the course in a frame."""
        addresses = (self.issuer, self.auth_url, self.token_url, self.keys_url)
        return {site_of(address) for address in addresses} - {""}


def site_of(url: str) -> str:
    """The origin of an address. It is empty unless the address is https, or on this machine."""
    with suppress(ValueError):
        parts = urlsplit(url)
        # Parsers disagree about where the host ends in an address that has any of these.
        is_plain = not any(c in "@\\;,'\"*" or c.isspace() for c in parts.netloc)
        if is_plain and (parts.scheme == "https" or parts.hostname in LOOPBACK):
            return origin_of(f"{parts.scheme}://{parts.netloc}")
    return ""


def check_address(url: str) -> None:
    if not site_of(url):
        raise ValueError(f'"{url}" is not an address that starts with https://.')
