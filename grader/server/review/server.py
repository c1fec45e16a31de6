"""Starting and stopping the server behind `grader review`."""

from __future__ import annotations

import logging
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from waitress import create_server

from grader.course.term.addresses import origin_of
from grader.model.errors import InputError
from grader.server.review.app import create_app
from grader.server.review.classroom import Classroom, read_class
from grader.server.review.context import Desk
from grader.server.review.links import Links
from grader.server.review.presence import Presence
from grader.server.review.publisher import Publisher

_THREADS = 8
_MAX_REQUEST = 1 << 18  # bytes


class ServerOptions(NamedTuple):
    out: Path
    owner: str
    markers: Sequence[str] = ()
    host: str = "127.0.0.1"
    port: int | None = None  # by default the one used last, or else any that is free
    url: str | None = None  # where markers reach it, if not at `host` and `port`
    hide_names: bool = False
    new_links: bool = False


def bind(host: str, port: int, flags: str = "--host and --port") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # a host name that cannot be encoded is a TypeError
        code = getattr(error, "errno", None) or 0
        why = os.strerror(code) if code > 0 else "there is no such address"
        raise InputError(
            f"The server cannot listen on {host}, port {port}: {why}. Check {flags}."
        ) from None


def _listen(options: ServerOptions, last_port: int) -> socket.socket:
    if options.port is not None:
        return bind(options.host, options.port)
    with suppress(InputError):
        return bind(options.host, last_port)
    return bind(options.host, 0)


def _public_address(url: str) -> str:
    try:
        return origin_of(url)
    except ValueError as problem:
        raise InputError(f"--url: {problem}") from None


def serve(options: ServerOptions, announce: Callable[[Desk], None]) -> bool:
    """Serve until interrupted. Returns whether the pages and `grades.csv` are up to date."""
    public = _public_address(options.url) if options.url else None
    if public is None and options.host in ("", "0.0.0.0", "::"):
        raise InputError("--host: to listen on every address, say with --url which markers use.")
    read_class(options.out)
    links = Links(options.out)
    classroom = Classroom(options.out, links.alias)
    with _listen(options, links.port) as listener:
        port = listener.getsockname()[1]
        links.remember_port(port)
        if options.new_links:
            links.revoke(*links.tokens)
        for name in (options.owner, *options.markers):
            links.add(name)
        host = f"[{options.host}]" if ":" in options.host else options.host.lower()
        address = public or f"http://{host}:{port}"
        desk = Desk(classroom, links, Presence(), options.owner, address, options.hide_names)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # waiting a turn is normal
        server = create_server(
            create_app(desk),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=_MAX_REQUEST,
            ident="grader",
        )
        publisher = Publisher(classroom)
        publisher.start()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            announce(desk)
            server.run()
    return publisher.stop()
