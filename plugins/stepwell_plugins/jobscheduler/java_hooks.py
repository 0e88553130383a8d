"""Tells from class files, without a JVM, whether a class is a job or a monitor."""

from collections.abc import Iterable
from pathlib import Path

from stepwell_plugins.java.classfile import outline_of
from stepwell_plugins.java.classpath import read_class
from stepwell_plugins.jobscheduler.spec import JOB_HOOKS, MONITOR_HOOKS

_BASES = {
    **dict.fromkeys(("sos/spooler/Job_impl", "sos/spooler/IJob_impl"), JOB_HOOKS),
    **dict.fromkeys(("sos/spooler/Monitor_impl", "sos/spooler/IMonitor_impl"), MONITOR_HOOKS),
}


def hooks_of(class_name: str, classpath: Iterable[Path]) -> tuple[str, ...]:
    entries, pending, seen = list(classpath), [class_name.replace(".", "/")], set()
    while pending:
        if (name := pending.pop()) in _BASES:
            return _BASES[name]
        if name not in seen and (content := read_class(name, entries)):
            seen.add(name)
            pending += outline_of(content).supertypes
    return ()
