from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from stepwell.protocol import Happening

if TYPE_CHECKING:
    from stepwell.api.step import Step

_TYPES = {
    "arrived": "Detected",
    "submitted": "Detected",
    "created": "Produced",
    "split": "Duplicated",
    "failed": "Failed",
    "cancelled": "Failed",
}
_CONNECTION_TYPES = {
    "data": "Traffic-data",
    "log": "Traffic-log",
    "data_with_log": "Traffic-datawithlog",
    "filter": "Filter",
    "folder_filter": "Filter",
}


def type_of(happening: Happening) -> str | None:
    """None for what has left the job where it was."""
    if happening.outcome in ("success", "skipped"):
        return "Processed" if happening.module else "Moved"
    return _TYPES.get(happening.outcome)


class Occurrence:
    """Something that has happened to a job, or to the job that it was split from."""

    __slots__ = ("_happening", "_step")

    def __init__(self, happening: Happening, step: Step) -> None:
        self._happening = happening
        self._step = step

    @property
    def type(self) -> str:
        """`Detected`, `Produced`, `Moved`, `Duplicated`, `Processed` or `Failed`."""
        return type_of(self._happening) or ""

    @property
    def time_stamp(self) -> datetime:
        """When it happened."""
        return datetime.fromtimestamp(self._happening.time, ZoneInfo(self._step._context.setup.timezone))

    @property
    def flow(self) -> str:
        """The flow's name."""
        return self._step.flow

    @property
    def element(self) -> str:
        """The element where it happened."""
        return self._happening.element

    @property
    def module(self) -> str:
        """That element's script, or empty text."""
        return self._happening.module

    @property
    def origin(self) -> str:
        """Where a job that was detected or produced came from."""
        return self._happening.detail if self.type in ("Detected", "Produced") else ""

    @property
    def out_folder(self) -> str:
        """The element that the job went to."""
        return self._happening.target

    @property
    def connection_type(self) -> str:
        """`Move`, `Filter`, `Traffic-data`, `Traffic-log` or `Traffic-datawithlog`; `Noop` if the job stayed."""
        return _CONNECTION_TYPES.get(self._happening.link_type, "Move" if self._happening.target else "Noop")

    @property
    def localized_message(self) -> str:
        """Why the job failed."""
        return self._happening.detail if self.type == "Failed" else ""
