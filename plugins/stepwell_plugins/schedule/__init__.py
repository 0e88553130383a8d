"""The `schedule:` element: starts a job at the times of a cron expression."""

from stepwell.extensions import ElementKind
from stepwell.hookspecs import hookimpl


@hookimpl
def stepwell_element_kinds() -> list[ElementKind]:
    from stepwell_plugins.schedule.cron import ScheduleKind

    return [ScheduleKind()]
