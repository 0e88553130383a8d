"""Every element and attribute that we know. What is not listed is refused by name, never ignored."""

from collections.abc import Iterator

from stepwell.errors import Problem, did_you_mean
from stepwell_plugins.jobscheduler.markup import Tag

_PERIOD = "begin end single_start repeat absolute_repeat let_run when_holiday"
_SELECTORS = "period weekdays monthdays ultimos"
_PLAN = f"{_SELECTORS} at date month holidays holiday"
_ORDER = "job_chain id title state end_state priority suspended at replace", "params run_time xml_payload payload"
_COMMANDS = "add_order order modify_order remove_order start_job modify_job"

# Element: its attributes, and its children. "*": the content is not ours to read.
_KNOWN = {
    "job": (
        "name title order stop_on_error tasks min_tasks timeout idle_timeout force_idle_timeout process_class "
        "java_options stderr_log_level ignore_signals enabled visible replace",
        "settings description lock.use environment params script monitor monitor.use start_when_directory_changed "
        "delay_after_error delay_order_after_setback run_time commands",
    ),
    "settings": ("", "log_level"),
    "log_level": ("", ""),
    "description": ("", "*"),
    "lock.use": ("lock exclusive", ""),
    "environment": ("", "variable"),
    "variable": ("name value", ""),
    "params": ("", "param include copy_params"),
    "param": ("name value", ""),
    "copy_params": ("from", ""),
    "include": ("file live_file node", ""),
    "script": ("language java_class java_class_path", "include"),
    "monitor": ("name ordering", "script"),
    "monitor.use": ("monitor ordering", ""),
    "start_when_directory_changed": ("directory regex", ""),
    "delay_after_error": ("error_count delay", ""),
    "delay_order_after_setback": ("setback_count delay is_maximum", ""),
    "commands": ("on_exit_code", _COMMANDS),
    "job_chain": (
        "name title visible orders_recoverable max_orders process_class distributed replace",
        "job_chain_node job_chain_node.end job_chain_node.job_chain file_order_source file_order_sink",
    ),
    "job_chain_node": ("state job next_state error_state on_error suspend delay", "on_return_codes"),
    "job_chain_node.end": ("state", ""),
    "job_chain_node.job_chain": ("state job_chain next_state error_state", ""),
    "on_return_codes": ("", "on_return_code"),
    "on_return_code": ("return_code", "to_state"),
    "to_state": ("state", ""),
    "file_order_source": ("directory regex next_state repeat delay_after_error alert_when_directory_missing", ""),
    "file_order_sink": ("state remove move_to delay", ""),
    "order": _ORDER,
    "add_order": _ORDER,
    "modify_order": (
        "job_chain order title state end_state priority suspended at setback action",
        "params run_time xml_payload",
    ),
    "remove_order": ("job_chain order", ""),
    "start_job": ("job at after force name", "params"),
    "modify_job": ("job cmd", ""),
    "xml_payload": ("", "*"),
    "payload": ("", "params"),
    "lock": ("name max_non_exclusive", ""),
    "process_class": ("name max_processes replace", ""),
    "run_time": (f"{_PERIOD} once schedule time_zone", _PLAN),
    "schedule": (f"{_PERIOD} once name title substitute valid_from valid_to", _PLAN),
    "period": (_PERIOD, ""),
    "at": ("at", ""),
    "date": ("date calendar", "period"),
    "weekdays": ("", "day"),
    "monthdays": ("", "day weekday"),
    "ultimos": ("", "day"),
    "day": ("day", "period"),
    "weekday": ("day which", "period"),
    "month": ("month", _SELECTORS),
    "holidays": ("", "holiday weekdays include"),
    "holiday": ("date calendar", ""),
}
_HARMLESS = ("mail_", "log_mail_", "history", "warn_if_", "priority", "note", "calendars")
_WHY = {
    "remote_scheduler": "agents",
    "remote_schedulers": "agents",
    "file_watching_process_class": "agents",
    "credentials_key": "other users' accounts",
    "load_user_profile": "other users' accounts",
    "login": "other users' accounts",
}


def problems(tag: Tag) -> Iterator[Problem]:
    attributes, children = (names.split() for names in _KNOWN[tag.name])
    for name, value in tag.element.attrib.items():
        if name not in attributes and value and not name.startswith("{http://www.w3.org/"):
            yield _unknown(tag, name, f"the attribute '{name}' of <{tag.name}>", attributes)
    for child in tag if children != ["*"] else ():
        if child.name in children:
            yield from problems(child)
        else:
            yield _unknown(child, child.name, f"<{child.name}> in <{tag.name}>", children)


def _unknown(tag: Tag, name: str, what: str, known: list[str]) -> Problem:
    if name.startswith(_HARMLESS):
        return Problem(tag.place, f"{what} has no effect here", warning=True)
    advice = f": Stepwell has no {_WHY[name]}" if name in _WHY else did_you_mean(name, known, list_all=False)
    return Problem(tag.place, f"{what} is not supported{advice}")
