"""Keeps what was built under the hash of what it was built from."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from stepwell import scripts
from stepwell.errors import StepwellError
from stepwell.files import durable

_building: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def cached(inputs: Iterable[str | bytes], build: Callable[[Path], None]) -> Path:
    """Return a folder that `build` has filled, now or at some earlier time."""
    digest = hashlib.sha256()
    for each in inputs:
        digest.update(hashlib.sha256(os.fsencode(each)).digest())
    folder = scripts.cache_folder() / "java" / digest.hexdigest()[:32]
    with _building[folder.name]:
        if not folder.is_dir():
            try:
                _fill(folder, build)
            except OSError as error:
                raise StepwellError(f"cannot build in {folder.parent}: {error}; XDG_CACHE_HOME moves it") from None
    return folder


def _fill(folder: Path, build: Callable[[Path], None]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = tempfile.mkdtemp(prefix="draft-", dir=folder.parent)
    try:
        build(Path(draft))
        durable.sync_trees([draft])
        durable.rename_new(draft, str(folder))
    except FileExistsError:
        if not folder.is_dir():  # or else another process was quicker
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
