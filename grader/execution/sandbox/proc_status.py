"""Reads a process's memory use from the text of its /proc/PID/status."""

from __future__ import annotations

import re

_SIZE = re.compile(rb"^(\w+):\s+(\d+) kB$", re.MULTILINE)


def resident_memory(status: bytes) -> int:
    """The bytes that count against a worker's memory limit, or 0 if it has ended.

    Pages of mapped files, such as libraries, are left out where the kernel tells them apart.
    gVisor gives only the total.
    """
    kilobytes = {name: int(size) for name, size in _SIZE.findall(status)}
    if b"RssAnon" in kilobytes:
        return (kilobytes[b"RssAnon"] + kilobytes.get(b"RssShmem", 0)) << 10
    return kilobytes.get(b"VmRSS", 0) << 10
