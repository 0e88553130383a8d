"""Runs flows on the real engine, with a virtual clock, throwaway state and no way to change anything outside."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import reduce
from operator import or_

from stepwell.cli.hosting import host, throwaway_folder
from stepwell.clock import VirtualClock
from stepwell.engine.engine import Engine
from stepwell.engine.observer import Observer
from stepwell.flow.model import Flow, Overrides, ScriptWork
from stepwell.plugins import Plugins
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


class Audience(Observer):
    stop: Callable[[], None]


def rehearse(
    flows: Sequence[Flow], overrides: Overrides, plugins: Plugins, start: float, end: float, audience: Audience
) -> None:
    """Raise FlowRefused if no flow can start."""
    grants = reduce(or_, (work.grants for work in script_work(flows)), overrides.grants)
    harmless = [
        replace(flow, elements={name: each.harmless() for name, each in flow.elements.items()}) for flow in flows
    ]
    overrides = replace(overrides, rehearsal=True)
    with throwaway_folder(grants) as folder, closing(Database(StateFolder(folder), durable=False)) as database:
        engine = Engine(harmless, database, plugins, overrides, VirtualClock(start, end), audience)
        audience.stop = engine.stop
        if threading.current_thread() is threading.main_thread():  # which alone can handle signals
            host(engine, until_idle=False)
        else:
            asyncio.run(engine.run())


def script_work(flows: Iterable[Flow]) -> list[ScriptWork]:
    return [each.work for flow in flows for each in flow.elements.values() if isinstance(each.work, ScriptWork)]
