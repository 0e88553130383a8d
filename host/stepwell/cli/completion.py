import click
from click.shell_completion import get_completion_class

from stepwell.cli import main


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and paths.

    As in: eval "$(stepwell completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(main, {}, "stepwell", "_STEPWELL_COMPLETE").source())
