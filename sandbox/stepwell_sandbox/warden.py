"""The unconfined parent of a confined process.

It rules on the calls that Landlock and seccomp cannot judge alone, watches the limits that span processes,
and ends the whole tree when its root or the host is gone.
"""

import ctypes
import errno
import fcntl
import os
import select
import signal
import struct
import time
from collections.abc import Sequence
from contextlib import suppress

from stepwell_sandbox import handlers, metadata, usage
from stepwell_sandbox.children import end_children, is_descendant
from stepwell_sandbox.policy import KILLED, Policy

_RECEIVE, _RESPOND, _ID_VALID = 0xC0502100, 0xC0182101, 0x80082102  # SECCOMP_IOCTL_NOTIF_*
_REQUEST = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_CONTINUE = 1
_CHECK_SECONDS = 0.5


class Warden:
    def __init__(self, policy: Policy, child: int, listener: int | None, lifeline: int) -> None:
        self._policy = policy
        self._child = child
        self._listener = listener
        self._lifeline = lifeline
        self._tasks_at_most = 1

    def watch(self) -> str:
        """Return why the process ended, once nothing of it is left."""
        try:
            return self._serve()
        finally:
            end_children()  # nobody can fork without our answer, so this ends

    def _serve(self) -> str:
        woken, waker = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        events = select.poll()
        for descriptor in (woken, self._lifeline, self._listener):
            if descriptor is not None:
                events.register(descriptor, select.POLLIN)
        next_check = time.monotonic() + _CHECK_SECONDS
        while (ending := self._reap()) is None:
            for descriptor, event in events.poll(max(0, next_check - time.monotonic()) * 1000):
                if descriptor == self._lifeline:
                    if event != select.POLLIN or not os.read(descriptor, 4096):
                        return "was stopped"
                    os.kill(self._child, signal.SIGALRM)
                elif descriptor == woken:
                    os.read(woken, 4096)
                elif event & select.POLLIN:
                    with suppress(FileNotFoundError, InterruptedError):  # the caller gave up
                        self._answer(descriptor)
                else:
                    events.unregister(descriptor)
            if (started := time.monotonic()) >= next_check:
                if excess := self._excess():
                    return excess
                # Measuring a large scratch folder must not crowd out the work.
                next_check = started + max(_CHECK_SECONDS, 10 * (time.monotonic() - started))
        return ending

    def _reap(self) -> str | None:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == self._child:
                code = os.waitstatus_to_exitcode(ended[1])
                if code == -signal.SIGKILL:
                    return KILLED
                return f"exited with status {code}" if code >= 0 else f"crashed ({signal.strsignal(-code)})"
        return None

    def _excess(self) -> str | None:
        limits = self._policy.limits
        if usage.take_more_than(limits.memory, list(usage.descendants())):
            return f"used more than its memory limit of {limits.memory >> 20} MiB"
        if usage.disk_space_of(self._policy.scratch) > limits.disk:
            return f"wrote more than its disk limit of {limits.disk >> 20} MiB"
        return None

    def _answer(self, listener: int) -> None:
        from stepwell_sandbox import syscalls  # not loadable where the process runs unconfined

        request = bytearray(_REQUEST.size)
        fcntl.ioctl(listener, _RECEIVE, request)
        ticket, caller, _, number, _, _, *arguments = _REQUEST.unpack(request)

        def still_waiting() -> None:
            fcntl.ioctl(listener, _ID_VALID, struct.pack("=Q", ticket))

        call = syscalls.name_of(number)
        error, flags = 0, _CONTINUE  # safe where the ruling rests on registers alone
        try:
            if call in syscalls.METADATA_CALLS:
                flags = 0
                metadata.change(call, arguments, caller, self._policy.writable, still_waiting)
            elif call in syscalls.SIGNAL_CALLS:
                _check_signal(arguments)
            elif call == "rt_sigaction":
                handlers.ask_for_restarts(caller, arguments[1], still_waiting)
            else:
                self._count_new_task()
        except (OSError, OverflowError) as refusal:
            error, flags = getattr(refusal, "errno", errno.EFAULT), 0
        fcntl.ioctl(listener, _RESPOND, bytearray(_RESPONSE.pack(ticket, 0, -error, flags)))

    def _count_new_task(self) -> None:
        if self._tasks_at_most >= self._policy.limits.tasks:
            self._tasks_at_most = sum(map(len, usage.descendants().values()))
        if self._tasks_at_most >= self._policy.limits.tasks:
            raise OSError(errno.EAGAIN, "too many tasks")
        self._tasks_at_most += 1


def _check_signal(arguments: Sequence[int]) -> None:
    """Signals stay inside the tree. It has a session of its own, so no outsider can be in one of its groups."""
    target = ctypes.c_int(arguments[0]).value
    if target == 0 or is_descendant(abs(target)):
        return
    for process in usage.descendants() if target < 0 else ():  # a group may outlive its leader
        with suppress(ProcessLookupError):
            if -target == os.getpgid(process):
                return
    raise OSError(errno.EPERM if os.path.exists(f"/proc/{abs(target)}") else errno.ESRCH, "not its own process")
