"""Tells from class files, without a JVM, whether a class is a job or a monitor."""

import struct
from collections.abc import Iterable
from pathlib import Path

from stepwell_plugins.java.classpath import read_class
from stepwell_plugins.jobscheduler.spec import JOB_HOOKS, MONITOR_HOOKS

_BASES = {
    **dict.fromkeys(("sos/spooler/Job_impl", "sos/spooler/IJob_impl"), JOB_HOOKS),
    **dict.fromkeys(("sos/spooler/Monitor_impl", "sos/spooler/IMonitor_impl"), MONITOR_HOOKS),
}
_TEXT = 1
_CONSTANT_BYTES = {
    3: 4,
    4: 4,
    5: 8,
    6: 8,
    7: 2,
    8: 2,
    9: 4,
    10: 4,
    11: 4,
    12: 4,
    15: 3,
    16: 2,
    17: 4,
    18: 4,
    19: 2,
    20: 2,
}


def hooks_of(class_name: str, classpath: Iterable[Path]) -> tuple[str, ...]:
    entries, pending, seen = list(classpath), [class_name.replace(".", "/")], set()
    while pending:
        if (name := pending.pop()) in _BASES:
            return _BASES[name]
        if name not in seen and (content := read_class(name, entries)):
            seen.add(name)
            try:
                pending += _supertypes(content)
            except (struct.error, LookupError):  # the JVM will say what is wrong with it
                return ()
    return ()


def _supertypes(content: bytes) -> list[str]:
    def short(at: int) -> int:
        value: int = struct.unpack_from(">H", content, at)[0]
        return value

    offsets, index, at = {}, 1, 10
    while index < short(8):
        tag, offsets[index] = content[at], at + 1
        at += 1 + (2 + short(at + 1) if tag == _TEXT else _CONSTANT_BYTES[tag])
        index += 2 if _CONSTANT_BYTES.get(tag) == 8 else 1
    classes = [short(at + 4), *(short(at + 8 + 2 * each) for each in range(short(at + 6)))]
    names = (offsets[short(offsets[each])] for each in classes if each)
    return [content[name + 2 : name + 2 + short(name)].decode(errors="replace") for name in names]
