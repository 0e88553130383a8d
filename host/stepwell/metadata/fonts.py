"""Makes a job folder's fonts available to other programs for the length of a step."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from stepwell.files.trees import walk_files

_EXTENSIONS = frozenset((".afm", ".dfont", ".otc", ".otf", ".pfa", ".pfb", ".pfm", ".ttc", ".ttf", ".woff", ".woff2"))


def activate(folder: str, target: str) -> list[str]:
    """Copy the fonts at any depth into `target`, and return the copies. A name that is taken there is left alone."""
    copies: list[str] = []
    try:
        for path, _ in walk_files(folder) if os.path.isdir(folder) else ():
            name = os.path.basename(path)
            if os.path.splitext(name)[1].lower() in _EXTENSIONS and not name.startswith("."):
                os.makedirs(target, exist_ok=True)
                copy = os.path.join(target, name)
                with suppress(FileExistsError), open(path, "rb") as font, open(copy, "xb") as file:
                    copies.append(copy)
                    shutil.copyfileobj(font, file)
    except BaseException:
        deactivate(copies)
        raise
    return copies


def deactivate(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)
