"""From a workflow file, or a folder of an export, to flows."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from zoneinfo import available_timezones

from stepwell.errors import ConfigurationError, Place, Problem, ScriptError, did_you_mean
from stepwell.flow.grants import resolve
from stepwell.flow.model import Element, Flow, Overrides, Project, Want
from stepwell.flow.zones import machine_time_zone
from stepwell_plugins.folders.intake import Intake
from stepwell_plugins.js7.definition import Control, Parameter, Site
from stepwell_plugins.js7.expressions.evaluation import Scope, regex
from stepwell_plugins.js7.workflow import document, jobs
from stepwell_plugins.js7.workflow.document import Node
from stepwell_plugins.js7.workflow.files import name_and_kind, workflow_files
from stepwell_plugins.js7.workflow.instructions import Layout
from stepwell_plugins.js7.workflow.inventory import DESCRIPTIVE, Inventory, expression, is_constant, short
from stepwell_plugins.porting.sidecar import NAME, Sidecar

_TYPES = ("String", "Number", "Boolean", "List", "Map", "Object", "Any")
_FORM_HINTS = ("facet", "list", "message", "description")
_time_zones = cache(available_timezones)


def load(path: Path, overrides: Overrides) -> Project:
    folder = path if path.is_dir() else path.parent
    try:
        return _ProjectReader(folder, overrides).read(path)
    except ConfigurationError as error:
        return Project((), error.problems)


class _ProjectReader:
    def __init__(self, folder: Path, overrides: Overrides) -> None:
        self._sidecar = Sidecar.read(folder)
        self._inventory = Inventory(folder)
        self._overrides = overrides
        self._files = (*self._inventory.files, *self._sidecar.files)
        self._problems: list[Problem] = []
        self._wants: list[Want] = []
        self._job_names: set[str] = set()
        self._sources: dict[str, list[Node]] = {}
        for file in (*self._inventory.of_kind("fileordersource"), *self._inventory.of_kind("filewatch")):
            node = document.read(file, [])  # or a workflow would run without it, and its files would lie there
            self._sources.setdefault(short(node.need("workflowName|workflowPath", str, "")), []).append(node)

    def read(self, path: Path) -> Project:
        flows: dict[str, Flow] = {}
        for file in workflow_files(path):
            problems: list[Problem] = []
            self._inventory.forget()
            try:
                flow = self._flow(file, document.read(file, problems))
            except ConfigurationError as error:
                problems += error.problems
            else:
                if flow.name in flows:
                    problems.append(
                        Problem(flow.place, f"{flows[flow.name].place.file} has the name '{flow.name}' already")
                    )
                if all(problem.warning for problem in problems):
                    flows[flow.name] = flow
            self._problems += sorted(problems, key=lambda problem: (problem.place.file, problem.place.line or 0))
        if path.is_dir():
            self._problems += self._leftovers()
        for file in self._inventory.of_kind("schedule"):
            cause = "JS7's schedules are not run; start orders with `stepwell submit`"
            self._problems.append(Problem(Place(str(file), 1), cause, warning=True))
        return Project(tuple(flows.values()), tuple(dict.fromkeys(self._problems)), tuple(self._wants))

    def _leftovers(self) -> Iterator[Problem]:
        yield from self._sidecar.unknown_jobs(self._job_names)
        for name, nodes in self._sources.items():
            yield from (Problem(node.place("workflowName"), f"there is no usable workflow '{name}'") for node in nodes)

    def _flow(self, file: Path, node: Node) -> Flow:
        inner = file.absolute().relative_to(self._sidecar.folder).parent / name_and_kind(file)[0]
        path = node.take("path|name", str) or f"/{os.fsencode(inner).decode(errors='replace')}"
        layout = Layout(node, Site(path, node.take("versionId", str, "")), self._inventory, self._sidecar)
        if "instructions" not in node:
            node.complain("", "'instructions' is missing")
        start = layout.build(node, _preparation(node))
        for source in self._sources.pop(short(path), ()):
            name = layout.claim(name_and_kind(Path(source.file))[0])
            if intake := self._intake(source):
                layout.elements[name] = Element(name, source.place(), intake, {"success": (start,)})
            node.problems += source.problems
        self._job_names |= {*layout.jobs, *node.child("jobs")}
        flow = Flow(
            short(path),
            node.place(),
            self._sidecar.folder,
            self._time_zone(node),
            layout.elements,
            files=self._files,
            blockers=tuple(self._unstated_grants(layout))[:1],
        )
        node.finish("a workflow", DESCRIPTIVE, ("calendarPath", "dayOffset", "deleteOrderWhenFailed"))
        node.problems += flow.check()
        return flow

    def _time_zone(self, node: Node) -> str:
        if (zone := node.take("timeZone", str)) and zone not in (known := _time_zones()):
            node.complain("timeZone", f"unknown time zone '{zone}'{did_you_mean(zone, known, list_all=False)}")
        return zone or self._sidecar.settings.timezone or machine_time_zone()

    def _unstated_grants(self, layout: Layout) -> Iterator[Problem]:
        for name, request in layout.jobs.items():
            if jobs.can_swallow_refusals(request):
                yield from self._sidecar.unstated_grants(name, request.place, self._overrides)

    def _intake(self, source: Node) -> Intake | None:
        """The file stays where it is, and is not taken again until it has gone."""
        key = source.key("directoryExpr|directory")
        directory = source.need(key, str, "")
        pattern, delay = source.take("pattern", str), source.take("delay", float)
        source.finish(
            "a file order source",
            (*DESCRIPTIVE, "agentName", "agentPath", "timeZone", "tags"),
            ("orderIdExpression", "priority"),
        )
        try:
            if key == "directoryExpr" and directory:
                scope = Scope({**os.environ, **self._sidecar.settings.env})
                directory = expression(source, key).text(scope) or ""
            compiled = regex(pattern or ".*")
        except ScriptError as error:
            source.complain(key, str(error).removeprefix(f"{source.place(key)}: "))
            return None
        except ValueError as error:
            source.complain("pattern", str(error))
            return None
        directory = self._sidecar.mapped(directory, self._overrides)
        if "\0" in directory or "\\" in directory or directory[1:2] == ":" or not directory:
            source.complain(key, f"'{directory}' is no folder on this machine; map it under `map_path:` in {NAME}")
            return None
        folder = resolve(self._sidecar.folder, directory)
        self._wants.append(Want(source.place(key), "write", folder))  # to move or delete each file
        return Intake(folder, lambda name: bool(compiled.fullmatch(name)), delay and max(delay, 0), leave=True)


def _preparation(workflow: Node) -> Control:
    node = workflow.child("orderPreparation|orderRequirements")
    listed = node.child("parameters")
    allows = node.take("allowUndeclared", bool, not node)
    if isinstance(listed.get("allowUndeclared"), bool):  # where older engines keep it
        allows = listed.pop("allowUndeclared")
    control = Control("Start", str(node.place()), parameters=_parameters(listed), allows_undeclared=allows)
    node.finish("orderPreparation")
    return control


def _parameters(listed: Node) -> dict[str, Parameter]:
    parameters = {}
    for name, node in listed.children():
        key = node.key("final|default")
        value = None if node.get(key) is None else expression(node, key)
        kind = node["type"].get("TYPE") if isinstance(node.get(node.key("type")), Node) else node.take("type", str)
        if kind not in (None, *_TYPES):
            node.complain("type", f"there is no type '{kind}'{did_you_mean(str(kind), _TYPES)}")
        members = _parameters(node.child("listParameters"))
        parameters[name] = Parameter(
            kind, value, key == "final" and bool(value), bool(value and is_constant(value)), members
        )
        node.finish(f"parameter '{name}'", _FORM_HINTS)
    return parameters
