"""Printing. Text that comes from jobs and scripts stays text: it cannot steer the terminal."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click

from stepwell import names, values
from stepwell.protocol import JobRecord, LogEntry

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    **dict.fromkeys(("success", "done", "delivered"), "green"),
    **dict.fromkeys(("failed", "error", "cancelled"), "red"),
    **dict.fromkeys(("retry", "held", "skipped", "warning"), "yellow"),
    "running": "cyan",
    "debug": "bright_black",
}


def safe(text: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return safe(text).replace("\n", "\\n").replace("\t", "\\t")


def indented(text: object, width: int) -> str:
    return safe(text).replace("\n", "\n" + " " * width)


def coloured(word: str, width: int = 0) -> str:
    return click.style(word.ljust(width), fg=_COLOURS.get(word))


def complain(message: object) -> None:
    click.echo(safe(message), err=True)


def emit(record: object) -> None:
    """One line of JSON."""
    sys.stdout.buffer.write(values.encode(record) + b"\n")


def local_time(timestamp: float, separator: str = " ") -> str:
    moment = datetime.fromtimestamp(timestamp)
    return moment.isoformat(separator, "seconds") if separator == " " else moment.astimezone().isoformat()


def title(job: JobRecord) -> str:
    return f"job {job.id} {one_line(names.readable(job.name))}".rstrip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def log_line(entry: LogEntry, margin: int = 0) -> str:
    return f"{coloured(entry.level, 7)} {indented(entry.message, margin + 8)}"


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), margin: int = 0) -> None:
    cells = [[one_line("" if cell is None else cell) for cell in row] for row in rows]
    lines = [list(header), *cells] if header else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = [
            coloured(cell, width) if cell in _COLOURS else cell.ljust(width)
            for cell, width in zip(line, widths, strict=True)
        ]
        text = " " * margin + "  ".join(padded).rstrip()
        click.echo(click.style(text, bold=True) if header and line is lines[0] else text)


@contextmanager
def progress(wanted: bool = True) -> Iterator[Progress | None]:
    """A status line for long work, on a terminal only."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty(), refresh_per_second=4
    ) as line:
        yield line
