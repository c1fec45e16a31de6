"""Opening a student kit: a plan without the reference, the support code or a hidden case."""

from __future__ import annotations

from pathlib import Path

import msgspec

from grader.bank.early_kits import from_early_encoding
from grader.model.errors import InputError, require_format
from grader.model.plan import Plan, from_json, to_json
from grader.storage.text import decode_text

FORMAT = 1
ENCODING = 3  # the version of the encoding that a kit's answers are written in
SUFFIX = ".kit.json"
MAX_MB = 200


class _Kit(msgspec.Struct):
    format: int
    kit: msgspec.Raw


def kit_bytes(plan: Plan) -> bytes:
    assert plan.staff is None
    return to_json(_Kit(FORMAT, msgspec.Raw(to_json(plan)))) + b"\n"


def kits_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(f"*{SUFFIX}") if not path.name.startswith("."))


def is_kit(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".json", ".zip"):
        return True
    try:
        with open(path, "rb") as file:
            return file.read(64).replace(b" ", b"").startswith(b'{"format":%d,"kit":' % FORMAT)
    except OSError:
        return False


def _only(names: list[str], path: Path) -> str:
    if len(names) != 1:
        found = f"several kits ({', '.join(names)})" if names else f"no file that ends in {SUFFIX}"
        raise InputError(f"{path}: this holds {found}. Name a kit's file, or a YAML bank.")
    return names[0]


def _from_zip(path: Path) -> bytes:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if n.endswith(SUFFIX) and "__MACOSX" not in n]
            with archive.open(_only(names, path)) as member:
                return member.read((MAX_MB << 20) + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path}: this zip cannot be read ({error}). Download it again.") from None


def read_kit(path: Path) -> Plan:
    if path.is_dir():
        path /= _only([kit.name for kit in kits_in(path)], path)
    try:
        data = _from_zip(path) if path.suffix.lower() == ".zip" else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    try:
        kit = msgspec.json.decode(decode_text(data).text, type=_Kit)
        require_format(path, kit.format, FORMAT, "this kit")
        plan = from_json(kit.kit)
    except (msgspec.DecodeError, UnicodeError, ZeroDivisionError) as error:
        raise InputError(f"{path}: this is not a whole kit ({error}). Get a new copy.") from None
    return plan if plan.encoding >= ENCODING else from_early_encoding(plan)
