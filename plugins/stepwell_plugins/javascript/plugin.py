from stepwell import scripts
from stepwell.extensions import Runtime
from stepwell.flow.model import ScriptRequest
from stepwell.hookspecs import hookimpl
from stepwell.plugins import Plugins
from stepwell.protocol import Script


class JavaScriptRuntime(Runtime):
    name = "javascript"
    suffixes = (".js",)

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        files = (*(name for name in request.libraries if not name.lower().endswith(".py")), request.target)
        sources = tuple(scripts.read_source(request, name) for name in files)
        loader = "stepwell_plugins.javascript.program:JavaScriptProgram"
        return Script(self.name, loader, request.target, sources, files=scripts.real_paths(request, *files))


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [JavaScriptRuntime()]
