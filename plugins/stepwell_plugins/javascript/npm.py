"""Libraries named like `datejs@0.0.2`: fetched once by the host, and kept in the cache."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from stepwell import reading, scripts
from stepwell.errors import ConfigurationError, Place, Problem
from stepwell.flow.model import ScriptRequest
from stepwell.protocol import Source

_PACKAGE = re.compile(r"(?P<name>(@\w[\w.-]*/)?\w[\w.-]*)@(?P<version>[^/]*)")
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")
_FETCH_SECONDS = 60
# A process of its own, because the installer prints to standard output and has no time limit.
_INSTALLER = (sys.executable, "-I", str(Path(__file__).with_name("npm_install.py")))


def is_package(name: str) -> bool:
    return bool(_PACKAGE.fullmatch(name)) and not name.lower().endswith((".js", ".py", ".jar"))


def folder(package: str, place: Place) -> Path:
    """The unpacked package. Nothing of it runs outside the sandbox."""
    name, _, version = package.rpartition("@")
    if not _EXACT_VERSION.fullmatch(version):
        raise ConfigurationError(Problem(place, f"library '{package}' needs an exact version, like {name}@1.2.3"))
    unpacked = scripts.cache_folder() / "npm" / package.replace("/", "+")
    try:
        if not unpacked.is_dir():
            _download(name, version, unpacked)
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = (
            f"cannot get {package} from npm: {error}. To supply it yourself, run `npm pack {package}` on a machine "
            "with a network, put the library's .js file beside the script, and name that file in place of the package"
        )
        raise ConfigurationError(Problem(place, cause)) from None
    return unpacked


def fetch(package: str, place: Place) -> Source:
    """The package's main file."""
    unpacked = folder(package, place)
    try:
        main = _main_file(unpacked)
    except (OSError, ValueError) as error:
        raise ConfigurationError(Problem(place, f"cannot use {package}: {error}")) from None
    return scripts.read_source(ScriptRequest(main, unpacked, place))._replace(name=f"{package}/{main}")


def manifest(folder: Path) -> dict[str, Any]:
    """Its package.json, or nothing if that cannot be read."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(found := json.loads(reading.read_bytes(folder / "package.json")), dict):
            return found
    return {}


def _download(name: str, version: str, unpacked: Path) -> None:
    unpacked.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=unpacked.parent) as work:
        done = subprocess.run(
            [*_INSTALLER, name, version, work], capture_output=True, text=True, timeout=_FETCH_SECONDS, check=False
        )
        if done.returncode:
            raise OSError(done.stderr.strip().rpartition("\n")[2].split(": ", 1)[-1])
        with suppress(OSError):  # another command has been quicker
            os.rename(os.path.join(work, name), unpacked)


def _main_file(unpacked: Path) -> str:
    main = str(manifest(unpacked).get("main") or "index")
    for candidate in (main, f"{main}.js", f"{main}/index.js"):
        if (path := (unpacked / candidate).resolve()).is_file() and path.is_relative_to(unpacked):
            return str(path.relative_to(unpacked))
    raise ValueError(f"the package lacks its main file '{main}'")
