"""Keeps a JavaScript loop waiting for calls, on a greenlet.

dukpy collects all garbage at the end of each evaluation, which takes ten times as long as a small step, and longer
with every library. So one evaluation serves many calls.
"""

from collections.abc import Callable
from typing import Any

from greenlet import getcurrent, greenlet

_MOST_WAITING = 16  # a waiting loop keeps its context alive
_waiting: dict[Standby, None] = {}


class Standby:
    def __init__(self, run_loop: Callable[[], object]) -> None:
        """`run_loop` evaluates JavaScript that calls `next_call` until that gives it null."""
        self._run_loop = run_loop
        self._loop: Any = None

    @property
    def is_serving(self) -> bool:
        """Whether we are within one of its calls."""
        return self._loop is not None and self not in _waiting

    def call(self, message: object) -> Any:
        """What the call raises ends the loop, and is raised here."""
        if self._loop is None:
            if len(_waiting) >= _MOST_WAITING:
                next(iter(_waiting)).end()
            self._loop = greenlet(self._run_loop)
            self._switch()
        return self._switch(message)

    def next_call(self, result: object = None) -> Any:
        """For the loop: hand over the last result, and wait for the next message."""
        return self._loop.parent.switch(result)

    def end(self) -> None:
        """Call it before any other evaluation: a waiting loop's frames are off the stack, yet QuickJS uses them."""
        if self in _waiting:
            self._switch(None)

    def _switch(self, *message: object) -> Any:
        _waiting.pop(self, None)
        self._loop.parent = getcurrent()
        try:
            return self._loop.switch(*message)
        finally:
            if self._loop.dead:
                self._loop = None
            else:
                _waiting[self] = None
