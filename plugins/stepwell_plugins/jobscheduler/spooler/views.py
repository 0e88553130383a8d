"""The vendor's three spellings of one API.

beans and spidermonkey   order.state, order.state = x, order.getState(), order.setState(x)
methods (Java too)       order.state(), order.set_state(x)
"""

import re
from collections.abc import Callable
from functools import partial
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
        views[manner] = View(value, manner)
    return views[manner]


def has_member(kind: type, name: str) -> bool:
    return _member(kind, name) is not None


def is_lacking(kind: type, name: str) -> bool:
    """Whether the vendor has this member. Any other name is undefined, as it is there."""
    accessor = _ACCESSOR.fullmatch(name)
    return (accessor["noun"] if accessor else name).lower() in _LACKING.get(kind.__name__, "").split()


def _member(kind: type, name: str) -> tuple[str, str] | None:
    """What to do, and the Python name to do it with."""
    if name.startswith("_"):
        return None
    if hasattr(kind, name):
        return "read" if isinstance(getattr(kind, name), property) else "call", name
    if accessor := _ACCESSOR.fullmatch(name):
        verb, noun = accessor["verb"], accessor["noun"][0].lower() + accessor["noun"][1:]
        if verb == SLOT and hasattr(kind, f"set_{noun}"):
            return "slot", noun
        if isinstance(getattr(kind, noun, None), property):
            return "set" if verb.startswith("set") else "get", noun
    return None


class View:
    _target: Scripted
    _manner: Manner

    def __init__(self, target: Scripted, manner: Manner) -> None:
        vars(self).update(_target=target, _manner=manner)

    def __getattr__(self, name: str) -> Any:
        action, member = _member(type(self._target), name) or (None, name)
        if action is None:
            if is_lacking(type(self._target), name):
                raise NotImplementedError(f"{type(self._target).__name__}.{name} is not supported")
            raise AttributeError(name)
        if action == "read" and self._manner.style != "methods":
            return self._get(member)
        functions: dict[str, Callable[..., Any]] = {"call": self._call, "set": self._set, "slot": partial(Slot, self)}
        return vars(self).setdefault(name, partial(functions.get(action, self._get), member))

    def __setattr__(self, name: str, value: object) -> None:
        self._set(name, value)

    def __str__(self) -> str:
        return str(self._target) if "__str__" in vars(type(self._target)) else f"[{type(self._target).__name__}]"

    def _get(self, name: str) -> Any:
        return view_of(getattr(self._target, name), self._manner)

    def _set(self, name: str, value: object) -> None:
        member = getattr(type(self._target), name, None)
        if not (isinstance(member, property) and member.fset):
            raise TypeError(f"{type(self._target).__name__} has no property '{name}' that can be set")
        setattr(self._target, name, _plain(value))

    def _call(self, name: str, *arguments: object) -> Any:
        result = getattr(self._target, name)(*map(_plain, arguments))
        return self._manner.variable(result) if name in ("value", "var") else view_of(result, self._manner)


class Slot:
    def __init__(self, view: View, name: str, key: object) -> None:
        self._read = partial(view._call, name, key)
        self._write = partial(view._call, f"set_{name}", key)

    value = property(lambda slot: slot._read(), lambda slot, value: slot._write(value))


def _plain(value: object) -> object:
    return value._target if isinstance(value, View) else value
