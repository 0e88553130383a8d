"""`stepwell doctor`."""

import asyncio
import os
import platform
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

import click

from stepwell import values
from stepwell.cli import options, output
from stepwell.cli.hosting import throwaway_folder
from stepwell.errors import StepwellError
from stepwell.extensions import Runtime
from stepwell.plugins import Plugins
from stepwell_sandbox.policy import CannotConfine, Grants, Limits, Policy
from stepwell_sandbox.process import ProcessEnded, SandboxedProcess, code_grants


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Report this machine's protections, runtimes and plugins.

    Each protection is tried from inside a real sandbox. The status is 1 if one is missing or a plugin is broken.
    """
    problems: list[str] = []
    plugins = Plugins(problems.append)
    loaded = plugins.loaded()
    try:
        protections = asyncio.run(_try_sandbox())
    except (CannotConfine, ProcessEnded) as reason:
        protections = {}
        problems.append(f"scripts cannot be confined here: {reason}. They run only with --unconfined")
    problems += (f"the sandbox does not stop {what}" for what, holds in protections.items() if not holds)
    packages = {
        each.name: f"{each.dist.name} {each.dist.version}" for each in entry_points(group="stepwell") if each.dist
    }
    report: dict[str, Any] = {
        "version": version("stepwell"),
        "kernel": platform.release(),
        "landlock": _landlock_version(),
        "protections": protections,
        "runtimes": {each.name: _state_of(each) for each in plugins.runtimes if each.suffixes},
        "plugins": {name: {"package": packages.get(name), "hooks": hooks} for name, hooks in loaded.items()},
        "problems": problems,
    }
    (output.emit if as_json else _show)(report)
    raise SystemExit(bool(problems))


async def _try_sandbox() -> dict[str, bool]:
    with throwaway_folder(Grants()) as folder:
        scratch, outside = Path(folder, "scratch"), Path(folder, "outside")
        scratch.mkdir()
        outside.touch()
        policy = Policy(code_grants(["stepwell"]), Limits(), (str(scratch),))
        process = SandboxedProcess(policy, "stepwell.worker.probe:serve", ["stepwell"], {})
        await process.connect()
        try:
            process.send(values.encode([str(outside), os.getpid()]))
            return values.decode_object(await process.receive())
        finally:
            await process.stop()


def _landlock_version() -> int | None:
    from py_landlock import LandlockError, get_abi_version

    try:
        return int(get_abi_version())
    except LandlockError:
        return None


def _state_of(runtime: Runtime) -> dict[str, Any]:
    try:
        return {"available": True, "detail": runtime.describe()}
    except StepwellError as reason:
        return {"available": False, "detail": str(reason)}


def _show(report: dict[str, Any]) -> None:
    click.echo(f"Stepwell {report['version']} on Linux {report['kernel']}, Landlock ABI {report['landlock'] or 'none'}")
    sections: dict[str, list[tuple[str, ...]]] = {
        "Protections (Landlock, seccomp and resource limits)": [
            ("refused" if holds else "OPEN", what) for what, holds in report["protections"].items()
        ],
        "Runtimes": [
            (name, "ready" if each["available"] else "missing", each["detail"])
            for name, each in sorted(report["runtimes"].items())
        ],
        "Plugins": [
            (name, each["package"], ", ".join(sorted(hook.removeprefix("stepwell_") for hook in each["hooks"])))
            for name, each in report["plugins"].items()
        ],
        "Problems": [(problem,) for problem in report["problems"]],
    }
    for title, rows in sections.items():
        if rows:
            click.secho(f"\n{title}", bold=True)
            output.table(rows, margin=2)
