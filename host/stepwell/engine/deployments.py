"""Brings flows into a running engine, swaps them for new versions, and takes them out."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from stepwell.engine import staffing
from stepwell.engine.crew import Crew
from stepwell.engine.lane import Lane
from stepwell.engine.observer import Notice
from stepwell.engine.port import BehaviourLane
from stepwell.engine.script_lane import ScriptLane
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import StepwellError
from stepwell.flow.model import Flow
from stepwell.flow.neighbours import Neighbours
from stepwell.store.transaction import Transaction

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine


@dataclass(eq=False)
class Deployment:
    """One version of a flow, with its workers."""

    flow: Flow
    crews: list[Crew]
    lanes: list[Lane] = field(default_factory=list)


class Deployments:
    def __init__(self, engine: Engine) -> None:
        self.running: dict[str, Deployment] = {}
        self.lanes: dict[tuple[str, str], Lane] = {}  # of the running versions
        self.is_handing_over = False
        self._engine = engine
        self._all: list[Deployment] = []  # also those that are starting or ending
        self._recovered: set[str] = set()
        self._facts: dict[tuple[str, str], list[bytes]] | None = None
        self._preparing = asyncio.Semaphore(engine.cores + 1)
        self._shared_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def crews(self) -> Iterable[Crew]:
        return (crew for deployment in self._all for crew in deployment.crews)

    def facts(self, scope: str, key: str) -> bytes:
        """What the running flows of a scope say under that key, as a JSON array."""
        if self._facts is None:
            self._facts = {}
            for flow in (self.running[name].flow for name in sorted(self.running)):
                for each, said in flow.facts.items():
                    self._facts.setdefault((flow.shared_scope, each), []).extend(said)
        return b"[%b]" % b",".join(self._facts.get((scope, key), ()))

    async def prepare(self, flows: Sequence[Flow]) -> list[Deployment | FlowRefused]:
        """Load each flow's scripts in workers. Whatever runs goes on meanwhile."""
        neighbours = Neighbours([*(each.flow for each in self.running.values()), *flows], self._engine.overrides)
        return await _all_of(self._prepare(flow, neighbours) for flow in flows)

    async def _prepare(self, flow: Flow, neighbours: Neighbours) -> Deployment | FlowRefused:
        engine = self._engine
        try:
            rosters = await asyncio.to_thread(
                staffing.plan, flow, engine.overrides, engine.plugins, engine.database.folder, neighbours
            )
            crews = [Crew(engine, roster) for roster in rosters]
        except FlowRefused as reason:
            return reason
        except StepwellError as reason:
            return FlowRefused([reason])
        except Exception as error:  # not even a fault in a runtime's reader may end the host
            return FlowRefused([StepwellError(f"{flow.place}: cannot load its scripts: {error!r}")])
        in_host = [BehaviourLane(engine, flow, flow.elements[name], each) for name, each in flow.behaviours.items()]
        deployment = Deployment(flow, crews, list(in_host))
        self._all.append(deployment)
        for lane in in_host:
            if lane.behaviour.references:  # a worker can be given only a folder that is there
                await lane.start()
        if reasons := [reason for reason in await _all_of(map(self._hire, deployment.crews)) if reason]:
            await self._close(deployment)
            return FlowRefused(reasons)
        turn = self._shared_turns[flow.shared_scope]
        for crew in deployment.crews:
            deployment.lanes += (ScriptLane(engine, flow, setup, crew, turn) for setup in crew.roster.elements)
        return deployment

    async def _hire(self, crew: Crew) -> FlowRefused | None:
        try:
            async with self._preparing:
                await crew.prepare()
        except FlowRefused as reason:
            return reason
        self._engine.workforce.trim(self.crews)
        return None

    def activate(self, deployments: Iterable[Deployment]) -> None:
        """An element's new version starts as soon as the old one has finished what it was doing."""
        engine = self._engine
        for deployment in deployments:
            name = deployment.flow.name
            self.retire(name)
            self.running[name], engine.flows[name] = deployment, deployment.flow
            for lane in deployment.lanes:
                self.lanes[name, lane.element.name] = lane
            engine.report(name, "", None)
        if fresh := self.running.keys() - self._recovered:
            self._recovered |= fresh
            engine.ledger.commit_later(lambda changes: self._recover(changes, fresh))
            engine.ledger.flush()
        engine.on_lanes_changed()
        self.hand_over()

    def retire(self, name: str) -> None:
        """Its running steps finish. Its jobs stay where they are."""
        self._facts = None
        if former := self.running.pop(name, None):
            for lane in former.lanes:
                lane.state = "ending"
                del self.lanes[name, lane.element.name]

    def hand_over(self) -> None:
        """Close the lanes that have ended, and open those that waited for them."""
        busy = set()
        for deployment in list(self._all):
            for lane in (each for each in deployment.lanes if each.state == "ending"):
                if lane.is_quiet:
                    lane.close()
                else:
                    busy.add((lane.flow.name, lane.element.name))
            if deployment.lanes and all(lane.state == "closed" for lane in deployment.lanes):
                deployment.lanes.clear()
                self._engine.spawn(self._close(deployment))
        self.is_handing_over = bool(busy)
        for key, lane in self.lanes.items():
            if lane.state == "new" and key not in busy:
                lane.open()

    def _recover(self, changes: Transaction, flows: set[str]) -> None:
        database = self._engine.database
        for job in [job for job in database.jobs("running") if job.flow in flows]:
            lane = self.lanes.get((job.flow, job.element))
            if isinstance(lane, ScriptLane) and not lane.reruns:
                lane.router.apply(changes, lane.interrupted(job, "the host stopped while the step ran"))
            elif lane:
                job.status = "waiting"
                changes.save(job)
        for (flow, element), lane in self.lanes.items():
            if flow in flows and isinstance(lane, ScriptLane) and lane.arrives_again:
                for job in (job for job in database.held(flow, element) if job.due is None):
                    job.status = "waiting"
                    changes.save(job)

    def warn_of_stranded_jobs(self, queues: dict[tuple[str, str], int]) -> None:
        for (flow, element), count in queues.items():
            if (flow, element) not in self.lanes and (flow in self.running or flow not in self._engine.flows):
                way_out = "put the element back" if flow in self.running else f"if it was renamed, set `name: {flow}`"
                message = f"{count} jobs wait here, but no flow has this; {way_out}"
                self._engine.notify(Notice("warning", flow, element, message))

    async def _close(self, deployment: Deployment) -> None:
        for lane in deployment.lanes:
            if lane.state != "closed":
                lane.close()
        await asyncio.gather(*(crew.close() for crew in deployment.crews))
        self._all.remove(deployment)

    async def close(self) -> None:
        await asyncio.gather(*map(self._close, list(self._all)))


async def _all_of(work: Iterable[Coroutine[Any, Any, Any]]) -> list[Any]:
    """Like gather, but an exception waits for the others, so that no worker is left half started."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException) and not isinstance(result, FlowRefused):
            raise result
    return results
