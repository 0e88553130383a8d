"""How an executor gives the engine workers on other machines. All else about a step stays the engine's business."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from stepwell.engine.staffing import Roster
from stepwell.engine.worker import Worker
from stepwell.errors import ConfigurationError, Problem
from stepwell.protocol import Loaded

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine


class Agency(ABC):
    """Finds workers for one element of a pool, and says through `Engine.report` why it finds none."""

    @abstractmethod
    async def hire(self) -> tuple[Worker, Loaded] | None:
        """A worker that has loaded the scripts, or None after about a second. Calls overlap, one a worker wanted."""

    @abstractmethod
    def close(self) -> None: ...


class Pools:
    """As it stands, it has none: that is a host which was given no way to reach them."""

    async def open(self, engine: Engine) -> None:
        """Called before any flow starts."""

    def agency(self, roster: Roster) -> Agency:
        """Raise StepwellError if the roster's one element cannot run elsewhere."""
        cause = f"this element runs in pool '{roster.work.pool}', which `run` must be told how to reach; see its --help"
        raise ConfigurationError(Problem(roster.flow.elements[roster.elements[0].name].place, cause))

    async def close(self) -> None:
        """Called when all workers have been stopped, also if `open` failed."""
