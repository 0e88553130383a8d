"""Finding files, which all the file jobs do, and the two jobs that do nothing else."""

import operator
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from stepwell.errors import ScriptError
from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.builtin.parameters import Parameters, with_dates
from stepwell_plugins.jobscheduler.markup import number, one_of
from stepwell_plugins.jobscheduler.patterns import compiled
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import FILE_PATH
from stepwell_plugins.jobscheduler.spooler.objects import Spooler

_RESULT = "scheduler_SOSFileOperations_"
_UNITS = {"": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}
_COMPARISONS = {"=": "eq", "==": "eq", "!=": "ne", "<>": "ne", "<": "lt", "<=": "le", ">=": "ge", ">": "gt"}


class Found(NamedTuple):
    path: str
    size: int
    modified: float


class FileJob(Code):
    parameters: Parameters
    source: str
    leaves_file_as_it_is = True

    def handle(self) -> tuple[bool, list[str]]:
        """Return whether it has succeeded, and the result set."""
        raise NotImplementedError

    def spooler_process(self) -> bool:
        try:
            ok = self._process()
        except (OSError, ValueError, LookupError) as error:
            raise ScriptError(f"{self.part.script.name}: {error}") from None
        if not (ok or self.session.order):
            raise ScriptError(f"{self.part.script.name}: {self.why_false}")
        return bool(ok and self.session.order)

    def _process(self) -> bool:
        parameters = self.parameters = Parameters(self.session)
        source = parameters.text("source_file", "file", "file_path")
        if not (source := source or ("" if parameters.text("file_spec") else parameters.text(FILE_PATH))):
            raise ValueError("the parameter 'file' is missing")
        self.source = self.reachable(with_dates(source, self.session.now), writing=False)
        ok, paths = self.handle()
        self.why_false = f"{len(paths) or 'no'} matching {'file' if len(paths) < 2 else 'files'} at {self.source}"
        self.environment.log("info", self.why_false)
        self._report(paths)
        if paths and (parameters.flag("create_order") or parameters.flag("create_orders_for_all_files")):
            self._create_orders(paths if parameters.flag("create_orders_for_all_files") else paths[:1])
        if not paths and (state := parameters.text("on_empty_result_set")) and self.session.order:
            self.session.order.state = state
        if word := parameters.read("raise_error_if_result_set_is", one_of(*_COMPARISONS, *_COMPARISONS.values()), ""):
            expected = parameters.read("expected_size_of_result_set", number(), 0)
            if getattr(operator, _COMPARISONS.get(word, word))(len(paths), expected):
                self.environment.log("warning", f"{len(paths)} files is {word} {expected}, which counts as an error")
                return False
        return ok or parameters.text("gracious").lower() == "all"

    def reachable(self, path: str, writing: bool) -> str:
        """A file that the sandbox hides must not pass for one that does not exist."""
        workspace = self.environment.workspace
        if PureWindowsPath(path := workspace.mapped(path)).drive and not path.startswith("/"):
            raise ValueError(f"{path} is a Windows path; say where it lies here with `map_path:` or --map-path")
        if advice := workspace.refusals.file(path := os.path.abspath(path), writing):
            raise PermissionError(advice)
        return path

    def find(self, with_folders: bool = False) -> list[Found]:
        parameters = self.parameters
        if os.path.isdir(self.source):
            pattern = parameters.read("file_spec", lambda text: compiled(text, re.IGNORECASE), compiled(""))
            paths = list(_matches(self.source, pattern, parameters.flag("recursive"), with_folders))
        else:
            paths = [self.source]
        found = sorted(filter(None, map(look_at, paths)))
        youngest, oldest = (parameters.read(f"{end}_file_age", times.duration, 0.0) for end in ("min", "max"))
        least, most = (parameters.read(f"{end}_file_size", _size, -1) for end in ("min", "max"))
        if youngest or oldest:
            now = self.environment.now()
            if future := next((each for each in found if each.modified > now + 1), None):
                raise ValueError(f"{future.path} was changed in the future, so it has no age")
            found = [each for each in found if youngest <= max(now - each.modified, 0) <= (oldest or now)]
        found = [each for each in found if least <= each.size and (most < 0 or each.size <= most)]
        return self._sorted(self._without_skipped(found, bool(youngest or oldest), max(least, most) >= 0))

    def _without_skipped(self, found: list[Found], by_age: bool, by_size: bool) -> list[Found]:
        first, last = (self.parameters.read(f"skip_{end}_files", number(), 0) for end in ("first", "last"))
        if not (first or last):
            return found
        if (first and last) or not (by_age or by_size):
            raise ValueError("give skip_first_files or skip_last_files, not both, and with an age or a size")
        found = sorted(found, key=lambda each: (each.size * by_size, -each.modified * by_age))
        return found[first : max(len(found) - last, 0)]

    def _sorted(self, found: list[Found]) -> list[Found]:
        keys: dict[str, Callable[[Found], tuple[object, ...]]] = {
            "name": lambda each: (os.path.basename(each.path),),
            "size": lambda each: (each.size,),
            "age": lambda each: (-each.modified,),
        }
        key = keys[self.parameters.read("sort_criteria", one_of(*keys), "name")]
        return sorted(found, key=key, reverse=self.parameters.read("sort_order", one_of("asc", "desc"), "") == "desc")

    def _report(self, paths: list[str]) -> None:
        if order := self.session.order:
            order.params.set_var(f"{_RESULT}ResultSet", "".join(f"{path};" for path in paths))
            order.params.set_var(f"{_RESULT}ResultSetSize", len(paths))
            if self.parameters.flag("count_files"):
                order.params.set_var(f"{_RESULT}file_count", len(paths))
        if listing := self.parameters.text("result_list_file"):
            self.session.step.write_text(self.reachable(listing, True), "".join(f"{path}\n" for path in paths))

    def _create_orders(self, paths: list[str]) -> None:
        spooler, parameters = Spooler(self.session), self.parameters
        if not (chains := parameters.text("order_jobchain_name")):
            raise ValueError("the parameter 'order_jobchain_name' is missing")
        for path in paths:
            order = spooler.create_order()
            if self.session.order and parameters.flag("merge_order_parameter"):
                inherited = self.session.order.params._as_dict().items()
                order.params._update({name: value for name, value in inherited if not name.startswith(_RESULT)})
            folder, name = os.path.split(path)
            order.params._update({FILE_PATH: path, "scheduler_file_parent": folder, "scheduler_file_name": name})
            order.id = path
            if state := parameters.text("next_state"):
                order.state = state
            for chain in re.split(r"\s*[;,]\s*", chains):
                spooler.job_chain(chain).add_or_replace_order(order)


class ExistsFile(FileJob):
    def handle(self) -> tuple[bool, list[str]]:
        found = self.find()
        if found and self.parameters.flag("check_steady_state_of_files") and not self.environment.setup.rehearsal:
            self._await_steady_state(found)
        return bool(found), [each.path for each in found]

    def _await_steady_state(self, found: list[Found]) -> None:
        before: list[Found | None] = list(found)
        for _ in range(self.parameters.read("steady_state_count", number(1), 30)):
            time.sleep(self.parameters.read("check_steady_state_interval", times.duration, 1.0))
            if before == (before := [look_at(each.path) for each in found]):
                return
        raise ValueError(f"the files at {self.source} keep changing")


class NotExistsFile(FileJob):
    def handle(self) -> tuple[bool, list[str]]:
        found = self.find()
        return not found, [each.path for each in found]


def look_at(path: str) -> Found | None:
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    return Found(path, status.st_size, status.st_mtime)


def _matches(folder: str, pattern: re.Pattern[str], recursive: bool, with_folders: bool) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if pattern.search(entry.name) and (entry.is_file() or (with_folders and entry.is_dir(follow_symlinks=False))):
            yield entry.path
        if recursive and entry.is_dir(follow_symlinks=False):
            yield from _matches(entry.path, pattern, recursive, with_folders)


def _size(text: str) -> int:
    if not (found := re.fullmatch(r"(-1|\d+)\s*([kmg]b)?", text.lower())):
        raise ValueError("expected bytes, or a number with KB, MB or GB")
    return int(found[1]) * _UNITS[found[2] or ""]
