"""Prometheus metrics. Steps are counted in plain dictionaries, because that happens on the engine's loop."""

import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from stepwell import calls
from stepwell.desk import Desk
from stepwell.hookspecs import hookimpl
from stepwell.store.transaction import Event

_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0)
_PLACE = ["flow", "element"]


class Metrics(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._events: defaultdict[tuple[str, str, str, str | None], int] = defaultdict(int)
        self._durations: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0] * (len(_BOUNDS) + 2))
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    @hookimpl
    def stepwell_committed(self, events: Sequence[Event]) -> None:
        for event in events:
            self._events[event.job.flow, event.element, event.outcome, event.route] += 1
            if event.seconds is not None:
                buckets_and_sum = self._durations[event.job.flow, event.element]
                buckets_and_sum[bisect_left(_BOUNDS, event.seconds)] += 1
                buckets_and_sum[-1] += event.seconds

    def traffic(self) -> Counter[tuple[str, str, str | None]]:
        """How often each route of each element has been taken since the host started."""
        taken: Counter[tuple[str, str, str | None]] = Counter()
        for (flow, element, _, route), count in self._events.copy().items():
            taken[flow, element, route] += count
        return taken

    def serve(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type="text/plain; version=0.0.4")

    def collect(self) -> Iterator[Metric]:
        yield from self._state()
        events = CounterMetricFamily("stepwell_events", "What happened to jobs.", labels=[*_PLACE, "outcome", "route"])
        for (flow, element, outcome, route), count in self._events.copy().items():
            events.add_metric([flow, element, outcome, route or ""], count)
        durations = HistogramMetricFamily("stepwell_step_seconds", "How long scripts ran.", labels=_PLACE)
        for place, (*buckets, total) in self._durations.copy().items():
            durations.add_metric(
                place, list(zip((*map(str, _BOUNDS), "+Inf"), accumulate(buckets), strict=True)), total
            )
        yield from (events, durations)

    def _state(self) -> Iterator[Metric]:
        jobs = GaugeMetricFamily("stepwell_jobs", "Jobs in the state folder.", labels=[*_PLACE, "status"])
        waits = GaugeMetricFamily("stepwell_queue_seconds", "How long the next job has waited.", labels=_PLACE)
        paused = GaugeMetricFamily("stepwell_paused", "1 if an operator has paused it.", labels=_PLACE)
        problem = GaugeMetricFamily("stepwell_problem", "1 if it is broken, halted or removed.", labels=_PLACE)
        flows, now = self._desk.status(calls.GetStatus()).flows, self._desk.clock.now()
        with self._desk.database() as database:
            for flow in flows:
                problem.add_metric([flow.name, ""], flow.reason is not None)
                for element in flow.elements:
                    place = [flow.name, element.name]
                    for status, count in element.jobs.items():
                        jobs.add_metric([*place, status], count)
                    first = database.next_waiting(flow.name, element.name, 1, ())
                    waits.add_metric(place, max(now - first[0].updated, 0) if first else 0)
                    paused.add_metric(place, element.health == "paused")
                    problem.add_metric(place, element.health not in ("ok", "paused"))
            disk, size = os.statvfs(database.folder.path), os.path.getsize(database.folder.database)
        yield from (jobs, waits, paused, problem)
        yield GaugeMetricFamily("stepwell_database_bytes", "The size of the database.", size)
        yield GaugeMetricFamily("stepwell_disk_free_bytes", "Room for the state folder.", disk.f_bavail * disk.f_frsize)
