"""The few system calls that Python does not wrap."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_KCMP = {"x86_64": 312, "aarch64": 272, "riscv64": 272}.get(os.uname().machine, -1)
_KCMP_VM = 1

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def call(function: str, *arguments: object) -> int:
    result: int = getattr(_libc, function)(*arguments)
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def have_same_memory(process: int, other: int) -> bool:
    """As after `vfork`. False where the kernel does not tell."""
    return bool(_libc.syscall(_KCMP, process, other, _KCMP_VM, 0, 0) == 0)


def memory_file(name: str) -> int:
    """`os.memfd_create`, which Pythons built for old systems lack, as conda's does. The file can be sealed."""
    return call("memfd_create", name.encode(), _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
