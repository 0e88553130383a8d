"""A plugin for tests alone. It runs `.bare` files as JavaScript that can call the C library, as an exploit could."""

import stepwell_plugins  # while a worker can still find it
from stepwell import hookimpl, scripts
from stepwell.extensions import Runtime
from stepwell.protocol import Script
from stepwell_sandbox.process import code_grants


class BareJavaScript(Runtime):
    name = "bare"
    suffixes = (".bare",)

    def prepare(self, request, plugins):
        sources, needs = (scripts.read_source(request),), code_grants([stepwell_plugins.__name__])
        return Script(self.name, "wall_off.javascript:load", request.target, sources, needs=needs)


@hookimpl
def stepwell_runtimes():
    return [BareJavaScript()]
