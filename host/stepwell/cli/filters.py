"""The options that choose jobs."""

import time
from collections.abc import Mapping
from functools import wraps
from typing import Any, get_args

import click

from stepwell import calls, values
from stepwell.cli.options import Command
from stepwell.protocol import Status
from stepwell.store.search import Selection


def _instant(text: str) -> float:
    return calls.instant(text, time.time())


def _text(text: str) -> str:
    return values.as_text(text)


def selection(command: Command) -> Command:
    """Adds the filters, and passes `selection`."""

    @click.option("--flow", type=_text, metavar="NAME", help="Only jobs of this flow.")
    @click.option("--element", type=_text, metavar="NAME", help="Only jobs that are at this element, or ended there.")
    @click.option("--status", type=click.Choice(get_args(Status)), help="Only jobs with this status.")
    @click.option(
        "--since", type=_instant, metavar="TIME", help="Only jobs last changed since 2027-03-01T09:00, or 2h."
    )
    @click.option("--until", type=_instant, metavar="TIME", help="Only jobs last changed before this time.")
    @click.option("--search", "text", type=_text, metavar="TEXT", help="Only jobs with it in name, error or variables.")
    @wraps(command)
    def with_selection(**others: Any) -> None:
        chosen = Selection._make(others.pop(field) for field in Selection._fields)
        command(selection=chosen, **others)

    return with_selection


def tally(counts: Mapping[Status, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in get_args(Status) if counts.get(each)) or "no jobs"
