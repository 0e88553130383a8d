"""Makes dash's handler for SIGCHLD restart the calls that it interrupts.

Unlike a plain `fork`, one that waits for the warden can be interrupted. dash does not expect that, so a pipeline would
fail with "Cannot fork" whenever an early member ended just as a later one was started. Other programs and signals stay
as they are: Python and Perl run a handler only once a blocked call has been interrupted, as dash does a trap in `read`.
"""

import os
import struct
from collections.abc import Callable
from contextlib import suppress

_HANDLER_AND_FLAGS = struct.Struct("=QQ")  # how the kernel's `struct sigaction` begins
_SIG_IGN = 1
_SA_RESTART = 0x10000000


def ask_for_restarts(caller: int, action: int, still_waiting: Callable[[], None]) -> None:
    """`action` is the address of the C library's own copy. The walls do not rest on this, so it refuses nothing."""
    with suppress(OSError, OverflowError, struct.error):
        if not os.readlink(f"/proc/{caller}/exe").endswith("/dash"):
            return
        with open(f"/proc/{caller}/mem", "r+b", buffering=0) as memory:
            handler, flags = _HANDLER_AND_FLAGS.unpack(os.pread(memory.fileno(), _HANDLER_AND_FLAGS.size, action))
            if handler > _SIG_IGN:
                still_waiting()  # or the process id might be someone else's by now
                os.pwrite(memory.fileno(), _HANDLER_AND_FLAGS.pack(handler, flags | _SA_RESTART), action)
