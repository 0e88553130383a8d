"""Puts the current process behind the kernel's walls, for good."""

import ctypes
import os
import resource
from contextlib import ExitStack
from pathlib import Path

from py_landlock import AccessFs, Landlock, LandlockError, get_abi_version

from stepwell_sandbox import libc, system
from stepwell_sandbox.policy import CannotConfine, Limits, Policy

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_WRITE = (
    AccessFs.WRITE_FILE
    | AccessFs.TRUNCATE
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.MAKE_SYM
    | AccessFs.MAKE_FIFO
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
    | AccessFs.REFER
)
_FILE_RIGHTS = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.EXECUTE
_FIRST_ABI_WITH_TRUNCATE = 3
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1 << 1


def limit_resources(limits: Limits) -> None:
    # RLIMIT_AS would kill a JVM, which reserves gigabytes that it never touches.
    for which, value in ((resource.RLIMIT_DATA, limits.memory), (resource.RLIMIT_FSIZE, limits.disk)):
        ceiling = resource.getrlimit(which)[1]
        allowed = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(which, (allowed, allowed))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def confine(policy: Policy) -> int:
    """Return the descriptor on which the warden is asked about the calls that the kernel cannot judge alone."""
    try:
        abi = get_abi_version()
    except LandlockError as error:
        raise CannotConfine(f"Landlock is not available ({error}); it needs Linux 5.13 or later") from error
    try:
        from stepwell_sandbox import syscalls
    except (RuntimeError, OSError) as error:
        raise CannotConfine("libseccomp is missing; install it with `sudo apt install libseccomp2`") from error
    if not os.path.exists("/proc/thread-self/children"):
        raise CannotConfine("the kernel does not list child processes in /proc (CONFIG_PROC_CHILDREN)")
    _restrict_files(policy)
    _drop_capabilities()
    try:
        return syscalls.install(policy.grants, landlock_guards_truncate=abi >= _FIRST_ABI_WITH_TRUNCATE)
    except OSError as error:
        raise CannotConfine(f"the kernel refused the seccomp filter ({error.strerror})") from error


def _restrict_files(policy: Policy) -> None:
    grants = policy.grants
    rules = (
        ((*system.readable(grants), *grants.read, "/proc/self"), _READ),
        ((*system.DEVICES, *policy.writable), _READ | _WRITE),
        # The kernel also needs the right to execute a program's dynamic linker.
        ((*grants.exec, *system.LIBRARIES) if grants.exec else (), _READ | AccessFs.EXECUTE),
    )
    ruleset = Landlock(strict=False)
    with ExitStack() as opened:
        for paths, rights in rules:
            for path in filter(os.path.exists, paths):
                opened.callback(os.close, descriptor := os.open(path, os.O_PATH))
                pinned = Path(f"/proc/self/fd/{descriptor}")
                if path in policy.resolved and os.readlink(pinned) != path:
                    continue  # a script that may write above it has put a link there
                # Not `add_path_rule`, which would look the path up once more.
                access = ruleset._filter_fs_access(rights if pinned.is_dir() else rights & _FILE_RIGHTS)
                ruleset._pending_path_rules.append((pinned, access))
        if grants.net:
            ruleset.allow_all_network()
        ruleset.apply()


def _drop_capabilities() -> None:
    """Root keeps only its access to other users' files, which Landlock bounds to the grants."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    held = (ctypes.c_uint32 * 6)()
    libc.call("capget", header, held)
    kept = held[0] & _CAP_DAC_OVERRIDE
    libc.call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
