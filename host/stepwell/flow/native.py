"""Reads a `flow.yaml` into the model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stepwell import scripts
from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.extensions import ElementKind
from stepwell.flow.document import Document, Location
from stepwell.flow.links import links_from, with_links
from stepwell.flow.model import Behaviour, Element, Flow, LockUse, Retry, ScriptRequest, ScriptWork
from stepwell.flow.settings import FlowSettings, Routing, ScriptSettings
from stepwell.flow.zones import machine_time_zone
from stepwell.plugins import Plugins

_SCRIPT_KEYS = ("script", "class")


def read_flow(file: Path, plugins: Plugins) -> Flow:
    """Raise ConfigurationError with every mistake in the file."""
    return _FlowReader(file, plugins).read()


class _FlowReader:
    def __init__(self, file: Path, plugins: Plugins) -> None:
        self._file = file
        self._folder = Path(os.path.abspath(file.parent))
        self._document = Document(file)
        self._plugins = plugins
        self._kinds = {kind.key: kind for kind in plugins.element_kinds}
        self._timezone = "UTC"

    def read(self) -> Flow:
        document = self._document
        data = {} if document.data is None else document.data
        settings = document.validate(FlowSettings, data, ())
        # The elements are checked even if the top level is wrong, so that every mistake shows at once.
        found = data.get("elements") if isinstance(data, dict) else None
        entries: Mapping[str, Any] = found if isinstance(found, dict) else {}
        self._timezone = (settings and settings.timezone) or machine_time_zone()
        elements = {name: element for name in entries if (element := self._element(name, entries))}
        if settings and settings.on_failure:
            self._check_target(("on_failure",), settings.on_failure, entries)
        flow = Flow(
            (settings and settings.name) or os.fsencode(self._folder.name).decode(errors="replace"),
            document.place(("name",)),
            self._folder,
            self._timezone,
            elements,
            settings.on_failure if settings else None,
            (self._file.absolute(),),
            tuple(settings.users) if settings and settings.users is not None else None,
        )
        for name, behaviour in flow.behaviours.items():
            for cause in behaviour.check(flow):
                document.complain(("elements", name), cause)
        if document.problems:
            raise ConfigurationError(*sorted(document.problems, key=lambda problem: problem.place.line or 0))
        return flow

    def _element(self, name: str, entries: Mapping[str, Any]) -> Element | None:
        document, at, data = self._document, ("elements", name), entries[name]
        every_kind = (*_SCRIPT_KEYS, *self._kinds)
        if not isinstance(data, dict):
            document.complain(at, f"element '{name}' needs keys, one of them: {', '.join(every_kind)}")
            return None
        keys = [key for key in data if key in every_kind]
        kind = self._kinds.get(keys[0]) if keys else None
        routes = self._routes(name, kind, entries)
        own = {key: value for key, value in data.items() if key != "to"}
        if len(keys) > 1:
            document.complain((*at, keys[1]), f"element '{name}' cannot be both '{keys[0]}' and '{keys[1]}'")
        elif not keys:
            guesses = filter(None, (did_you_mean(key, every_kind, list_all=False) for key in own))
            document.complain(at, f"element '{name}' needs one of: {', '.join(every_kind)}{next(guesses, '')}")
        elif kind is None:
            settings = document.validate(ScriptSettings, own, at, others=("to",))
            self._check_scripts(own, at)
            for position, connection in enumerate(settings.connections if settings else ()):
                self._check_target((*at, "connections", position, "to"), connection.to, entries)
            return self._script_element(name, settings, routes) if settings else None
        elif chosen := document.validate(kind.settings, own, at, others=("to",)):
            behaviour: Behaviour = kind.build(chosen, self._folder, self._timezone)
            return Element(name, document.place(at), behaviour, routes)
        return None

    def _routes(self, name: str, kind: ElementKind | None, entries: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
        document, at = self._document, ("elements", name, "to")
        given = {key: value for key, value in entries[name].items() if key == "to"}
        if not (routing := document.validate(Routing, given, at[:-1])):
            return {}
        for route, targets in routing.to.items():
            for position, target in enumerate(targets):
                listed = (*at, route, position) if isinstance(given["to"], dict) else (*at, position)
                self._check_target(listed, target, entries)
        if kind and kind.is_source and not routing.to.get("success"):
            document.complain(at, f"element '{name}' needs `to:`, the element that its jobs go to")
        elif kind and kind.is_source and (unused := [route for route in routing.to if route != "success"]):
            document.complain((*at, unused[0]), f"no job would take '{unused[0]}': only a script can choose a route")
        if kind and kind.is_end and routing.to:
            document.complain(at, f"jobs end at '{name}'; to send them on as well, list both under the `to:` before it")
        return {route: tuple(targets) for route, targets in routing.to.items() if targets}

    def _check_target(self, at: Location, target: str, entries: Mapping[str, Any]) -> None:
        if target not in entries:
            self._document.complain(at, f"there is no element '{target}'{did_you_mean(target, entries)}")
        elif isinstance(entries[target], dict) and any(
            kind.is_source for key, kind in self._kinds.items() if key in entries[target]
        ):
            self._document.complain(at, f"jobs cannot go to '{target}', which makes jobs itself")

    def _check_scripts(self, data: Mapping[str, Any], at: Location) -> None:
        if not data.get("script", True) or not data.get("class", True):
            self._document.complain(at, "the script's name is missing")
        monitors = data.get("before", [])
        named: list[tuple[Location, object]] = [((*at, "script"), data.get("script"))]
        named += (
            ((*at, "before", n), each) for n, each in enumerate(monitors if isinstance(monitors, list) else [monitors])
        )
        for where, target in named:
            if not isinstance(target, str) or not target or "\0" in target:
                continue
            request = ScriptRequest(
                target, self._folder, self._document.place(where), classpath=("",) * ("classpath" in data)
            )
            try:
                scripts.runtime_for(request, self._plugins).check(request)
            except ConfigurationError as error:
                self._document.problems += error.problems

    def _script_element(self, name: str, settings: ScriptSettings, routes: dict[str, tuple[str, ...]]) -> Element:
        at, folder = ("elements", name), self._folder

        def request(target: str, key: str) -> ScriptRequest:
            place = self._document.place((*at, key))
            libraries, classpath = tuple(settings.libraries), tuple(settings.classpath)
            return ScriptRequest(
                target, folder, place, libraries, classpath, options={"java_options": settings.java_options}
            )

        work = ScriptWork(
            request(settings.script, "script") if settings.script else request(settings.class_name or "", "class"),
            tuple(request(monitor, "before") for monitor in settings.before),
            settings.args,
            arrive_again=settings.arrive_again,
            timer_interval=settings.every,
        )
        links = links_from(settings.connections)
        return Element(
            name,
            self._document.place(at),
            settings.apply(work, folder),
            with_links(routes, links),
            links,
            retry=Retry(settings.retry.times, settings.retry.delay) if settings.retry else Retry(),
            locks=tuple(map(LockUse, dict.fromkeys(settings.lock))),
            parallel=settings.parallel,
        )
