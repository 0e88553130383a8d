"""`CHAIN,ID.order.xml`."""

from typing import NamedTuple

from stepwell.errors import Problem
from stepwell_plugins.jobscheduler import builtin
from stepwell_plugins.jobscheduler.commands import read_order
from stepwell_plugins.jobscheduler.live.chains import Chains
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.folder import Folder, absolute
from stepwell_plugins.jobscheduler.live.jobs import wants_of
from stepwell_plugins.jobscheduler.live.schedules import Schedules
from stepwell_plugins.jobscheduler.markup import Tag
from stepwell_plugins.jobscheduler.run_time import RunTime
from stepwell_plugins.jobscheduler.spec import Command


class Permanent(NamedTuple):
    tag: Tag
    order: Command
    run_time: RunTime | None
    lacks: tuple[Problem, ...] = ()


class Orders:
    def __init__(self, folder: Folder, schedules: Schedules, chains: Chains) -> None:
        self._folder = folder
        self._schedules = schedules
        self._chains = chains

    def read(self, entry: Entry) -> Permanent | None:
        folder = self._folder
        tag = folder.read(entry)
        chain_name, comma, order_id = entry.name.partition(",")
        if not (comma and order_id):
            tag.fail("the file must be called CHAIN,ID.order.xml")
        if tag.get("id") not in (None, order_id):
            tag.fail(f"SCHEDULER-436 the id must be '{order_id}', as in the file's name")
        if (
            absolute(tag.get("job_chain") or chain_name, entry.folder).lower()
            != absolute(chain_name, entry.folder).lower()
        ):
            tag.fail(f"SCHEDULER-437 the job chain must be '{chain_name}', as in the file's name")
        if tag.get("at"):
            tag.fail("`at` is not supported in an order file; write <run_time><at at=.../></run_time>")
        tag.element.set("job_chain", chain_name)
        live = folder.follow(tag, "job_chain", "job_chain", entry.folder, self._chains.read)
        if not live:
            return None
        for attribute in ("state", "end_state"):
            live.check_state(tag, attribute)
        built_in = {part.built_in for job in live.jobs for part in job.parts} - {None, builtin.NOTHING, builtin.SINK}
        may_expand = bool(built_in) or live.lacks_files  # the order keeps these values until the missing job comes
        parameters: dict[str, tuple[str, Tag]] = {}
        for holder in (*tag.all("payload"), tag):
            parameters |= folder.parameters(holder, entry.folder, keep_unknown=may_expand)
        folder.wants += wants_of(parameters, not built_in.isdisjoint(builtin.WRITERS.values()))
        order = read_order(tag, {name: value for name, (value, _) in parameters.items()})
        order.id = order_id
        with folder.needs() as lacks:
            run_time = self._schedules.run_time(given, entry) if (given := tag.one("run_time")) else None
        return Permanent(tag, order, run_time, tuple(lacks))
