"""Keeping everyone but the markers out, and students' text inert.

There are no cookies. Every request for a page carries a marker's token, so no other site, and no
other program that serves pages on this machine, can borrow a marker's browser.
"""

from __future__ import annotations

from urllib.parse import urlsplit

from flask import Response, g, request

from grader.course.term.addresses import LOOPBACK
from grader.model.errors import InputError
from grader.server.review.context import desk

ASSETS = ("static", "shared_style")  # the package's own scripts and styles, which need no token

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _refusal(why: str) -> Response:
    return Response(f"{why}\n", 403, mimetype="text/plain")


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def refuse_other_sites(address: str, *, allows_other_origins: bool = False) -> Response | None:
    """Answer a request that is meant for another host, or that another site has made."""
    host = request.headers.get("Host", "")
    # Any port will do, as a tunnel may bring the server to another one.
    if _host_name(host) not in (*LOOPBACK, urlsplit(address).hostname):
        return _refusal("This server does not answer to that host name.")
    is_own = request.headers.get("Origin") in (None, address, f"http://{host}")
    if not (is_own or allows_other_origins):
        return _refusal("This server takes no requests from other sites.")
    return None


def refuse_strangers() -> Response | None:
    """Runs before every request, and answers those that must go no further."""
    if refusal := refuse_other_sites(desk().address):
        return refusal
    if request.endpoint in ASSETS:
        return None
    try:
        g.marker = desk().links.marker_with(request.args.get("token", ""))
    except (InputError, OSError):
        return _refusal("The file of links cannot be read. Start the server again to see why.")
    if g.marker is None:
        return _refusal("This link is incomplete or has been withdrawn. Ask for your own link.")
    return None


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.path.endswith(".js") and response.status_code == 200:
        response.mimetype = "text/javascript"  # Windows's registry may have another idea
    return response
