import math
import re
from collections.abc import Callable

from stepwell.protocol import MAX_LOG_BYTES, MAX_LOG_ENTRIES, Level, LogEntry
from stepwell.values import Json, as_text


class Logger:
    """Writes to the job's log."""

    __slots__ = ("_entries", "_levels", "_mask", "_note", "_room")

    def __init__(self, mask: Callable[[str], str], note: Callable[[LogEntry], None]) -> None:
        self._entries: list[LogEntry] = []
        self._levels: set[Level] = set()  # that were used, also after the log was cut
        self._room = MAX_LOG_BYTES
        self._mask = mask
        self._note = note

    def debug(self, message: Json) -> None:
        """Log a detail that helps when something goes wrong."""
        self._add("debug", message)

    def info(self, message: Json) -> None:
        """Log what the step did."""
        self._add("info", message)

    def warn(self, message: Json) -> None:
        """Log something that deserves a look."""
        self._add("warning", message)

    def warning(self, message: Json) -> None:
        """The same as `warn`."""
        self._add("warning", message)

    def error(self, message: Json) -> None:
        """Log an error. This does not fail the job."""
        self._add("error", message)

    def _add(self, level: Level, message: object) -> None:
        self._levels.add(level)
        if self._room <= 0:
            return
        line = self._mask(as_text(message))[: self._room]
        self._room -= len(line.encode()) + 1
        self._entries.append(entry := LogEntry(level, line))
        self._note(entry)
        if self._room <= 0 or len(self._entries) >= MAX_LOG_ENTRIES:
            self._room = 0
            limit = f"{MAX_LOG_BYTES >> 20} MiB or {MAX_LOG_ENTRIES:,} lines"
            self._entries.append(LogEntry("warning", f"the log is cut here: a step may log {limit}"))


def level_of(kind: int) -> Level:
    levels: dict[int, Level] = {-2: "error", -1: "debug", 2: "warning", 3: "error"}
    return levels.get(kind, "info")


def filled_in(message: Json, extra: Json) -> str:
    """`%1` becomes `extra`, and `%11` to `%19` its fields between commas."""
    if extra is None:
        return as_text(message)
    if isinstance(extra, int | float) and not isinstance(extra, bool) and math.isfinite(extra):
        extra = math.floor(extra + 0.5)
    text = ",".join(map(as_text, extra)) if isinstance(extra, list | tuple) else as_text(extra)
    text = re.sub(r"\r\n|[\r\n]", ";", text.strip())
    fields = [text, *text.split(","), *[""] * 9]
    return re.sub(r"%1([1-9]?)", lambda found: fields[int(found[1] or 0)], as_text(message))
