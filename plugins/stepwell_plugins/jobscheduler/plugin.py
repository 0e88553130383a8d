from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.errors import Problem
from stepwell.extensions import Dialect, Loader, Runtime
from stepwell.hookspecs import hookimpl
from stepwell_plugins.porting.vendor import VendorLoader

if TYPE_CHECKING:
    from stepwell.flow.model import Overrides, Project, ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script


class LiveFolderLoader(VendorLoader):
    def finds(self, path: Path) -> bool:
        from stepwell_plugins.jobscheduler.live.entries import entries_in

        return path.is_dir() and any(entries_in(path))

    def load(self, path: Path, plugins: Plugins, overrides: Overrides) -> Project:
        from stepwell_plugins.jobscheduler.live.loader import load

        return load(path, overrides)


class LiveRuntime(Runtime):
    """Runs the jobs that the loader has read, and a monitor's own file in a native flow."""

    name = "jobscheduler"
    preloads = ("stepwell_plugins.jobscheduler.running.program", "stepwell_plugins.jobscheduler.running.javascript")

    def accepts(self, request: ScriptRequest) -> bool:
        return request.target.lower().endswith(".monitor.xml")

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell_plugins.jobscheduler import preparing
        from stepwell_plugins.jobscheduler.live.code import monitor_file

        if "job" in request.options:
            return preparing.prepare_job(request, plugins)
        return preparing.prepare_monitor(monitor_file(request), plugins)


class LiveScripts(Dialect):
    runtime = LiveRuntime.name

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        from stepwell_plugins.jobscheduler import preparing

        return preparing.likely_bugs(script, request)


class PortedJavaScript(Dialect):
    runtime = "javascript"

    def __init__(self, plugins: Plugins) -> None:
        self._plugins = plugins

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        if "spooler_" not in script.sources[-1].text:
            return None
        from stepwell_plugins.jobscheduler import preparing

        return preparing.adapt_javascript(script, request, self._plugins)

    def inspect(self, script: Script, request: ScriptRequest) -> Iterable[Problem]:
        return LiveScripts().inspect(adapted, request) if (adapted := self.adapt(script, request)) else ()


class PortedJava(Dialect):
    runtime = "java"
    library = Path(__file__).parent / "java"

    def adapt(self, script: Script, request: ScriptRequest) -> Script | None:
        from stepwell_plugins.jobscheduler.java_hooks import hooks_of

        if not (hooks := hooks_of(script.options["class"], map(Path, script.options["classpath"]))):
            return None
        from stepwell_plugins.jobscheduler import preparing

        return preparing.adapt_java(script, hooks)


@hookimpl
def stepwell_loaders() -> list[Loader]:
    return [LiveFolderLoader()]


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [LiveRuntime()]


@hookimpl
def stepwell_dialects(plugins: Plugins) -> list[Dialect]:
    return [LiveScripts(), PortedJavaScript(plugins), PortedJava()]
