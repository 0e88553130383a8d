"""The seccomp filters. A call that is not listed here answers ENOSYS, so new kernels add no new doors."""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import stat
import termios
from contextlib import suppress

import pyseccomp as seccomp

from stepwell_sandbox import libc
from stepwell_sandbox.policy import Grants

# Landlock judges those of these that take a path.
_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile splice tee copy_file_range
    open openat creat close close_range dup dup2 dup3 pipe pipe2 fcntl flock fsync fdatasync ftruncate fallocate
    fadvise64 readahead sync_file_range stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    getdents getdents64 getcwd chdir fchdir readlink readlinkat umask fgetxattr flistxattr
    mkdir mkdirat mknod mknodat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier get_mempolicy
    futex set_robust_list set_tid_address rseq arch_prctl prctl restart_syscall exit exit_group wait4 waitid
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2
    rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack signalfd4 pause
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times alarm getitimer setitimer
    timer_create timer_settime timer_gettime timer_getoverrun timer_delete
    timerfd_create timerfd_settime timerfd_gettime
    getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgid getpgrp getsid
    setpgid setsid setuid setgid setreuid setregid setresuid setresgid capget getrlimit setrlimit getrusage getpriority
    sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min
    getcpu uname sysinfo getrandom
    sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg shutdown getsockname getpeername getsockopt setsockopt
""".split()  # noqa: SIM905
_WITH_NET = ("connect", "bind", "listen", "accept", "accept4")
_STARTING_PROGRAMS = ("execve", "execveat")
_ON_ITSELF_ONLY = ("prlimit64", "sched_setaffinity")
_EXTENDED_ATTRIBUTES = ("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr")
_READING_ATTRIBUTES = ("getxattr", "lgetxattr", "listxattr", "llistxattr")

METADATA_CALLS = ("chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "utimensat")
SIGNAL_CALLS = ("kill", "tkill", "tgkill")

_CLONE_THREAD = 0x10000
_CLONE_NAMESPACES = 0x7E020000
_F_SETOWN_EX = 15
_FICLONE = 0x40049409
_INTERFACE_QUERIES = (0x8910, 0x8912, 0x8913, 0x8915, 0x8919, 0x891B, 0x8921, 0x8927, 0x8933)  # SIOCGIF*
_IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_MODE_ARGUMENT = {"open": 2, "openat": 3, "creat": 1, "mknod": 1, "mknodat": 2}
_SET_MODE_FILTER = 1
_FLAG_NEW_LISTENER = 8
_FLAG_WAIT_KILLABLE = 32  # a call that the warden has begun on is no longer interrupted
_REFUSE = seccomp.ERRNO(errno.EACCES)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def name_of(number: int) -> str:
    name: bytes = seccomp.resolve_syscall(seccomp.Arch.NATIVE, number)
    return name.decode()


def install(grants: Grants, *, landlock_guards_truncate: bool) -> int:
    """Load the filters, and return the warden's listener."""
    _dangerous_arguments().load()
    with os.fdopen(libc.memory_file("filter"), "w+b") as file:
        _allow_list(grants, landlock_guards_truncate).export_bpf(file)
        file.seek(0)
        code = file.read()
    # pyseccomp can load a filter, but does not hand out its listener.
    number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, "seccomp")
    program = ctypes.byref(_Program(len(code) // 8, code))
    with suppress(OSError):  # before Linux 5.19
        return libc.call("syscall", number, _SET_MODE_FILTER, _FLAG_NEW_LISTENER | _FLAG_WAIT_KILLABLE, program)
    return libc.call("syscall", number, _SET_MODE_FILTER, _FLAG_NEW_LISTENER, program)


def _is(argument: int, value: int, mask: int = 0xFFFFFFFF) -> seccomp.Arg:
    """The kernel ignores the upper half of an int argument, so the filter must too."""
    return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)


def _allow_list(grants: Grants, landlock_guards_truncate: bool) -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    for action, names in (
        (seccomp.ALLOW, _ALLOWED),
        (seccomp.ALLOW if landlock_guards_truncate else _REFUSE, ("truncate",)),
        (seccomp.ALLOW if grants.net else _REFUSE, _WITH_NET),
        (seccomp.ALLOW if grants.exec else _REFUSE, _STARTING_PROGRAMS),
        (seccomp.NOTIFY if grants.exec else _REFUSE, ("fork", "vfork")),
        (seccomp.NOTIFY, (*METADATA_CALLS, *SIGNAL_CALLS)),
        (seccomp.ERRNO(errno.ENOTSUP), (*_EXTENDED_ATTRIBUTES, *_READING_ATTRIBUTES)),
    ):
        for name in names:
            rules.add_rule(action, name)
    for name in _ON_ITSELF_ONLY:
        rules.add_rule(seccomp.ALLOW, name, _is(0, 0))
    rules.add_rule(seccomp.ALLOW, "setpriority", _is(0, os.PRIO_PROCESS), _is(1, 0))
    for request in (*_IOCTLS, _FICLONE, *(_INTERFACE_QUERIES if grants.net else ())):
        rules.add_rule(seccomp.ALLOW, "ioctl", _is(1, request))

    clone_kind = _CLONE_THREAD | _CLONE_NAMESPACES
    rules.add_rule(seccomp.NOTIFY, "clone", _is(0, _CLONE_THREAD, clone_kind))
    rules.add_rule(seccomp.NOTIFY if grants.exec else _REFUSE, "clone", _is(0, 0, clone_kind))

    of_children = seccomp.Arg(0, seccomp.EQ, signal.SIGCHLD)
    rules.add_rule(seccomp.ALLOW, "rt_sigaction", seccomp.Arg(0, seccomp.NE, signal.SIGCHLD))
    rules.add_rule(seccomp.ALLOW, "rt_sigaction", of_children, seccomp.Arg(1, seccomp.EQ, 0))
    setting = seccomp.Arg(1, seccomp.NE, 0)
    rules.add_rule(seccomp.NOTIFY if grants.exec else seccomp.ALLOW, "rt_sigaction", of_children, setting)

    # A datagram pair could still send to any Unix socket by its path.
    rules.add_rule(seccomp.ALLOW, "socketpair", _is(0, socket.AF_UNIX), _is(1, socket.SOCK_STREAM, 0xF))
    rules.add_rule(_REFUSE, "socket", _is(0, socket.AF_UNIX))
    for family in (socket.AF_INET, socket.AF_INET6):
        rules.add_rule(seccomp.ALLOW if grants.net else _REFUSE, "socket", _is(0, family))
    return rules


def _dangerous_arguments() -> seccomp.SyscallFilter:
    """Exceptions to calls that are otherwise allowed; libseccomp cannot hold both in one filter."""
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for command in (fcntl.F_SETOWN, _F_SETOWN_EX, fcntl.F_SETLEASE):  # these signal or stall other processes
        rules.add_rule(_REFUSE, "fcntl", _is(1, command))
    for name, mode in _MODE_ARGUMENT.items():
        for bit in (stat.S_ISUID, stat.S_ISGID):
            rules.add_rule(_REFUSE, name, _is(mode, bit, bit))
    for name, flags in (("open", 1), ("openat", 2)):  # older Landlock takes this for a plain read
        rules.add_rule(_REFUSE, name, _is(flags, os.O_RDONLY | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC))
    return rules
