from collections.abc import Collection
from pkgutil import resolve_name

from stepwell.worker import Environment, StepTimeout
from stepwell_plugins.jobscheduler.spec import Part
from stepwell_plugins.jobscheduler.spooler.session import Session


class Code:
    """A job's script or a monitor. As it stands, its hooks are its methods. Loading it runs none of the user's code."""

    session: Session
    leaves_file_as_it_is = False  # it may take an order's file away, but never puts another in its place
    why_false = "spooler_process returned false"

    def __init__(self, part: Part, environment: Environment) -> None:
        self.part = part
        self.environment = environment
        self.hooks: Collection[str] = {name for name in dir(self) if name.startswith("spooler_")}

    def start(self, session: Session) -> None:
        """Begin a task, with new globals. Afterwards, `hooks` is known."""
        self.session = session

    def call(self, hook: str, *arguments: bool) -> bool | None:
        """None: the hook has said nothing. Raise ScriptError."""
        result: bool | None = getattr(self, hook)(*arguments)
        return result

    def interrupt(self) -> None:
        raise StepTimeout


def load(part: Part, environment: Environment) -> Code:
    code: Code = resolve_name(part.loader)(part, environment)
    return code
