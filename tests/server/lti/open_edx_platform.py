"""A small LMS around Open edX's LTI code, which signs, issues and checks every message.

It runs in that code's own environment. Its argument is the tool's address, and it prints its own.
"""

import json
import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings

settings.configure(
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "config_models",
        "lti_consumer",
    ],
    PLATFORM_NAME="Made up",
    USE_TZ=True,
)
django.setup()

from lti_consumer.data import Lti1p3LaunchData  # noqa: E402
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer  # noqa: E402
from lti_consumer.lti_1p3.extensions.rest_framework import serializers  # noqa: E402
from lti_consumer.models import LtiAgsScore  # noqa: E402
from lti_consumer.utils import get_data_from_cache  # noqa: E402

TOOL = sys.argv[1]
SCOPE = "https://purl.imsglobal.org/spec/lti-"
KEY = rsa.generate_private_key(65537, 2048).private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)
COURSES = {
    "home": {"prof": "instructor", **dict.fromkeys(["ada", "bob", "cyd", "dee"], "student")},
    "other": {"rival": "instructor"},
}
link = {"custom": {"assignment": "hw1"}}  # until deep linking gives another
scores = {}


def consumer(course="home"):
    made = LtiAdvantageConsumer(
        iss=OWN,
        lti_oidc_url=f"{TOOL}/lti/login",
        lti_launch_url=f"{TOOL}/lti/launch",
        client_id="tool",
        deployment_id="1",
        redirect_uris=[f"{TOOL}/lti/launch"],
        tool_keyset_url=f"{TOOL}/lti/keys",
        rsa_key=KEY.decode(),
        rsa_key_id="made-up",
    )
    made.enable_ags(f"{OWN}/columns", f"{OWN}/column")
    made.enable_nrps(f"{OWN}/members?course={course}")
    made.enable_deep_linking(f"{TOOL}/lti/launch", f"{OWN}/picked")
    return made


def course_page(given):
    user, course = given["user"], given.get("course", "home")
    launch = Lti1p3LaunchData(
        user_id=user,
        user_role=COURSES[course][user],
        config_id="config",
        resource_link_id=f"link-in-{course}",
        context_id=course,
        message_type="LtiDeepLinkingRequest" if "pick" in given else "LtiResourceLinkRequest",
    )
    login = escape(consumer(course).prepare_preflight_url(launch))
    return f'<h1>A course</h1><iframe title="Tool" width="900" height="600" src="{login}"></iframe>'


def authorise(given):
    launch = get_data_from_cache(given["lti_message_hint"])
    user, signer = launch.user_id, consumer(launch.context_id)
    signer.set_user_data(f"id-{user}", launch.user_role, user.title(), f"{user}@example.edu")
    signer.set_context_claim(launch.context_id, context_title=f"The {launch.context_id} course")
    signer.set_resource_link_claim(launch.resource_link_id)
    signer.set_custom_parameters(link["custom"])
    fields = signer.generate_launch_request(given).items()
    inputs = "".join(f'<input type="hidden" name="{n}" value="{escape(v)}">' for n, v in fields)
    form = f'<form method="post" action="{escape(given["redirect_uri"])}">{inputs}</form>'
    return form + "<script>document.forms[0].submit()</script>"


def picked(given):
    (item,) = consumer().check_and_decode_deep_linking_token(given["JWT"])
    checked = serializers.LtiDlLtiResourceLinkSerializer(data=item)
    checked.is_valid(raise_exception=True)
    link.update(checked.validated_data)
    return "<p>The link is made.</p>"


def members(given):
    people = [
        {"external_id": f"id-{n}", "name": n.title(), "email": f"{n}@example.edu", "roles": [role]}
        for n, role in COURSES[given["course"]].items()
    ]
    return {"members": serializers.LtiNrpsContextMemberPIISerializer(people, many=True).data}


def take_score(given):
    checked = serializers.LtiAgsScoreSerializer(scores.get(given["userId"]), data=given)
    checked.is_valid(raise_exception=True)
    scores[given["userId"]] = LtiAgsScore(**checked.validated_data)
    return {}


def results(_=None):
    return [
        {"userId": s.user_id, "resultScore": s.score_given, "resultMaximum": s.score_maximum}
        for s in list(scores.values())
    ]


# Each with the scope that its token needs.
ROUTES = {
    "/course": (course_page, None),
    "/auth": (authorise, None),
    "/picked": (picked, None),
    "/keys": (lambda _: consumer().get_public_keyset(), None),
    "/token": (lambda given: consumer().access_token(given), None),
    "/members": (members, "nrps/scope/contextmembership.readonly"),
    "/columns": (lambda _: [], "ags/scope/lineitem.readonly"),
    "/column/scores": (take_score, "ags/scope/score"),
    "/column/results": (results, "ags/scope/result.readonly"),
    "/state": (lambda _: {"link": link, "results": results()}, None),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        if address.path not in ROUTES:
            return self.send_error(404)
        route, scope = ROUTES[address.path]
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if scope and not consumer().check_token(token, [SCOPE + scope]):
            return self.send_error(403)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        answer = route(json.loads(body) if is_json else dict(parse_qsl(body or address.query)))
        is_page = isinstance(answer, str)
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.end_headers()
        self.wfile.write((answer if is_page else json.dumps(answer, default=list)).encode())

    do_POST = do_GET


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
OWN = f"http://localhost:{server.server_port}"  # to a browser, another site than 127.0.0.1
print(OWN, flush=True)
server.serve_forever()
