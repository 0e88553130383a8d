"""`stepwell new` and `stepwell editor`."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from stepwell.cli import output, plugins
from stepwell.errors import StepwellError, did_you_mean
from stepwell.extensions import Runtime
from stepwell.flow.schema import flow_schema

_STARTER = Path(__file__).with_name("starter")
_IGNORED = b".stepwell/\n__pycache__/\nin/\nout/\nrejected/\n"
_THE_USERS_OWN = ("config.json",)  # settings, which people edit


def _languages(context: click.Context | None = None) -> dict[str, Runtime]:
    return {runtime.name: runtime for runtime in plugins(context).runtimes if runtime.starter}


def _complete_language(context: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name in sorted(_languages(context)) if name.startswith(start)]


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--language", default="python", show_default=True, shell_complete=_complete_language, help="Of the script."
)
def new(folder: Path, language: str) -> None:
    """Make a flow in DIR, with a script, a sample input and a test that passes."""
    if not (runtime := _languages().get(language.lower())):
        raise StepwellError(f"no plugin has the language '{language}'{did_you_mean(language, _languages())}")
    assert runtime.starter
    script = runtime.starter.name

    def filled_in(name: str) -> bytes:
        return (_STARTER / name).read_bytes().replace(b"SCRIPT", script.encode())

    # pytest cannot collect two test files of one name.
    own_name = re.sub(r"\W+", "_", os.path.basename(os.path.abspath(folder)), flags=re.ASCII).strip("_").lower()
    files = {
        "flow.yaml": filled_in("flow.yaml"),
        script: runtime.starter.read_bytes(),
        "examples/letter.txt": filled_in("examples/letter.txt"),
        f"test_{own_name or 'flow'}.py": filled_in("test.py"),
        **_editor_files([runtime]),
    }
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        raise StepwellError(f"{folder / taken[0]} exists already; nothing was written")
    _write(folder, files if os.path.lexists(folder / ".gitignore") else {**files, ".gitignore": _IGNORED})
    click.echo(f"\nNext:\n  cd {output.one_line(shlex.quote(str(folder)))}")
    click.echo(f"  stepwell try {script} --file examples/letter.txt --watch\n  pytest")


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def editor(folder: Path) -> None:
    """Write the schema of flow.yaml into DIR, and the API for each language that has scripts there.

    Run it again after an upgrade.
    """
    suffixes = {path.suffix.lower() for pattern in ("*.*", "[!.]*/*.*") for path in folder.glob(pattern)}
    files = _editor_files(runtime for runtime in plugins().runtimes if suffixes.intersection(runtime.suffixes))
    kept = [name for name in files if name.endswith(_THE_USERS_OWN) and (folder / name).exists()]
    _write(folder, {name: content for name, content in files.items() if name not in kept})


def _editor_files(runtimes: Iterable[Runtime]) -> dict[str, bytes]:
    files = {"flow.schema.json": json.dumps(flow_schema(plugins()), indent=2).encode() + b"\n"}
    for runtime in runtimes:
        files |= runtime.editor_files(plugins())
    return files


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise StepwellError(f"cannot write {path}: {error.strerror}") from None
        click.echo(f"wrote {output.one_line(path)}")
