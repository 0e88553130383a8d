"""The jobs that remove, copy and move files. A file never shows under its name before it is whole."""

import errno
import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from stepwell import names
from stepwell.errors import ScriptError
from stepwell.files import durable, trees
from stepwell_plugins.jobscheduler.builtin.files import FileJob, Found
from stepwell_plugins.jobscheduler.builtin.parameters import with_dates
from stepwell_plugins.jobscheduler.patterns import compiled
from stepwell_plugins.jobscheduler.running.order_file import OrderFile

type Rename = Callable[[str, str], None]

_CHANGED = ".stepwell-changed"
_REPLACED = "{} is no longer the file that this order has processed, so it is left where it is"


class _Clearing(FileJob):
    """Takes an order's file away, but never one that has taken its place."""

    def spares(self, file: OrderFile) -> bool:
        if is_replaced := file.is_replaced:
            self.environment.log("warning", _REPLACED.format(file.seen.path))
        return is_replaced

    def clear_away(self, file: OrderFile, folder: str | None = None) -> bool:
        """Move it to `folder`, or else remove it. Return whether it has gone."""
        if self.spares(file):
            return False
        if file.seen.was_changed:
            folder = folder or durable.ensure_folder(os.path.join(os.path.dirname(file.path), _CHANGED))
            doubt = "was changed during a job that may write it, perhaps by someone else"
            self.environment.log("warning", f"{file.seen.path} {doubt}; it is kept in {folder}")
        if not folder:
            return durable.remove_unless_changed(file.path, file.seen.fingerprint) or not self.spares(file)
        if (target := os.path.join(folder, os.path.basename(file.path))) != file.path:
            self._set_aside(target)
            _move(file.path, target, durable.rename_new)
        return True

    def _set_aside(self, path: str) -> None:
        folder, name = os.path.split(path)
        for number in count(2) if os.path.lexists(path) else ():
            kept = os.path.join(folder, os.fsdecode(names.decorate(os.fsencode(name), after=f"-{number}")))
            with suppress(FileExistsError):
                durable.rename_new(path, kept)
                self.environment.log("info", f"the earlier {name} is kept as {kept}")
                return


class _Changing(_Clearing):
    takes_away = True

    def change(self) -> list[str]:
        raise NotImplementedError

    def find(self, with_folders: bool = False) -> list[Found]:
        found = super().find(with_folders)
        if (file := self.file) and any(each.path == file.path for each in found) and self.spares(file):
            self._has_spared = True
            return [each for each in found if each.path != file.path]
        return found

    def handle(self) -> tuple[bool, list[str]]:
        self.file, self._has_spared = OrderFile.of(self.session.order) if self.takes_away else None, False
        if not os.path.exists(self.source):
            if not self.parameters.flag("gracious"):
                raise FileNotFoundError(f"{self.source} does not exist")
            return False, []
        handled = self.change()
        return bool(handled) or self._has_spared, handled


class RemoveFile(_Changing):
    def change(self) -> list[str]:
        removed = []
        paths = [each.path for each in self.find(with_folders=self.parameters.flag("remove_dir"))]
        folders = sorted(filter(os.path.isdir, paths), reverse=True)  # the inner ones first
        for path in (*filter(os.path.isfile, paths), *folders):
            self.reachable(os.path.dirname(path), writing=True)
            if self.file and path == self.file.path and not os.path.isdir(path):
                if not self.clear_away(self.file):
                    continue
            elif not os.path.isdir(path):
                os.remove(path)
            elif os.listdir(path):  # it holds what the filters have spared
                continue
            else:
                os.rmdir(path)
            removed.append(path)
        return removed


class CopyFile(_Changing):
    takes_away, leaves_file_as_it_is = False, False

    def transfer(self, source: str, target: str) -> None:
        _copy(source, target, self._rename)

    @property
    def _rename(self) -> Rename:
        return os.replace if self.parameters.flag("overwrite", True) else durable.rename_new

    def change(self) -> list[str]:
        targets: dict[str, str] = {}
        for source in (each.path for each in self.find()):
            target = self.reachable(self._target_for(source), writing=True)
            if target in targets:
                raise ValueError(f"{targets[target]} and {source} would both become {target}")
            targets[target] = source
        if clash := next((path for path in targets.values() if targets.get(path, path) != path), None):
            raise ValueError(f"{targets[clash]} would overwrite {clash}, which is one of the files itself")
        handled = []
        for target, source in targets.items():
            if os.path.lexists(target) and (target == source or not self.parameters.flag("overwrite", True)):
                self.environment.log("info", f"{target} exists, and is left as it is")
                continue
            durable.ensure_folder(os.path.dirname(target))
            self.transfer(source, target)
            handled.append(source)
        return handled

    def _target_for(self, source: str) -> str:
        from_folder = os.path.isdir(self.source)
        target = source
        if given := with_dates(self.parameters.text("target_file"), self.session.now):
            target = self.reachable(given, writing=True)
            is_folder = from_folder or given.endswith(("/", "\\")) or os.path.isdir(target)
            folder = target if is_folder else os.path.dirname(target)
            if not (os.path.isdir(folder) or self.parameters.flag("create_dir")):
                raise FileNotFoundError(f"the folder {folder} does not exist; create_dir=true would make it")
            if is_folder:
                inner = os.path.relpath(source, self.source) if from_folder else os.path.basename(source)
                target = os.path.join(target, inner)
        elif not self.parameters.text("replacing"):
            raise ValueError("the parameter 'target_file' is missing")
        folder, name = os.path.split(target)
        return os.path.join(folder, os.fsdecode(names.check(os.fsencode(self._renamed(name)))))

    def _renamed(self, name: str) -> str:
        """With groups in `replacing`, `replacement` has a text for each, separated by semicolons."""
        pattern = self.parameters.read("replacing", compiled, None)
        if pattern is None or not (found := pattern.search(name)):
            return name
        replacement = with_dates(self.parameters.text("replacement"), self.session.now)
        groups = range(1, pattern.groups + 1) or [0]
        texts = replacement.split(";") if pattern.groups else [replacement]
        if len(texts) != len(groups):
            raise ValueError(f"'replacing' has {len(groups)} groups, but 'replacement' has {len(texts)} texts")
        result, position = "", 0
        for group, text in zip(groups, texts, strict=True):
            if found.start(group) >= position:
                result += name[position : found.start(group)] + text
                position = found.end(group)
        cases = {"": name, "uppercase": name.upper(), "lowercase": name.lower()}
        return re.sub(r"\[filename:(|uppercase|lowercase)\]", lambda at: cases[at[1]], result + name[position:])


class RenameFile(CopyFile):
    takes_away = True

    def transfer(self, source: str, target: str) -> None:
        self.reachable(os.path.dirname(source), writing=True)
        _move(source, target, self._rename)


class Sink(_Clearing):
    """A `file_order_sink`. Running it again after a crash does no harm."""

    def spooler_process(self) -> bool:
        file, folder = OrderFile.of(self.session.order), self.session.parameters.value("move_to")
        try:
            if file and not os.path.lexists(file.path):
                self.reachable(file.seen.path, writing=False)
            if not (file and os.path.lexists(path := self.reachable(file.path, writing=False))):
                self.environment.log("warning", f"there is no file {file.seen.path if file else 'for this order'}")
                return True
            self.reachable(os.path.dirname(path), writing=True)
            self.clear_away(file, folder)
        except (OSError, ValueError) as error:
            raise ScriptError(f"{self.part.script.name}: {error}") from None
        return True


def _copy(source: str, target: str, rename: Rename) -> None:
    with durable.beside(target) as staged:
        durable.copy_file(os.path.realpath(source), staged)
        durable.sync([staged])
        rename(staged, target)
    durable.sync([os.path.dirname(target)])


def _move(source: str, target: str, rename: Rename) -> None:
    try:
        rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        fingerprint = trees.fingerprint(source)
        _copy(source, target, rename)
        durable.remove_unless_changed(source, fingerprint)
    durable.sync([os.path.dirname(target)])
