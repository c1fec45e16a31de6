"""The kernel calls that confine a worker. Runs in the fork server, on the standard library alone.

The `landlock` package is not used: it would be loaded into every worker, and it lacks the scopes
and network rights of newer kernels.
"""

from __future__ import annotations

import ctypes
import os
import stat
import struct
from collections.abc import Iterable

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << n for n in range(1, 6))
_MAKE_DIR, _MAKE_REG, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCRATCH = _FILE_RIGHTS | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _REFER

OWN_PID = 0x7A5EC0DE  # stands for the worker's pid in the seccomp filter until it is known

_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl, _capset = _libc.syscall, _libc.prctl, _libc.capset
_long = ctypes.c_long


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("program", ctypes.c_char_p))


def _checked(result: int, action: str) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{action}: {os.strerror(number)}")
    return result


def _set(option: int, value: int, pointer: object = None) -> None:
    _checked(_prctl(option, _long(value), pointer, _long(0), _long(0)), f"prctl {option}")


def version() -> int:
    return _checked(_syscall(_long(_CREATE_RULESET), None, _long(0), _long(1)), "Landlock")


def ruleset(readable: Iterable[str], listable: Iterable[str], scratch: str) -> int:
    abi = version()
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    network = 0b11 if abi >= 4 else 0  # TCP bind and connect
    scopes = 0b11 if abi >= 6 else 0  # abstract sockets and signals
    attributes = struct.pack("QQQ", handled, network, scopes)
    rules = _checked(
        _syscall(_long(_CREATE_RULESET), attributes, _long(len(attributes)), _long(0)), "Landlock"
    )
    grants = [(path, _READ_FILE | _READ_DIR) for path in readable]
    grants += [(path, _READ_DIR) for path in listable]
    for path, rights in (*grants, (os.devnull, _FILE_RIGHTS), (scratch, _SCRATCH)):
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FILE_RIGHTS
        rule = struct.pack("=Qi", rights & handled, target)
        _checked(_syscall(_long(_ADD_RULE), _long(rules), _long(1), rule, _long(0)), path)
        os.close(target)
    return rules


def die_with_parent() -> None:
    _set(_PR_SET_PDEATHSIG, 9)


def confine(rules: int | None, seccomp: bytes) -> None:
    """Irreversibly: no capabilities, only the files in `rules`, only the calls in `seccomp`."""
    _set(_PR_SET_NO_NEW_PRIVS, 1)
    header = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0))
    _checked(_capset(header, bytes(24)), "capset")
    if rules is not None:
        _checked(_syscall(_long(_RESTRICT_SELF), _long(rules), _long(0)), "Landlock")
    program = seccomp.replace(struct.pack("I", OWN_PID), struct.pack("I", os.getpid()))
    _set(_PR_SET_SECCOMP, 2, ctypes.byref(_Filter(len(program) // 8, program)))
