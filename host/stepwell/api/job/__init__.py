"""`Job`, put together from a part for each of its concerns."""

from __future__ import annotations  # or `inspect.signature` would fail on `Step`, which imports this module

import random
from datetime import datetime
from typing import TYPE_CHECKING

from stepwell.api.job.connections import Connections
from stepwell.api.job.datasets import Datasets
from stepwell.api.job.ticket import TicketInfo
from stepwell.api.occurrence import Occurrence, type_of

if TYPE_CHECKING:
    from stepwell.api.step import Step

_NEW_FAMILIES = 1 << 52, 1 << 53  # above every job id, which is what names the other families


class Job(Datasets, TicketInfo, Connections):
    """A file, a folder or just variables, on its way through a flow.

    Nothing that a script does to a job takes effect until the step has ended.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.name}>"

    def is_same_family(self, other: Job) -> bool:
        """Whether both stem from the same original job."""
        return self._family_id() == other._family_id()

    def start_new_family(self) -> None:
        """Make the job an original."""
        self._require_live()
        self._family = random.SystemRandom().randrange(*_NEW_FAMILIES)

    def join_family(self, other: Job) -> None:
        """Make the job one of the other's family."""
        self._require_live()
        self._family = other._family_id()

    def get_jobs_in_family(self, other: Job | None = None) -> list[Job]:
        """Read-only views of the unfinished jobs in this job's family, or in the other's."""
        family = (other or self)._family_id()
        records = {record.id: record for record in self._step._context.ask("family", str(family)).jobs}
        for job in self._step._jobs():  # this step may have changed who belongs
            records.pop(job.id, None)
            if job.id and job._family_id() == family:
                records[job.id] = job._ticket().applied_to(job._record)
        views = [Job(record, self._step) for _, record in sorted(records.items())]
        for view in views:
            view._freeze()
        return views

    def get_occurrences(self, kind: str | None = None) -> list[Occurrence]:
        """What has happened to the job, oldest first: all of it, or that of one type."""
        self._require_live()
        happenings = self._step._context.ask("trail", str(self.id)).happenings if self.id else []
        return [
            Occurrence(each, self._step) for each in happenings if (found := type_of(each)) and kind in (None, found)
        ]

    def get_most_recent_occurrence(self, kind: str | None = None) -> Occurrence | None:
        """The last of those, or null."""
        return next(reversed(self.get_occurrences(kind)), None)

    def get_last_occurrence(self, kind: str | None = None) -> Occurrence | None:
        """The same as `get_most_recent_occurrence`."""
        return self.get_most_recent_occurrence(kind)

    def get_variable_as_string(self, variable: str, step: Step | None = None) -> str | None:
        """The text of a variable such as `[Job.Name]`; null if it is unknown or empty. Some need the step."""
        from stepwell import variables

        self._require_live()
        return variables.as_string(variable, self, step)

    def get_variable_as_number(self, variable: str, step: Step | None = None) -> float | None:
        """The same, read as a decimal number or a fraction."""
        from stepwell import variables

        self._require_live()
        return variables.as_number(variable, self, step)

    def get_variable_as_boolean(self, variable: str, step: Step | None = None) -> bool | None:
        """The same, read as true or false."""
        from stepwell import variables

        self._require_live()
        return variables.as_boolean(variable, self, step)

    def get_variable_as_date(self, variable: str, step: Step | None = None) -> datetime | None:
        """The same, read as an ISO 8601 date."""
        from stepwell import variables

        self._require_live()
        return variables.as_date(variable, self, step)

    def _family_id(self) -> int:
        if not (self._family or self.id):
            self.start_new_family()
        return self._family or self.id
