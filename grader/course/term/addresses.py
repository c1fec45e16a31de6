"""The address at which people reach a server."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def origin_of(url: str) -> str:
    """Write an address as a browser writes its origin. Raises ValueError if it has a path."""
    with suppress(ValueError):
        parts = urlsplit(url.lower())
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or parts.username)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_bare:
            # In ASCII, and without the scheme's own port.
            name = parts.hostname
            host = f"[{name}]" if ":" in name else name.encode("idna").decode()
            is_usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
            return f"{parts.scheme}://{host}{'' if is_usual else f':{parts.port}'}"
    raise ValueError(f'"{url}" is not an address such as https://marks.example.edu.')
