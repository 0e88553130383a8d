"""Finds the files of an export, which are named NAME.KIND.json."""

import os
from collections.abc import Iterator
from pathlib import Path


def name_and_kind(path: Path) -> tuple[str, str]:
    name, _, kind = path.stem.rpartition(".")
    return name, kind.lower() if path.suffix.lower() == ".json" else ""


def exported_files(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(".json") and name[0] != ".")


def workflow_files(path: Path) -> Iterator[Path]:
    return (
        file for file in (exported_files(path) if path.is_dir() else [path]) if name_and_kind(file)[1] == "workflow"
    )
