from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.extensions import Runtime
from stepwell.hookspecs import hookimpl

if TYPE_CHECKING:
    from stepwell.flow.model import ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script


class JavaScriptRuntime(Runtime):
    name = "javascript"
    suffixes = (".js", ".mjs", ".cjs")
    preloads = ("stepwell_plugins.javascript.program",)
    starter = Path(__file__).with_name("starter") / "count.js"

    def describe(self) -> str:
        from importlib.metadata import version

        return f"QuickJS in dukpy {version('dukpy')}"

    def editor_files(self, plugins: Plugins) -> dict[str, bytes]:
        from stepwell_plugins.javascript import declarations

        return declarations.files()

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell_plugins.javascript.snapshot import Snapshot

        foreign = tuple(suffix for other in plugins.runtimes if other is not self for suffix in other.suffixes)
        return Snapshot(request, foreign).script(self.name, "stepwell_plugins.javascript.program:JavaScriptProgram")


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [JavaScriptRuntime()]
