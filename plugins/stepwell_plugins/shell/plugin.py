from stepwell.extensions import Runtime
from stepwell.hookspecs import hookimpl


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    from stepwell_plugins.shell.runtime import ShellRuntime

    return [ShellRuntime()]
