"""From a login that this server began to a launch that is known to be the LMS's answer to it."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import jwt
import msgspec

from grader.course.term.platforms import Platform
from grader.server.lti.claims import LTI, Launch, Refusal
from grader.server.lti.client import LmsClient, LmsError
from grader.values.english import clip

LIFETIME = 600  # seconds from a login to its launch
AGAIN = "Go back to the LMS, and open the link there again."
_PARAMETERS = ("iss", "client_id", "lti_deployment_id", "login_hint", "lti_message_hint")
_MOST_LOGINS = 10_000  # anybody can begin one, so the oldest gives way
_MOST_CHARACTERS = 8000
_LATE_SECONDS, _EARLY_SECONDS = 5, 300  # by which a token's times may be out


class Login(NamedTuple):
    platform: Platform
    parameters: dict[str, str]  # as the LMS gave them
    state: str
    nonce: str
    secret: str  # in a cookie, which ties the launch to the browser that began it
    began: float

    def address_at_lms(self, launch_url: str) -> str:
        query = {
            "scope": "openid",
            "response_type": "id_token",
            "response_mode": "form_post",
            "prompt": "none",
            "client_id": self.platform.client_id,
            "redirect_uri": launch_url,
            "state": self.state,
            "nonce": self.nonce,
            **{name: value for name, value in self.parameters.items() if name.endswith("_hint")},
        }
        parts = urlsplit(self.platform.auth_url)
        return parts._replace(query=f"{parts.query}&{urlencode(query)}".lstrip("&")).geturl()


class Logins:
    """They are kept in memory alone, so a restart cannot make a spent one good again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[str, Login] = {}

    def begin(self, platforms: Sequence[Platform], given: Mapping[str, str]) -> Login:
        parameters = {name: given[name] for name in _PARAMETERS if given.get(name)}
        if not {"iss", "login_hint"} <= parameters.keys():
            raise Refusal(f"This address is for an LMS, which must say who is coming. {AGAIN}")
        if sum(map(len, parameters.values())) > _MOST_CHARACTERS:
            raise Refusal(f"The LMS sent more than {_MOST_CHARACTERS:,} characters.")
        state, nonce, secret = (secrets.token_hex(16) for _ in range(3))
        platform = _platform_for(platforms, parameters)
        login = Login(platform, parameters, state, nonce, secret, time.monotonic())
        with self._lock:
            self._open[state] = login
            if len(self._open) > _MOST_LOGINS:
                del self._open[next(iter(self._open))]
        return login

    def find(self, state: str, *, spend: bool = False) -> Login:
        with self._lock:
            login = self._open.pop(state, None) if spend else self._open.get(state)
        if login is None or time.monotonic() > login.began + LIFETIME:
            raise Refusal(
                f"This launch was used already, is too old, or did not begin here. {AGAIN}"
            )
        return login


def _platform_for(platforms: Sequence[Platform], parameters: Mapping[str, str]) -> Platform:
    issuer, client = parameters["iss"], parameters.get("client_id")
    fitting = [p for p in platforms if p.issuer == issuer and client in (None, p.client_id)]
    if not fitting:
        named = f' and the client id "{clip(client, 100)}"' if client else ""
        raise Refusal(
            f'This course knows no LMS with the issuer "{clip(issuer, 100)}"{named}. '
            'The instructor can list it under "lti" in course.yaml.'
        )
    deployment = parameters.get("lti_deployment_id")
    fitting = [p for p in fitting if deployment in p.deployment_ids] or fitting
    if len({platform.client_id for platform in fitting}) > 1:
        raise Refusal("The LMS gave no client id, and this course has several for its issuer.")
    return fitting[0]


def verified(
    token: str,
    login: Login,
    platforms: Sequence[Platform],
    client_for: Callable[[Platform], LmsClient],
) -> tuple[Platform, Launch]:
    """Check a launch's token. Raises Refusal."""
    try:
        unchecked = jwt.decode(token, options={"verify_signature": False})
        # A login need not say which deployment it is for, and each may have keys of its own.
        wanted = {"iss": login.platform.issuer, "client_id": login.platform.client_id}
        wanted["lti_deployment_id"] = str(unchecked.get(f"{LTI}deployment_id"))
        platform = _platform_for(platforms, wanted)
        claims = _signed_claims(token, client_for(platform))
        launch = msgspec.convert(claims, Launch)
    except (jwt.PyJWTError, msgspec.ValidationError) as error:
        raise Refusal(_in_plain_words(error)) from None
    except LmsError as error:
        raise Refusal(f"The LMS's keys are needed to check this launch. {error}") from None
    if claims["nonce"] != login.nonce:
        raise Refusal(f"This launch was used already, or answers another login. {AGAIN}")
    if launch.deployment_id not in platform.deployment_ids:
        raise Refusal(
            f'This launch is for the deployment "{clip(launch.deployment_id, 100)}", '
            'which is not among the "deployment_ids" in course.yaml.'
        )
    is_known = (
        launch.picking if launch.is_picking else launch.message_type == "LtiResourceLinkRequest"
    )
    if not (is_known and launch.version == "1.3.0" and launch.sub):
        raise Refusal("This is not an LTI 1.3 launch of a link, or it does not say who you are.")
    return platform, launch


def _signed_claims(token: str, client: LmsClient) -> dict[str, Any]:
    platform, key = client.platform, client.signing_key(jwt.get_unverified_header(token).get("kid"))
    if key is None:
        raise jwt.InvalidSignatureError
    claims = jwt.decode(
        token,
        key.key,
        ["RS256"],
        audience=platform.client_id,
        issuer=[platform.issuer],
        leeway=_EARLY_SECONDS,
        options={"require": ["exp", "iat", "nonce", "sub"]},
    )
    if int(claims["exp"]) + _LATE_SECONDS < time.time():
        raise jwt.ExpiredSignatureError
    is_ours_alone = claims["aud"] in (platform.client_id, [platform.client_id])
    if (claims.get("azp") or (is_ours_alone and platform.client_id)) != platform.client_id:
        raise jwt.InvalidAudienceError
    return claims


def _in_plain_words(error: Exception) -> str:
    if isinstance(error, jwt.InvalidSignatureError | jwt.InvalidAlgorithmError):
        return "This launch is not signed with one of the LMS's keys."
    if isinstance(error, jwt.ExpiredSignatureError):
        return f"This launch has expired. {AGAIN} If that fails too, a server's clock is wrong."
    if isinstance(error, jwt.ImmatureSignatureError):
        return "This launch is dated in the future, so a server's clock is wrong."
    if isinstance(error, jwt.InvalidAudienceError):
        return "This launch is meant for another tool: its client id is not the one in course.yaml."
    if isinstance(error, jwt.InvalidIssuerError):
        return "This launch is from another LMS: its issuer is not the one in course.yaml."
    return f"This launch cannot be read ({clip(str(error), 200)})."
