from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.extensions import Runtime
from stepwell.hookspecs import hookimpl

if TYPE_CHECKING:
    from stepwell.flow.model import ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script


class PythonRuntime(Runtime):
    name = "python"
    suffixes = (".py",)
    preloads = ("stepwell_plugins.python.program",)
    starter = Path(__file__).with_name("starter") / "count.py"

    def describe(self) -> str:
        import platform
        from importlib.metadata import version

        return f"Python {platform.python_version()}, RestrictedPython {version('RestrictedPython')}"

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell_plugins.python.snapshot import Snapshot

        return Snapshot(request).script(self.name, "stepwell_plugins.python.program:PythonProgram")


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [PythonRuntime()]
