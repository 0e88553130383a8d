"""The console's pages. The browser fetches the one that it shows every second, and merges in what has changed."""

from calendar import Calendar, month_name
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Annotated, Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import jinja2
import msgspec
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from stepwell import calls, values
from stepwell.cli.output import counted, safe
from stepwell.console import graph
from stepwell.console.api import from_address
from stepwell.console.metrics import Metrics
from stepwell.desk import Desk
from stepwell.engine.engine import Engine
from stepwell.errors import StepwellError
from stepwell.flow.model import Flow, ScriptWork
from stepwell.operations import NotFound, flow_named
from stepwell.overview import STATUSES, FlowState, Overview, describe, moment
from stepwell.store.search import delayed

_HERE = Path(__file__).parent
_STARTS_OF_EACH, _STARTS = 5, 60

type Facts = dict[str, Any]


class _CalendarQuery(calls.Call):
    flow: str
    element: str
    year: Annotated[int, msgspec.Meta(ge=1971, le=2200)] | None = None


def _link(page: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    return f"#/{page}?{given}" if given else f"#/{page}"


def _as_text(value: object) -> object:
    """Characters that would reorder or hide text are spelled out."""
    return "" if value is None else safe(value) if type(value) is str else value


def _short(count: int) -> str:
    return str(count) if count < 1000 else f"{count // 1000}k" if count < 10**6 else f"{count / 10**6:.1f}M"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {"link": _link, "counted": counted, "STATUSES": STATUSES, "box": graph}
    environment.filters |= {
        "number": "{:,}".format,
        "short": _short,
        "time": "{:%Y-%m-%d %H:%M:%S}".format,
        "json": lambda value: values.encode(value).decode(),
        "clip": lambda text, length: text if len(text) <= length else text[: length - 1] + "…",
    }
    return environment


class Pages:
    def __init__(self, desk: Desk, engine: Engine, metrics: Metrics) -> None:
        self._desk = desk
        self._engine = engine
        self._metrics = metrics
        self._templates = _templates()
        self._rehearsing = Lock()  # a calendar takes workers of its own

    def routes(self) -> list[BaseRoute]:
        pages = (self.overview, self.flow, self.jobs, self.job, self.schedule, self.calendar)
        return [
            Route("/", lambda _: FileResponse(_HERE / "static/index.html")),
            Mount("/static", StaticFiles(directory=_HERE / "static")),
            *(Route(f"/pages/{page.__name__}", partial(self._render, page)) for page in pages),
        ]

    def _render(self, page: Callable[[Request, Overview], Facts], request: Request) -> Response:
        status = self._desk.status(calls.GetStatus())
        try:
            name, facts = page.__name__, page(request, status)
        except (StepwellError, msgspec.ValidationError) as error:
            name, facts = "refusal", {"error": str(error)}
        template = self._templates.get_template(f"{name}.html")
        now = moment(self._desk.clock.now())
        return HTMLResponse(template.render(facts, status=status, page=name, now=now, drawing=self._drawing))

    def _drawing(self, flow: FlowState) -> Facts:
        routes: defaultdict[graph.Pair, list[str]] = defaultdict(list)
        targets: dict[str, list[str]] = {each.name: [] for each in flow.elements}
        for element in flow.elements:
            for route, ends in element.routes.items():
                for end in ends:
                    routes[element.name, end].append(route)
                    targets[element.name].append(end)
        layout, traffic = graph.lay_out(targets), self._metrics.traffic()
        connections = [
            {
                "curve": layout.curves[pair],
                "label": ", ".join(each for each in names if each != "success"),
                "taken": sum(traffic[flow.name, pair[0], each] for each in names),
            }
            for pair, names in routes.items()
        ]
        return {"layout": layout, "connections": connections}

    def overview(self, request: Request, status: Overview) -> Facts:
        return {"latest": self._desk.jobs(calls.ListJobs(limit=6))["jobs"]}

    def flow(self, request: Request, status: Overview) -> Facts:
        name = request.query_params.get("name")
        if (flow := next((each for each in status.flows if each.name == name), None)) is None:
            raise NotFound(f"there is no flow '{name}'")
        return {"flow": flow, "known": name in self._desk.flows()}

    def jobs(self, request: Request, status: Overview) -> Facts:
        call = from_address(calls.ListJobs, request)
        filters = {key: value for key in calls.Filtered.__struct_fields__ if (value := getattr(call, key))}
        flows = (flow for flow in status.flows if call.flow in (None, flow.name))
        elements = {element.name for flow in flows for element in flow.elements} | {call.element}
        found = self._desk.jobs(call)
        return {"call": call, "filters": filters, "elements": sorted(filter(None, elements)), **found}

    def job(self, request: Request, status: Overview) -> Facts:
        job = self._desk.job(from_address(calls.GetJob, request))
        flow = self._desk.flows().get(job["flow"])
        return {"job": job, "elements": list(flow.elements) if flow else []}

    def schedule(self, request: Request, status: Overview) -> Facts:
        with self._desk.database() as database:
            waiting = list(map(describe, delayed(database, 20)))
        starts = (start for flow in self._desk.flows().values() for start in self._starts(flow))
        health = {(flow.name, each.name): each.health for flow in status.flows for each in flow.elements}
        return {"starts": sorted(starts)[:_STARTS], "health": health, "waiting": waiting}

    def _starts(self, flow: Flow) -> Iterator[tuple[datetime, str, str, str]]:
        for name, behaviour in flow.behaviours.items():
            after = self._desk.clock.now()
            for _ in range(_STARTS_OF_EACH):
                if (start := behaviour.next_start(after)) is None:
                    break
                yield (
                    datetime.fromtimestamp(after := start, ZoneInfo(flow.timezone)),
                    flow.name,
                    name,
                    behaviour.summary(flow),
                )

    def calendar(self, request: Request, status: Overview) -> Facts:
        query, engine = from_address(_CalendarQuery, request), self._engine
        flow, year = flow_named(self._desk.flows(), query.flow), query.year or moment(engine.clock.now()).year
        work = flow.elements[query.element].work if query.element in flow.elements else None
        if not (isinstance(work, ScriptWork) and work.monitors):
            raise NotFound(f"'{query.element}' is no element with a monitor")
        if not engine.plugins.forecasters:
            raise StepwellError("no plugin here draws calendars")
        with self._rehearsing:
            days = engine.plugins.forecasters[0].calendar(flow, query.element, year, engine.overrides, engine.plugins)
        months = [(month_name[n], n, Calendar().monthdatescalendar(year, n)) for n in range(1, 13)]
        monitors = [each.target for each in work.monitors]
        return {
            "query": query,
            "year": year,
            "months": months,
            "marks": _marks(days),
            "days": days,
            "monitors": monitors,
        }


def _marks(days: Mapping[str, Any]) -> dict[str, str]:
    marks = {str(day): kind for kind in ("allowed", "assumed") for day in days[kind]}
    return marks | {str(each["day"]): "fails" for each in days["failed"]}
