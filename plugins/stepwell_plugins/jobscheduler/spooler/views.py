"""The vendor's three spellings of one API.

beans and spidermonkey   order.state, order.state = x, order.getState(), order.setState(x)
methods (Java too)       order.state(), order.set_state(x)
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from stepwell_plugins.jobscheduler.spec import Style
from stepwell_plugins.jobscheduler.spooler.variables import Scripted

SLOT = "slot_"  # `x.value(a) = b` is rewritten to `x.slot_value(a).value = b`
_ACCESSOR = re.compile(rf"(?P<verb>{SLOT}|set_|(?:get|is|set)(?=[A-Z]))(?P<noun>\w+)")
_LACKING = {
    "Spooler": """abort_immediately abort_immediately_and_restart add_job_chain create_job_chain create_xslt_stylesheet
        db_history_table_name db_name db_order_history_table_name db_orders_table_name db_tasks_table_name
        db_variables_table_name let_run_terminate_and_restart locks log_dir process_classes schedule script
        supervisor_client terminate terminate_and_restart uri""",
    "Task": """add_pid call_me_again_when_locks_available close_engine priority priority_class remove_pid thread
        try_hold_lock try_hold_lock_non_exclusive wait_until_terminated web_service web_service_access_token
        web_service_or_null""",
    "SchedulerJob": """clear_when_directory_changed include_path process_class remove script_code
        start_when_directory_changed thread""",
    "Log": "collect_max collect_within last new_filename",
    "OrderQueue": "add_order",
    "VariableSet": "clone dom",
    "Order": """ignore_max_orders job run_time string_next_start_time web_service web_service_operation
        web_service_operation_or_null web_service_or_null""",
    "JobChain": "add_end_state add_job order_queue orders_recoverable remove",
    "JobChainNode": "action",
    "Mail": "dequeue_log xslt_stylesheet_path",
    "Subprocess": "priority priority_class",
}


class Manner(NamedTuple):
    style: Style
    variable: Callable[[str | None], object]  # what a script gets for a variable's value, or for a missing one


def view_of(value: object, manner: Manner) -> Any:
    if not isinstance(value, Scripted):
        return value
    views = vars(value).setdefault("_views", {})
    if manner not in views:
        kind: type = type(value)
        views[manner] = _view_class(kind, manner)(value)
    return views[manner]


def has_member(kind: type, name: str) -> bool:
    return name in _spellings(kind)


def is_lacking(kind: type, name: str) -> bool:
    """Whether the vendor has this member. Any other name is undefined, as it is there."""
    accessor = _ACCESSOR.fullmatch(name)
    return (accessor["noun"] if accessor else name).lower() in _LACKING.get(kind.__name__, "").split()


@cache
def _spellings(kind: type) -> dict[str, tuple[str, str]]:
    """For each name that a script may use: what to do, and the Python name to do it with."""
    own = {name: isinstance(getattr(kind, name), property) for name in dir(kind) if not name.startswith("_")}
    found: dict[str, tuple[str, str]] = {}
    for name, is_property in own.items():
        capital = name[0].upper() + name[1:]
        if is_property:
            found |= dict.fromkeys((f"get{capital}", f"is{capital}"), ("get", name))
            found |= dict.fromkeys((f"set{capital}", f"set_{name}"), ("set", name))
        elif name.startswith("set_"):
            found[SLOT + name[4:]] = "slot", name[4:]
    return found | {name: ("read" if is_property else "call", name) for name, is_property in own.items()}


@cache
def _view_class(kind: type, manner: Manner) -> type[View]:
    """Its methods are there in advance, so that a script's call takes one trip to Python."""

    def member(action: str, name: str) -> object:
        def get(view: View) -> Any:
            return view_of(getattr(view._target, name), manner)

        def call(view: View, *arguments: object) -> Any:
            result = getattr(view._target, name)(*map(_plain, arguments))
            return manner.variable(result) if name in ("value", "var") else view_of(result, manner)

        return {
            "read": get if manner.style == "methods" else property(get),
            "get": get,
            "set": lambda view, value: setattr(view, name, value),
            "call": call,
            "slot": lambda view, key: Slot(view, name, key),
        }[action]

    return type(kind.__name__, (View,), {spelling: member(*use) for spelling, use in _spellings(kind).items()})


class View:
    _target: Scripted

    def __init__(self, target: Scripted) -> None:
        vars(self)["_target"] = target

    def __getattr__(self, name: str) -> Any:
        if is_lacking(type(self._target), name):
            raise NotImplementedError(f"{type(self._target).__name__}.{name} is not supported")
        raise AttributeError(name)

    def __setattr__(self, name: str, value: object) -> None:
        member = getattr(type(self._target), name, None)
        if not (isinstance(member, property) and member.fset):
            raise TypeError(f"{type(self._target).__name__} has no property '{name}' that can be set")
        setattr(self._target, name, _plain(value))

    def __str__(self) -> str:
        return str(self._target) if "__str__" in vars(type(self._target)) else f"[{type(self._target).__name__}]"


class Slot:
    def __init__(self, view: View, name: str, key: object) -> None:
        self._read = lambda: getattr(view, name)(key)
        self._write = partial(getattr(view, f"set_{name}"), key)

    value = property(lambda slot: slot._read(), lambda slot, value: slot._write(value))


def _plain(value: object) -> object:
    return value._target if isinstance(value, View) else value
