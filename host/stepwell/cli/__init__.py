"""The `stepwell` command. Each subcommand is a module that loads only when it is used."""

import os
import sys
from typing import Any

import click

from stepwell.cli.lazy import LazyCommand
from stepwell.errors import StepwellError
from stepwell.plugins import Plugins

_COMMANDS = {
    "demo": ("demo:demo", "Run the bundled sample and show what happened."),
    "new": ("new:new", "Make a flow with a script and a test."),
    "run": ("run:run", "Run the host."),
    "try": ("attempt:attempt", "Run one script on one job, with no flow."),
    "submit": ("submit:submit", "Add jobs to a flow."),
    "status": ("status:status", "Show where the jobs are, and what needs attention."),
    "jobs": ("inspect:jobs", "List the jobs."),
    "show": ("inspect:show", "Show a job and its trail."),
    "logs": ("inspect:logs", "Show a job's log."),
    "retry": ("operate:retry", "Run failed or held jobs again."),
    "cancel": ("operate:cancel", "Take jobs out of their flow."),
    "pause": ("operate:pause", "Let an element or a flow start nothing new."),
    "resume": ("operate:resume", "Let a paused or halted element go on."),
    "backup": ("status:backup", "Copy the state folder, while the host runs."),
    "editor": ("new:editor", "Write the files that teach an editor the API."),
    "doctor": ("doctor:doctor", "Report this machine's protections, runtimes and plugins."),
    "completion": ("completion:completion", "Print the script for shell completion."),
}


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        return next((command for command in plugins(ctx).commands if command.name == cmd_name), None)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *(command.name or "" for command in plugins(ctx).commands)]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StepwellError as error:
            from stepwell.cli.output import complain

            complain(str(error))
            ctx.exit(2)
        except BrokenPipeError:  # as in `stepwell jobs . | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)


def plugins(context: click.Context | None = None) -> Plugins:
    """Those of the running command, loaded on first use. Shell completion has no current context."""
    root = (context or click.get_current_context()).find_root()
    if root.obj is None:
        root.obj = Plugins(lambda message: click.echo(message, err=True))
    loaded: Plugins = root.obj
    return loaded


@click.group(
    cls=_Commands,
    commands=[LazyCommand(name, f"{__name__}.{home}", summary) for name, (home, summary) in _COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="stepwell")
def main() -> None:
    """Stepwell runs the scripts of a job flow, in a sandbox, and loses no job.

    PATH is a flow.yaml, its folder, or a folder of such folders.
    """
