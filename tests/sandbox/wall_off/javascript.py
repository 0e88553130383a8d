from stepwell_plugins.javascript.program import JavaScriptProgram
from wall_off.libc import call


def load(script, environment):
    program = JavaScriptProgram(script, environment)
    program.context.functions["libc"] = call
    program.context.evaluate(
        "globalThis.c = new Proxy({}, {get: (_, name) => (...given) => __stepwell.python('libc', name, ...given)}); 0"
    )
    return program
