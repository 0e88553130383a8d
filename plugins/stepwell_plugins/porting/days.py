"""Asks an element's monitors, on each day of a year, whether a job may run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from stepwell import values
from stepwell.errors import ConfigurationError, Problem, StepwellError
from stepwell.flow.model import Arrival, Element, Flow, Overrides, ScriptWork
from stepwell.plugins import Plugins
from stepwell.store.transaction import Event
from stepwell_plugins.porting import NOTHING
from stepwell_plugins.porting.rehearsal import Audience, rehearse
from stepwell_plugins.schedule.starts import Starts

_NOON = time(12)


@dataclass
class Days:
    allowed: set[date] = field(default_factory=set)
    assumed: set[date] = field(default_factory=set)
    failed: dict[date, str] = field(default_factory=dict)
    lacks: tuple[Problem, ...] = ()

    def note(self, day: date, event: Event, of_monitor: bool) -> None:
        """A job that fails has run. A monitor that fails has let nothing run."""
        if event.outcome == "success" or (event.outcome != "skipped" and not of_monitor):
            self.allowed.add(day)
        if event.assumed:
            self.assumed.add(day)
        if event.outcome == "failed":
            self.failed[day] = event.detail or "failed"

    def marks(self) -> dict[date, str]:
        return dict.fromkeys(self.allowed, "*") | dict.fromkeys(self.assumed, "?") | dict.fromkeys(self.failed, "!")

    def as_json(self) -> dict[str, object]:
        failed = [{"day": day, "error": error} for day, error in self.failed.items()]
        lacks = {"lacks": list(map(str, self.lacks))} if self.lacks else {}
        return {"allowed": sorted(self.allowed), "assumed": sorted(self.assumed), "failed": failed, **lacks}


class Daily:
    identity = "daily"

    def __init__(self, at: time, timezone: str) -> None:
        self._at = at
        self._zone = ZoneInfo(timezone)

    def next_after(self, time: float) -> float:
        today = datetime.fromtimestamp(time, self._zone).date()
        starts = (datetime.combine(today + timedelta(days), self._at, self._zone).timestamp() for days in (0, 1))
        return next(start for start in starts if start > time)


class _Answers(Audience):
    def __init__(self, zone: ZoneInfo) -> None:
        self.days = Days()
        self._zone = zone
        self._answered: set[int] = set()

    def committed(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.seconds is not None and event.job.id not in self._answered:
                self._answered.add(event.job.id)
                self.days.note(datetime.fromtimestamp(event.time, self._zone).date(), event, of_monitor=True)


def days_of_element(
    flow: Flow,
    name: str,
    year: int,
    overrides: Overrides,
    plugins: Plugins,
    at: time = _NOON,
    variables: Mapping[str, object] | None = None,
) -> Days:
    """The element's own script is not run."""
    element = flow.elements[name]
    if not isinstance(work := element.work, ScriptWork):
        raise StepwellError(f"element '{name}' has no script")
    if element.lacks:
        raise ConfigurationError(*element.lacks)
    work = replace(work, script=replace(work.script, runtime=NOTHING))
    starts = Starts(Daily(at, flow.timezone), Arrival(variables=values.pack(variables or {})), catch_up=False)
    elements = (
        Element(name, element.place, work, open_routes=True),
        Element(f"{name}, daily", element.place, starts, {"success": (name,)}),
    )
    daily = Flow(flow.name, flow.place, flow.folder, flow.timezone, {each.name: each for each in elements})
    answers = _Answers(zone := ZoneInfo(flow.timezone))
    start, end = (datetime(each, 1, 1, tzinfo=zone).timestamp() for each in (year, year + 1))
    rehearse([daily], overrides, plugins, start, end, answers)
    return answers.days
