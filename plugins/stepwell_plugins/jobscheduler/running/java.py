"""Java jobs and monitors. `sos.spooler.Remote` is the other half."""

from itertools import count
from typing import Any, ClassVar

from stepwell.worker import Environment
from stepwell_plugins.java.program import JavaProgram
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import Part
from stepwell_plugins.jobscheduler.spooler.objects import globals_of
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.views import Manner, View, view_of

_START = "start"


class JavaCode(Code):
    """Java comes in through the static methods, on behalf of the one that is running."""

    _running: ClassVar[JavaCode]
    _objects: ClassVar[dict[int, View]] = {}
    _handles: ClassVar = count(1)

    def __init__(self, part: Part, environment: Environment) -> None:
        super().__init__(part, environment)
        self._program = JavaProgram(part.script, environment)
        # Java's own file classes know nothing of the path map, so a parameter is mapped when it is read.
        self._manner = Manner("methods", lambda value: environment.workspace.mapped(value or ""))
        self._request: list[object] = []

    def start(self, session: Session) -> None:
        super().start(session)
        self.hooks = ()
        self._run(_START, *(self._exported(view_of(each, self._manner)) for each in globals_of(session).values()))

    def call(self, hook: str, *arguments: bool) -> bool:
        return self._run(hook, *arguments)

    def interrupt(self) -> None:
        self._program.interrupt()

    def _run(self, *request: object) -> bool:
        JavaCode._running, self._request = self, list(request)
        return bool(self._program.call("run", self.session.step))

    @classmethod
    def _exported(cls, value: object) -> object:
        if not isinstance(value, View):
            return value
        cls._objects[handle := next(cls._handles)] = value
        return {"handle": handle}

    @classmethod
    def request(cls, unused_handles: list[int]) -> list[object]:
        for handle in unused_handles:
            del cls._objects[handle]
        return cls._running._request

    @classmethod
    def declare(cls, hooks: list[str]) -> None:
        cls._running.hooks = set(hooks)

    @classmethod
    def invoke(cls, handle: int, member: str, arguments: list[Any]) -> object:
        given = (cls._objects[each["handle"]] if isinstance(each, dict) else each for each in arguments)
        return cls._exported(getattr(cls._objects[handle], member)(*given))
