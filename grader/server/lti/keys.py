"""The tool's own keys, with which it signs what it asks of an LMS.

An LMS may remember the published keys for a while. So the next key is published before it is
used, and the last one for a turn after, and a replacement breaks nothing.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from msgspec import Struct
from pylti1p3.registration import Registration

from grader.course.runs.output_dir import locked
from grader.model.errors import InputError, require_format
from grader.model.result import Versioned
from grader.storage.files import private_replacement

FILE = "lti-keys.json"
FORMAT = 1


class KeyPair(Struct, frozen=True):
    private: str  # both in PEM
    public: str

    @property
    def jwk(self) -> dict[str, Any]:
        return dict(Registration.get_jwk(self.public))


class KeyRing(Struct, frozen=True):
    format: int
    current: KeyPair
    next: KeyPair
    previous: KeyPair | None = None


def new_pair() -> KeyPair:
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return KeyPair(private.decode(), public.decode())


class ToolKeys:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE, folder / ".lti-keys.lock"

    def ring(self) -> KeyRing:
        """Read the keys, which are made at their first use."""
        with locked(self._lock):
            return self._read()

    def published(self) -> dict[str, Any]:
        ring = self.ring()
        return {"keys": [pair.jwk for pair in (ring.current, ring.next, ring.previous) if pair]}

    def replace(self) -> None:
        with locked(self._lock):
            old = self._read()
            self._write(KeyRing(FORMAT, old.next, new_pair(), old.current))

    def _read(self) -> KeyRing:
        if not self._path.exists():
            self._write(KeyRing(FORMAT, new_pair(), new_pair()))
        self._path.chmod(0o600)  # a copy or a restored backup may have lost that
        data = self._path.read_bytes()
        try:
            require_format(self._path, msgspec.json.decode(data, type=Versioned).format, FORMAT)
            return msgspec.json.decode(data, type=KeyRing)
        except msgspec.DecodeError:
            raise InputError(f"{FILE} is damaged. Restore it, or delete it for new keys.") from None

    def _write(self, ring: KeyRing) -> None:
        with private_replacement(self._path) as file:
            file.write(msgspec.json.encode(ring))
