"""Runs `stepwell` as root or as a real ordinary account, and changes no permission or account of the machine."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

import stepwell
import stepwell_plugins
import stepwell_sandbox

SYSTEM_PYTHON = "/usr/bin/python3"
_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class Account(NamedTuple):
    python: str
    identity: dict  # for `subprocess`
    environment: dict

    def take_over(self, folder):
        """Give it a folder of the test's, so that no file's mode can pass for the sandbox."""
        for path in (folder, *folder.rglob("*")) if self.identity else ():
            os.lchown(path, self.identity["user"], self.identity["group"])

    def stepwell(self, *arguments, env, **options):
        command = [self.python, "-m", "stepwell", *map(str, arguments)]
        subprocess.run(command, env=self.environment | env, cwd="/", check=True, **self.identity, **options)


def account(kind, folder):
    """`kind` is root or ordinary. `folder` is an empty one that everyone can reach."""
    if (kind == "root") == (os.geteuid() == 0):
        return Account(sys.executable, {}, dict(os.environ))
    if kind == "root":
        pytest.skip("only root can run the tests as root")
    folder.chmod(0o755)
    (home := folder / "home").mkdir()
    nobody = Account(_python_for_nobody(folder / "venv"), _NOBODY, {"HOME": str(home), "PATH": os.environ["PATH"]})
    nobody.take_over(home)
    return nobody


def _nobody_can(*command):
    try:
        return subprocess.run(command, cwd="/", capture_output=True, check=False, **_NOBODY).returncode == 0
    except OSError:
        return False


def _pythons(spare):
    yield (ours := os.path.realpath(sys.executable))
    yield SYSTEM_PYTHON
    if not sys.base_prefix.startswith("/usr"):
        shutil.copytree(sys.base_prefix, spare, symlinks=True)
        yield str(spare / os.path.relpath(ours, os.path.realpath(sys.base_prefix)))


def _python_for_nobody(venv):
    """Root's own Python often lies in root's home. This environment has our packages, on a Python within reach."""
    is_like_ours = f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    pythons = _pythons(venv.with_name("python"))
    if not (base := next((each for each in pythons if _nobody_can(each, "-c", is_like_ours)), None)):
        pytest.skip(f"needs a Python {sysconfig.get_python_version()} that an ordinary user can run")
    subprocess.run([base, "-m", "venv", "--without-pip", venv], check=True, umask=0o022)
    (packages,) = venv.glob("lib/*/site-packages")
    ours = [Path(each.__path__[0]) for each in (stepwell, stepwell_plugins, stepwell_sandbox)]
    wanted = {each.name: each for each in (*Path(sysconfig.get_path("purelib")).iterdir(), *ours)}
    if all(_nobody_can("test", "-r", each) for each in (sysconfig.get_path("purelib"), *ours)):
        packages.rmdir()
        packages.symlink_to(sysconfig.get_path("purelib"))
    else:
        for name, path in wanted.items():
            if path.suffix != ".pth":
                (shutil.copytree if path.is_dir() else shutil.copy)(path, packages / name)
    return str(venv / "bin/python")
