"""The seccomp allow-list. Any other call fails with an error and kills nothing."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import socket
import stat
import termios
from functools import cache
from typing import Any

from grader.execution.sandbox import landlock

# Landlock decides which paths the file calls may touch. It does not cover chmod, chown, utime or
# extended attributes, so those are absent here.
_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek _llseek close close_range dup dup2 dup3 pipe
    pipe2 stat fstat lstat newfstatat statx stat64 fstat64 lstat64 fstatat64 statfs fstatfs access
    faccessat faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir umask mkdir
    mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate ftruncate64 fsync fdatasync
    sendfile brk mmap mmap2 munmap mremap mprotect madvise msync futex futex_time64 set_robust_list
    rseq set_tid_address sched_yield sched_getaffinity getcpu membarrier rt_sigaction rt_sigprocmask
    rt_sigreturn sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm pause setitimer getitimer clock_gettime clock_gettime64 clock_getres gettimeofday time
    times nanosleep clock_nanosleep clock_nanosleep_time64 getrusage getrlimit ugetrlimit getrandom
    getpid getppid gettid getuid geteuid getgid getegid getgroups getpgrp uname sysinfo poll ppoll
    select _newselect pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 getsockname
    getsockopt recvfrom sendto shutdown exit exit_group getpeername copy_file_range link linkat
    flock preadv preadv2 pwritev pwritev2 fadvise64 mincore getresuid getresgid getpriority wait4
    waitid timerfd_create timerfd_settime timerfd_gettime sched_getparam sched_getscheduler
    sched_get_priority_min sched_get_priority_max symlink symlinkat
"""
_ATTRIBUTE_CALLS = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"
_FICLONE = 0x40049409
_TRUNCATE_ABI = 3  # the first Landlock that covers truncate
_CLONE_THREAD = 0x10000
_CLONE_ESCAPES = 0x7E028000  # a new namespace of any kind, or the caller's parent as the child's
_ASK = 0x7FC00000  # SECCOMP_RET_USER_NOTIF
# A worker with children also has the filter of `questions`, which decides on forks and signals.
_FOR_CHILDREN = "fork vfork execve arch_prctl set_tls set_thread_area kill tgkill"
# A worker that makes copies runs no student code, and `for_a_copy` takes these away again.
_FOR_COPIES = "prctl kill tgkill"
_FILE_TYPE = 0o170000
_IOCTLS = ("TCGETS", "TIOCGWINSZ", "FIOCLEX", "FIONCLEX", "FIONBIO", "FIONREAD")
# Not F_SETOWN, F_SETLEASE or F_NOTIFY, which send signals, nor F_SETPIPE_SZ, which takes memory.
_FCNTLS = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW"


@cache
def program(with_children: bool = False, with_copies: bool = False) -> bytes:
    """The filter as BPF. Raises RuntimeError or OSError where libseccomp is absent."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(name: str, *conditions: tuple[int, ...], action: int = seccomp.ALLOW) -> None:
        if number_of(name) >= 0:
            rules.add_rule(action, name, *(seccomp.Arg(*parts) for parts in conditions))

    def masked(index: int, mask: int, value: int) -> tuple[int, ...]:
        return index, seccomp.MASKED_EQ, mask, value

    for name in _ALLOWED.split():
        add(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # O_RDONLY | O_TRUNC empties a file, and older Landlock sees only a read.
        add(name, masked(flags, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(name, masked(flags, os.O_ACCMODE, mode))
    if with_children:
        for name in _FOR_CHILDREN.split():
            add(name)
        add("clone", masked(0, _CLONE_THREAD | _CLONE_ESCAPES, 0))
        for name in ("setsid", "setpgid"):  # these seem to work, but nothing leaves the group
            add(name, action=seccomp.ERRNO(0))
    elif with_copies:
        for name in _FOR_COPIES.split():
            add(name)
        add("clone", masked(0, _CLONE_THREAD | _CLONE_ESCAPES, 0))
    else:
        for name in ("kill", "tgkill"):
            add(name, (0, seccomp.EQ, landlock.OWN_PID))
    for request in _IOCTLS:
        add("ioctl", (1, seccomp.EQ, getattr(termios, request)))
    for command in _FCNTLS.split():
        for name in ("fcntl", "fcntl64"):
            add(name, (1, seccomp.EQ, getattr(fcntl, command)))
    add("clone", masked(0, _CLONE_THREAD | _CLONE_ESCAPES, _CLONE_THREAD))
    for name in ("prlimit64", "getpgid", "getsid"):  # 0 means the caller
        add(name, (0, seccomp.EQ, 0))
    add("fallocate", (1, seccomp.EQ, 0))  # other modes take disk that a file's size does not show
    for name, mode in (("mknod", 1), ("mknodat", 2)):
        add(name, masked(mode, _FILE_TYPE, stat.S_IFIFO))
    with contextlib.suppress(OSError):
        if landlock.version() >= _TRUNCATE_ABI:
            add("truncate")
    # asyncio wakes itself through such a pair, which can be connected to nothing else.
    add("socketpair", (0, seccomp.EQ, socket.AF_UNIX), masked(1, 0xF, socket.SOCK_STREAM))
    for name in ("clone3", "openat2"):  # their flags cannot be inspected; the C library falls back
        add(name, action=seccomp.ERRNO(errno.ENOSYS))
    # `shutil.copy2` and `Path.copy` do without these where a file system says that it lacks them.
    unsupported = seccomp.ERRNO(errno.ENOTSUP)
    add("ioctl", (1, seccomp.EQ, _FICLONE), action=unsupported)
    for name in _ATTRIBUTE_CALLS.split():
        add(name, action=unsupported)
    # As a tree, the filter is quicker to install and to run. Before 2.5, libseccomp makes a list.
    with contextlib.suppress(OSError):
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)
    return _exported(rules)


@cache
def for_a_copy() -> bytes:
    """A second filter, which leaves a worker's copy just the calls that any other worker has."""
    import pyseccomp as seccomp

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    rules.add_rule(refuse, "prctl")
    for name in ("kill", "tgkill"):
        rules.add_rule(refuse, name, seccomp.Arg(0, seccomp.NE, landlock.OWN_PID))
    rules.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    return _exported(rules)


@cache
def questions() -> bytes:
    """A second filter, by which the kernel asks the judge before a fork or a signal."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("fork", "vfork", "kill", "tgkill"):
        if number_of(name) >= 0:
            rules.add_rule(_ASK, name)
    rules.add_rule(_ASK, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    return _exported(rules)


@cache
def number_of(call: str) -> int:
    """A system call's number, which is negative if this architecture lacks it."""
    import pyseccomp as seccomp

    return int(seccomp.resolve_syscall(seccomp.Arch.NATIVE, call))


def _exported(rules: Any) -> bytes:
    source, sink = os.pipe()
    with open(source, "rb") as reader:
        with open(sink, "wb") as writer:
            rules.export_bpf(writer)
        return reader.read()
