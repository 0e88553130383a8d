"""`run_time`, with the schedules that it refers to."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from stepwell.errors import ConfigurationError, Place, Problem
from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.folder import Folder
from stepwell_plugins.jobscheduler.markup import Tag, time_zone
from stepwell_plugins.jobscheduler.plans import add_holidays, read_plan
from stepwell_plugins.jobscheduler.run_time import Holidays, Plan, RunTime, Substitute


class Schedules:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def read_holidays(self) -> None:
        """Those of scheduler.xml, before any job: their files concern all."""
        with suppress(ConfigurationError):  # each job reports it
            _ = self._global_holidays

    def run_time(self, tag: Tag, owner: Entry) -> RunTime:
        zone = tag.read("time_zone", time_zone) or self._folder.timezone
        inherited = self._global_holidays if owner.kind == "job" else Holidays()
        if not tag.get("schedule"):
            return RunTime(self._plan(tag, owner, inherited), zone)
        if not (named := self._folder.follow(tag, "schedule", "schedule", owner.folder, self.read)):
            return RunTime(Plan(), zone)  # never
        entry, schedule = named
        return RunTime(self._plan(schedule, entry, inherited), zone, self._substitutes(entry, inherited))

    def read(self, entry: Entry) -> tuple[Entry, Tag]:
        tag = self._folder.read(entry)
        self._plan(tag, entry, Holidays())
        since, until = _validity(tag)
        if (since or until) and not tag.get("substitute"):
            tag.fail("SCHEDULER-467 valid_from and valid_to need `substitute`")
        if since and until and since >= until:
            tag.fail("SCHEDULER-464 valid_from must lie before valid_to")
        if tag.get("substitute"):
            self._folder.wait_for(tag, "substitute", "schedule", entry.folder)
        return entry, tag

    def _plan(self, tag: Tag, owner: Entry, inherited: Holidays) -> Plan:
        return read_plan(tag, inherited, lambda holidays: self._folder.children(holidays, owner.folder))

    def _substitutes(self, covered: Entry, inherited: Holidays) -> list[Substitute]:
        found = []
        for entry in self._standing_in.get(covered, ()):
            if not (substitute := self._folder.make(entry, self.read)):
                cause = f"what uses '{covered.path}' cannot run while this substitute has errors"
                raise ConfigurationError(Problem(Place(str(entry.file)), cause))
            _, tag = substitute
            found.append((Substitute(*_validity(tag), self._plan(tag, entry, inherited)), tag))
        found.sort(key=lambda pair: pair[0].valid_from or datetime.min)
        for (first, other), (second, tag) in pairwise(found):
            if (first.valid_to or datetime.max) > (second.valid_from or datetime.min):
                tag.fail(f"{other.place.file} stands in for '{covered.path}' at the same time")
        return [substitute for substitute, _ in found]

    @cached_property
    def _standing_in(self) -> dict[Entry | None, list[Entry]]:
        found: dict[Entry | None, list[Entry]] = {}
        for entry in self._folder.all("schedule"):
            for covered in self._folder.references(entry, "substitute")[:1]:
                found.setdefault(self._folder.find("schedule", covered, entry.folder), []).append(entry)
        return found

    @cached_property
    def _global_holidays(self) -> Holidays:
        folder, holidays = self._folder, Holidays()
        listed = (each for group in folder.configured("holidays") for each in folder.children(group, ""))
        add_holidays(holidays, [*listed, *folder.configured("holiday")])
        return holidays


def _validity(tag: Tag) -> tuple[datetime | None, datetime | None]:
    return tag.read("valid_from", times.local_date_time), tag.read("valid_to", times.local_date_time)
