"""Has workers load the scripts of flows, as a host does when it starts, and runs no job."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby

from stepwell.engine.staffing import FlowRefused
from stepwell.errors import Place, Problem
from stepwell.flow.model import Element, Flow, Overrides, ScriptWork
from stepwell.plugins import Plugins
from stepwell_plugins.porting.rehearsal import Audience, rehearse

_PLACED = re.compile(r"(?P<file>[^:\n]+?\.\w+)(?::(?P<line>\d+))?: (?P<cause>.*)")
_FLOWS_AT_ONCE = 50

Verdicts = Iterator[tuple[Flow, list[Problem]]]


class _Loading(Audience):
    """Stops the engine when its workers have loaded their scripts, before any job or timer."""

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        self.stop()


def load_each(flows: Sequence[Flow], overrides: Overrides, plugins: Plugins) -> Verdicts:
    """To start a worker costs far more than to load a script, so flows from one folder first try to share workers."""

    def load(group: Sequence[Flow]) -> Verdicts:
        if not group:
            return
        problems = _problems_of(_as_one(group) if group[1:] else group[0], overrides, plugins)
        if not (problems and group[1:]):
            yield from ((flow, problems) for flow in group)
            return
        # Only a flow that is loaded alone is ever refused.
        blamed = {os.path.abspath(problem.place.file) for problem in problems}
        suspects = {flow.name: flow for flow in group if not blamed.isdisjoint(map(os.path.abspath, flow.files))}
        if suspects:
            parts = [*([flow] for flow in suspects.values()), [flow for flow in group if flow.name not in suspects]]
        else:
            parts = [list(group[::2]), list(group[1::2])]
        for part in parts:
            yield from load(part)

    for _, alike in groupby(flows, lambda flow: flow.origin or flow.name):
        for group in batched(alike, _FLOWS_AT_ONCE, strict=False):
            yield from load(group)


def _as_one(flows: Sequence[Flow]) -> Flow:
    elements = (
        Element(f"{number}/{each.name}", each.place, each.work, open_routes=True)
        for number, flow in enumerate(flows)
        for each in flow.elements.values()
        if isinstance(each.work, ScriptWork) or each.work.references
    )
    files = tuple(dict.fromkeys(file for flow in flows for file in flow.files))
    return replace(flows[0], elements={each.name: each for each in elements} or flows[0].elements, files=files)


def _problems_of(flow: Flow, overrides: Overrides, plugins: Plugins) -> list[Problem]:
    try:
        rehearse([flow], overrides, plugins, time.time(), time.time() + 1, _Loading())
    except FlowRefused as refusal:
        return list(_problems_in(str(refusal), flow.place))
    return []


def _problems_in(message: str, otherwise: Place) -> Iterator[Problem]:
    """Workers and compilers report in text. A line that names no file goes on from the one before."""
    for part in re.split(r"\n(?=[^\s:][^:\n]*?\.\w+(?::\d+)?: )", message):
        if placed := _PLACED.match(part):
            place = Place(placed["file"], int(placed["line"]) if placed["line"] else None)
            yield Problem(place, part[placed.start("cause") :])
        else:
            yield Problem(otherwise, part)
