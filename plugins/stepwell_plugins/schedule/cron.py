from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from stepwell import values
from stepwell.extensions import ElementKind
from stepwell.flow.model import Arrival, Behaviour
from stepwell.flow.settings import JsonObject, Settings, TimeZone
from stepwell_plugins.schedule.starts import Starts

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _expression(text: str) -> str:
    expression = _NICKNAMES.get(text.lower(), text)
    try:
        CronSim(expression, datetime(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(f"'{text}' is not a cron expression ({error}); write it like '30 6 * * mon-fri'") from None
    return expression


class ScheduleSettings(Settings):
    schedule: Annotated[str, AfterValidator(_expression)]
    timezone: TimeZone | None = None
    variables: JsonObject = {}
    missed: Literal["run_once", "skip"] = "run_once"


class Cron:
    def __init__(self, expression: str, timezone: str) -> None:
        self.identity = f"{expression} {timezone}"
        self._expression = expression
        self._zone = ZoneInfo(timezone)

    def next_after(self, time: float) -> float | None:
        starts = (each.timestamp() for each in CronSim(self._expression, datetime.fromtimestamp(time, self._zone)))
        return next((start for start in starts if start > time), None)  # in a repeated hour, the first may be past


class ScheduleKind(ElementKind):
    key = "schedule"
    settings = ScheduleSettings
    is_source = True

    def build(self, settings: ScheduleSettings, folder: Path, timezone: str) -> Behaviour:
        timetable = Cron(settings.schedule, settings.timezone or timezone)
        return Starts(timetable, Arrival(variables=values.pack(settings.variables)), settings.missed == "run_once")
