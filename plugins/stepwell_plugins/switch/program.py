"""Runs a legacy script in the worker: its globals, its entry points and its execution mode."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple, NoReturn

import msgspec

from stepwell import Job, Step
from stepwell.api import backstage
from stepwell.api.connection import Connection
from stepwell.errors import ScriptError
from stepwell.metadata.prefixes import PrefixMap
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell_plugins.javascript.context import Context, own_code
from stepwell_plugins.switch import REFUSED_CLASSES
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.element import SLEEPS, PropertyReader, Switch
from stepwell_plugins.switch.classes.files import FileClass
from stepwell_plugins.switch.classes.folders import DirClass
from stepwell_plugins.switch.classes.processes import ProcessClass
from stepwell_plugins.switch.classes.statistics import FileStatistics
from stepwell_plugins.switch.classes.text import ByteArray
from stepwell_plugins.switch.classes.web import HTTPClass
from stepwell_plugins.switch.declaration import Declaration
from stepwell_plugins.switch.language.tokens import LegacySyntaxError
from stepwell_plugins.switch.language.translator import mend_pattern, translate_evaluated

_ENTRY_POINTS: dict[Entry, str] = {"run": "jobArrived", "tick": "timerFired"}
_OTHER_ENTRY_POINTS = (
    "isPropertyValid",
    "isConnectionPropertyValid",
    "initializeProcessing",
    "finalizeProcessing",
    "cleanupAfterAbort",
)


class _Check(NamedTuple):
    """Of a property: at the start if its value never changes, and otherwise ahead of each job."""

    entry_point: str
    reader: PropertyReader
    tag: str
    connection: tuple[Connection, ...]


class SwitchProgram(Program):
    def __init__(self, script: Script, environment: Environment) -> None:
        element = next((each for each in environment.setup.elements if each.script is script), None)
        if element is None:
            raise ScriptError(f"{script.name}: a Switch script cannot be a monitor")
        declaration = msgspec.convert(script.options["declaration"], Declaration)
        self.serial = declaration.mode == "persistent"
        self._name = script.name
        self._environment = environment
        self._is_initialized = self._was_aborted = self._is_stale = False
        self._disk = Disk(environment)
        self._context = Context(environment, script.name)
        try:
            interval = script.options["default_interval"]
            self._switch = Switch(environment, self._disk, element, declaration, interval, self._evaluate_expression)
            self._connections = [(each, self._switch._reader_of(each)) for each in self._switch.getOutConnections()]
        except ValueError as error:
            raise ScriptError(f"{script.name}: in the `args` of '{element.name}': {error}") from None
        self._furnish()
        for source in script.sources:
            self._context.load(source)
        try:
            self._context.evaluate("__switch.placed(__switch.start)")
            names = (*_ENTRY_POINTS.values(), *_OTHER_ENTRY_POINTS)
            self._defined = {name for name in names if self._context.evaluate(f"typeof {name}") == "function"}
            self.entries = {entry for entry, name in _ENTRY_POINTS.items() if name in self._defined}
            if not self.entries:
                raise ScriptError(f"{script.name}: it defines neither jobArrived(s, job) nor timerFired(s)")
            self._open_checks = list(self._check_at_start())
        finally:
            self._end_invocation()
        self._checks_for_each_job = list(self._checks(static=False))
        for tag, setting in self._switch._properties.with_validation("Standard"):
            if not any(setting.values):
                environment.log("warning", f"property '{tag}' has no value; give it one under `args:`")

    def call(self, entry: Entry, step: Step) -> None:
        self._switch._begin(step)
        try:
            self._is_stale = not self.serial
            if obstacle := self._obstacle():
                self._switch.failProcess(obstacle)
            else:
                self._run(entry, step.job)
                self._conclude(step)
        finally:
            self._end_invocation()

    def _run(self, entry: Entry, job: Job | None) -> None:
        try:
            for check in self._checks_for_each_job if job else ():
                if complaint := self._complaint(check):
                    raise ScriptError(complaint)
            self._enter(_ENTRY_POINTS[entry], *(job,) if job else ())
        except ScriptError:
            if self._switch._wakes_after is None:
                raise
        finally:
            self._was_aborted = self._is_initialized and self._environment.is_overdue()

    def close(self) -> None:
        try:
            self._finalize("cleanupAfterAbort" if self._was_aborted else "finalizeProcessing")
        finally:
            self._end_invocation()

    def _furnish(self) -> None:
        context, disk, switch = self._context, self._disk, self._switch
        context.functions |= {"translate": _translate, "mendPattern": mend_pattern}
        classes = {
            "File": FileClass(disk),
            "Dir": DirClass(disk),
            "Process": ProcessClass(disk),
            "HTTP": HTTPClass(disk),
            "FileStatistics": partial(FileStatistics, disk),
            "Document": partial(_document, disk),
            "ByteArray": ByteArray,
            "Map": lambda: PrefixMap(),
            **{name: partial(_refuse, cause) for name, cause in REFUSED_CLASSES.items()},
        }
        hidden = SimpleNamespace(
            path=disk.for_others,
            step=lambda: switch._step,
            propertiesOf=switch._reader_of,
            propertyFunctions=[name for name in vars(PropertyReader) if not name.startswith("_")],
        )
        context.evaluate(own_code(__package__, "language/language.js"))
        context.evaluate(own_code(__package__, "language/builtins.js"))
        context.install(own_code(__package__, "api.js"), switch, hidden)
        context.expose(classes)

    def _end_invocation(self) -> None:
        self._switch._begin(None)
        self._context.bridge.release()
        self._disk.finish()

    def _enter(self, name: str, *arguments: object) -> bool:
        afresh, self._is_stale = self._is_stale, False
        self._disk.defers = name in _ENTRY_POINTS.values()
        return bool(self._context.call("__switch.enter", afresh, name, *arguments))

    def _evaluate_expression(self, program: str, job: Job | None) -> object:
        return self._context.call("__switch.expression", program, job)

    def _checks(self, static: bool) -> Iterator[_Check]:
        readers: list[tuple[PropertyReader, tuple[Connection, ...]]] = [(self._switch, ())]
        readers += [(reader, (connection,)) for connection, reader in self._connections]
        for reader, connection in readers:
            name = "isConnectionPropertyValid" if connection else "isPropertyValid"
            for tag, setting in reader._properties.with_validation("Custom"):
                if name in self._defined and setting.is_static == static:
                    yield _Check(name, reader, tag, connection)

    def _complaint(self, check: _Check) -> str | None:
        log = backstage.entries_of(self._environment.logger)
        logged, value = len(log), check.reader.getPropertyValue(check.tag)
        if self._enter(check.entry_point, *check.connection, check.tag, value):
            return None
        reasons = "".join(f": {entry.message}" for entry in log[logged:] if entry.level == "error")
        return f"{self._name}: {check.entry_point} refuses '{value}' for property '{check.tag}'{reasons}"

    def _check_at_start(self) -> Iterator[_Check]:
        """Yield what must wait for the first step: a check may call a server, and loading must not depend on that."""
        grants = self._environment.setup.grants
        for check in self._checks(static=True):
            try:
                if grants.net or grants.exec:
                    yield check
                    continue
                complaint = self._complaint(check)
            except ScriptError:
                yield check
                continue
            if complaint:
                raise ScriptError(complaint)

    def _obstacle(self) -> str | None:
        """Why the element cannot work just now, whatever the job."""
        while self._open_checks:
            if complaint := self._complaint(self._open_checks[0]):
                return complaint
            del self._open_checks[0]
        if self.serial and not self._is_initialized:
            self._is_initialized = "initializeProcessing" not in self._defined or self._enter("initializeProcessing")
            if not self._is_initialized:
                return "initializeProcessing returned false"
        return None

    def _finalize(self, name: str = "finalizeProcessing") -> None:
        was_initialized, self._is_initialized = self._is_initialized, False
        if was_initialized and name in self._defined:
            self._enter(name)

    def _conclude(self, step: Step) -> None:
        switch = self._switch
        if switch._wakes_after is not None:
            backstage.start_over(step)
            assert step.job
            step.job.set_note(SLEEPS, [step.key, switch._sleeps])
            step.job.hold(switch._wakes_after)
            return
        for path, job in self._disk.removed.items():
            if job is None or not backstage.has_failed(job):
                backstage.remove_after_commit(step, path)
        if self._is_initialized and {"retry", "stay"} & set(map(backstage.fate_of, backstage.jobs_of(step))):
            self._finalize()  # so that the next attempt starts with its resources made anew


def _translate(text: str) -> str:
    try:
        return translate_evaluated(text)
    except LegacySyntaxError as error:
        raise ValueError(f"{error.cause} (line {error.line} of the text given to eval)") from None


def _document(disk: Disk, *arguments: object) -> object:
    from stepwell_plugins.switch.classes.xml.document import Document

    return Document(disk, *arguments)


def _refuse(cause: str, *_: object) -> NoReturn:
    raise ValueError(cause)
