from collections.abc import Sequence
from typing import NamedTuple

from stepwell.engine.staffing import FlowRefused
from stepwell.flow.model import Flow
from stepwell.protocol import Level
from stepwell.store.transaction import Event


class Notice(NamedTuple):
    """Something about an element rather than a job. With no element, it is about the flow."""

    level: Level
    flow: str
    element: str
    message: str


class Observer:
    """Whoever started the engine hears of its progress through one of these."""

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        pass

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        """One of several flows cannot start."""

    def committed(self, events: Sequence[Event]) -> None:
        pass

    def noticed(self, notice: Notice) -> None:
        pass

    def ticked(self, flow: str, element: str, error: str | None) -> None:
        if error:
            self.noticed(Notice("error", flow, element, error))
