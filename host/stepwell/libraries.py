"""What the entries of `libraries:` mean. An element's script and monitors share the list, and each takes its own."""

import os
from collections.abc import Iterable
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from stepwell.flow.model import ScriptRequest
from stepwell_sandbox.policy import lies_in


def folders(request: ScriptRequest) -> list[Path]:
    return [path for name in request.libraries if os.path.isdir(path := request.folder / name)]


def installed_packages(name: str) -> list[str]:
    """The top-level Python modules that go by this name, for `import` or for pip. None of them is imported."""
    if name.isidentifier() and not name.startswith("__") and find_spec(name):
        return [name]
    wanted = _canonical(name)
    provided = (module for module, owners in packages_distributions().items() if wanted in map(_canonical, owners))
    return sorted(module for module in provided if module.isidentifier() and find_spec(module))


def _canonical(name: str) -> str:
    return name.lower().replace("_", "-").replace(".", "-")


def is_within(file: Path, roots: Iterable[Path]) -> bool:
    """The host reads modules on a script's word, so only from these folders, and not from hidden ones in them."""
    real = os.path.realpath(file)
    return any(
        lies_in(real, [root]) and not any(part.startswith(".") for part in Path(real).relative_to(root).parts)
        for root in map(os.path.realpath, roots)
    )


def shown(file: Path, request: ScriptRequest) -> str:
    """What errors call a module: its path as the script's own is given."""
    return os.path.abspath(file) if os.path.isabs(request.target) else os.path.relpath(file, request.folder)
