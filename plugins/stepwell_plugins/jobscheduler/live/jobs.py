"""`N.job.xml`."""

import math
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from stepwell.errors import Place, Problem
from stepwell.flow.model import Element, LockUse, ScriptRequest, ScriptWork, Want
from stepwell_plugins.jobscheduler import builtin, times
from stepwell_plugins.jobscheduler.live.code import Scripts
from stepwell_plugins.jobscheduler.live.entries import Entry
from stepwell_plugins.jobscheduler.live.folder import Folder
from stepwell_plugins.jobscheduler.live.schedules import Schedules
from stepwell_plugins.jobscheduler.markup import Tag, number, one_of
from stepwell_plugins.jobscheduler.preparing import RUNTIME, JobRequest, PartRequest
from stepwell_plugins.jobscheduler.run_time import RunTime
from stepwell_plugins.jobscheduler.spec import LOG_LEVELS, Chain, JobEntry, JobSpec, NodeSpec, Settled
from stepwell_plugins.jobscheduler.syntax import syntax_of
from stepwell_plugins.porting.drafting import wants_in_settings
from stepwell_sandbox.policy import Grants

_UNLIMITED = 1 << 20
_MOST_WORKERS = 256


@dataclass(frozen=True)
class Job:
    tag: Tag
    request: JobRequest
    run_time: RunTime | None = None
    locks: tuple[LockUse, ...] = ()
    timeout: float | None = None
    is_enabled: bool = True
    grants: Grants = Grants()  # noqa: RUF009
    lacks: tuple[Problem, ...] = ()
    starts_itself: bool = True  # not without its monitors and schedule; for a lock or process class, a task waits

    @property
    def path(self) -> str:
        return self.request.job.entry.path

    @property
    def parts(self) -> tuple[PartRequest, ...]:
        return self.request.body, *self.request.monitors

    @property
    def is_shell(self) -> bool:
        return self.request.body.request.runtime == "shell"


class Jobs:
    def __init__(self, folder: Folder, schedules: Schedules, catalog: Settled) -> None:
        self._folder = folder
        self._schedules = schedules
        self._catalog = catalog

    def read(self, entry: Entry) -> Job:
        with self._folder.needs() as lacks:
            job = self._read(entry)
        return replace(job, lacks=tuple(lacks))

    def _read(self, entry: Entry) -> Job:
        folder = self._folder
        tag = folder.read(entry)
        scripts = Scripts(folder, entry, folder.expanded(tag, "java_options"))
        body, monitors = scripts.part(tag, entry), scripts.monitors(tag)
        run_time = self._schedules.run_time(tag.one("run_time") or Tag.parse("<run_time/>", tag.place.file), entry)
        is_complete = not folder.tracker.current.lacks
        spec = self._spec(tag, entry, body, any(each.built_in for each in (body, *monitors)))
        if not (spec.entry.takes_orders or run_time.is_always_open):
            spec.run_time = run_time
        if tag.read("min_tasks", number()) and not spec.entry.takes_orders:
            tag.fail("min_tasks is not supported for a job that takes no orders; use <run_time repeat=...>")
        for each in tag.all("start_when_directory_changed") if spec.entry.takes_orders else ():
            each.fail("<start_when_directory_changed> is not supported for an order job; use a <file_order_source>")
        locks = [LockUse(f"job {entry.path}", 1, max(spec.tasks, 1)), *self.process_class(tag, entry)]
        locks += filter(None, (self._lock_use(each, entry) for each in tag.all("lock.use")))
        if not (is_enabled := tag.flag("enabled", True) and spec.tasks > 0):
            folder.warn(tag, "the job is disabled, so what reaches it waits")
        timeout = tag.read("timeout", times.duration) or None
        request = JobRequest(spec, body, monitors)
        return Job(tag, request, run_time, tuple(locks), timeout, is_enabled, starts_itself=is_complete)

    def built_in(self, tag: Tag, path: str, code: str, parameters: dict[str, str] | None = None) -> Job:
        part = PartRequest(ScriptRequest(path, self._folder.root, tag.place), built_in=code)
        return Job(tag, JobRequest(JobSpec(JobEntry(path), parameters or {}), part))

    def element(
        self, job: Job, name: str, place: Place, node: NodeSpec | None, chain: Chain | None, **fields: Any
    ) -> Element:
        sidecar = self._folder.sidecar
        options = {"job": replace(job.request, node=node, chain=chain), "catalog": self._catalog}
        request = ScriptRequest(job.tag.place.file, sidecar.folder, job.tag.place, runtime=RUNTIME, options=options)
        repeatable = job.request.body.built_in in (builtin.SINK, builtin.NOTHING, *builtin.READERS.values())
        rerun = (repeatable and not job.request.monitors) or None
        work = ScriptWork(request, (), job.request.job.parameters, job.grants, timeout=job.timeout, rerun=rerun)
        hours = job.run_time.opens if node and job.run_time and not job.run_time.is_always_open else None
        return Element(
            name,
            place,
            sidecar.apply(job.path, work),
            locks=job.locks,
            parallel=min(max(job.request.job.tasks, 1), _MOST_WORKERS),
            hours=hours if job.is_enabled else lambda now: math.inf,
            group=f"job {job.path}",
            lacks=job.lacks,
            **fields,
        )

    def blockers(self, job: Job) -> list[Problem]:
        unstated = list(self._folder.sidecar.unstated_grants(job.path, job.tag.place, self._folder.overrides))
        return unstated if unstated and any(map(_may_swallow_refusals, job.parts)) else []

    def _spec(self, tag: Tag, entry: Entry, body: PartRequest, expands_itself: bool) -> JobSpec:
        folder = self._folder
        parameters = folder.parameters(tag, entry.folder, keep_unknown=expands_itself)
        folder.wants += wants_of(parameters, body.built_in in builtin.WRITERS.values())
        variables = (each for group in tag.all("environment") for each in group)
        spec = JobSpec(
            JobEntry(entry.path, tag.get("title") or "", tag.flag("order")),
            {name: value for name, (value, _) in parameters.items()},
            {each.need("name"): folder.expanded(each, "value") for each in variables},
            stop_on_error=tag.flag("stop_on_error", True),
            tasks=1 if (tasks := tag.read("tasks", number())) is None else tasks,
            stderr_fails=tag.read("stderr_log_level", one_of("info", "error")) == "error",
            ignored_signals=tag.read("ignore_signals", _signals) or [],
            commands=[(each.require("on_exit_code", _exit_codes), each.xml) for each in tag.all("commands")],
        )
        if (idle := tag.read("idle_timeout", _idle_time)) is not None:
            spec.idle_timeout = idle
        for level in (each for settings in tag.all("settings") for each in settings.all("log_level") if each.text):
            if level.text.lower() not in LOG_LEVELS:
                level.fail(f"'{level.text}' is not a log level; there are error, warn, info and debug1 to debug9")
            spec.log_level = LOG_LEVELS[level.text.lower()]
        for each in tag.all("delay_after_error"):
            delay = None if each.need("delay").lower() == "stop" else each.require("delay", times.duration)
            spec.error_delays[each.require("error_count", number())] = delay
        self._read_setbacks(tag, spec)
        return spec

    def _read_setbacks(self, tag: Tag, spec: JobSpec) -> None:
        entries = tag.all("delay_order_after_setback")
        for each in entries:
            count = each.require("setback_count", number())
            if each.get("delay"):
                spec.setback_delays[count] = each.require("delay", times.duration)
            if each.flag("is_maximum"):
                spec.most_setbacks = count
        if entries and not spec.most_setbacks:
            self._folder.warn(entries[0], 'no entry has is_maximum="yes", so the first setback already fails the order')
        elif (first := min(spec.setback_delays, default=1)) > 1:
            which = f"setbacks 1 to {first - 1} have" if first > 2 else "setback 1 has"
            cause = f"{which} no delay, so the job runs again at once: a delay holds from its setback_count on"
            self._folder.warn(entries[0], f'{cause}; did you mean setback_count="1"?')

    def _lock_use(self, tag: Tag, owner: Entry) -> LockUse | None:
        if not (lock := self._folder.follow(tag, "lock", "lock", owner.folder, self.read_lock)):
            return None
        if tag.flag("exclusive", True):
            return lock._replace(weight=_UNLIMITED, capacity=_UNLIMITED)  # even if an edit raises the limit meanwhile
        if not lock.capacity:
            self._folder.warn(tag, 'the lock has max_non_exclusive="0", so what reaches this job waits')
            return lock._replace(name=f"{lock.name}, shared")
        return lock

    def read_lock(self, entry: Entry) -> LockUse:
        most = self._folder.read(entry).read("max_non_exclusive", number())
        return LockUse(f"lock {entry.path}", 1, _UNLIMITED if most is None else min(most, _UNLIMITED))

    def process_class(self, tag: Tag, owner: Entry) -> list[LockUse]:
        if not (name := tag.get("process_class")):
            return []
        for each in self._folder.configured("process_classes", "process_class"):
            if each.get("name") == name.lstrip("/") and not self._folder.find("process_class", name, owner.folder):
                self._folder.validate(each)
                return [_process_limit(each, name.lstrip("/"))]
        limit = self._folder.follow(tag, "process_class", "process_class", owner.folder, self.read_process_class)
        return [limit] if limit else []

    def read_process_class(self, entry: Entry) -> LockUse:
        return _process_limit(self._folder.read(entry), entry.path)


def wants_of(parameters: dict[str, tuple[str, Tag]], changes_files: bool) -> Iterator[Want]:
    for name, (value, tag) in parameters.items():
        for want in wants_in_settings({name: value}, tag.place):
            yield want._replace(kind="write") if changes_files else want


def _process_limit(tag: Tag, path: str) -> LockUse:
    most = tag.read("max_processes", number())
    return LockUse(f"process class {path}", 1, _UNLIMITED if most is None else most)


def _may_swallow_refusals(part: PartRequest) -> bool:
    if part.request.runtime == "javascript":
        return any(re.search("[Jj]ava|Packages", each.text) and syntax_of(each.text).uses_java for each in part.pieces)
    return not part.built_in and (part.request.runtime is not None or part.request.target.endswith((".java", ".sh")))


def _idle_time(text: str) -> float:
    return math.inf if text == "never" else times.duration(text)


def _signals(text: str) -> list[int]:
    if text.strip() == "all":
        return list(range(1, signal.NSIG))
    if unknown := [word for word in text.split() if not (word.isdecimal() or word in signal.Signals.__members__)]:
        raise ValueError(f"'{unknown[0]}' is not a signal")
    return [int(word) if word.isdecimal() else signal.Signals[word].value for word in text.split()]


def _exit_codes(text: str) -> list[str]:
    known = ("success", "error", "signal")
    return [
        word if word in known else str(-_signals(word)[0] if word.startswith("SIG") else number(-255)(word))
        for word in text.split()
    ]
