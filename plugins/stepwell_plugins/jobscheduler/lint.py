"""What a JavaScript job or monitor uses that we lack, and what looks like a bug in it."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from tree_sitter import Node

from stepwell.errors import Problem, did_you_mean
from stepwell_plugins.jobscheduler import commands
from stepwell_plugins.jobscheduler.spec import JOB_HOOKS, MONITOR_HOOKS, NEEDS_DATE_JS, Joined, Part
from stepwell_plugins.jobscheduler.spooler.job import OrderQueue, SchedulerJob
from stepwell_plugins.jobscheduler.spooler.log import Log
from stepwell_plugins.jobscheduler.spooler.objects import Spooler, Task
from stepwell_plugins.jobscheduler.spooler.order import JobChain, JobChainNode, Order
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet
from stepwell_plugins.jobscheduler.spooler.views import has_member, is_lacking
from stepwell_plugins.jobscheduler.syntax import Syntax, syntax_of, text_of, walk

_OBJECTS: dict[str, type] = {
    "spooler": Spooler,
    "spooler_task": Task,
    "spooler_job": SchedulerJob,
    "spooler_log": Log,
    "spooler_job.order_queue": OrderQueue,
    "spooler_task.params": VariableSet,
    "spooler_task.order": Order,
    "spooler_task.order.params": VariableSet,
    "spooler_task.order.job_chain": JobChain,
    "spooler_task.order.job_chain_node": JobChainNode,
    "spooler_task.job": SchedulerJob,
    "spooler.log": Log,
    "spooler.variables": VariableSet,
    "spooler.create_variable_set": VariableSet,
    "spooler.create_order": Order,
    "spooler.create_order.params": VariableSet,
}
_COMMAND = re.compile(r"""\(\s*["'`]\s*<([\w.]+)[\s/>]""")
_OF_EVERY_OBJECT = ("toString", "valueOf")
_MOST_COMPARED = 100  # each with all the declared names
_LONGEST_WRITTEN_LINE = 500  # a longer one is a minified library's


def _read(part: Part) -> tuple[Joined, Syntax]:
    joined = Joined(part.script.sources[part.libraries :])
    return joined, syntax_of(joined.text)


def syntax_errors(part: Part) -> Iterator[Problem]:
    joined, syntax = _read(part)
    for node in [node for node in syntax.nodes if node.is_error or node.is_missing][:1]:
        yield Problem(joined.place(node.start_point.row + 1), "this is not valid JavaScript")


def unsupported(part: Part) -> Iterator[Problem]:
    joined, syntax = _read(part)
    for holder, member in syntax.members():
        kind, name = _OBJECTS.get(holder), text_of(member)
        if (meant := _OBJECTS.get(syntax.written_out(holder))) and is_lacking(meant, name):
            kind = meant
        if (
            name == "execute_xml"
            and member.parent
            and (command := _COMMAND.match(text_of(member.parent.next_sibling)))
            and command[1] not in commands.NAMES
        ):
            yield Problem(joined.place(member.start_point.row + 1), f"the command <{command[1]}> is not supported")
        if kind and not has_member(kind, name) and name not in _OF_EVERY_OBJECT and not syntax.root.has_error:
            advice = did_you_mean(name, (each for each in dir(kind) if has_member(kind, each)), list_all=False)
            yield Problem(joined.place(member.start_point.row + 1), f"{holder}.{name} is not supported{advice}")


def likely_bugs(part: Part, states: Collection[str] | None, has_libraries: bool) -> Iterator[Problem]:
    """`states` are those of the job's chain, if it has one."""
    joined, syntax = _read(part)
    lines = joined.text.split("\n")
    findings = (*_misspellings(syntax), *_lacking(syntax, part, has_libraries), *_unknown_states(syntax, states))
    for node, cause in findings:
        if len(lines[node.start_point.row]) <= _LONGEST_WRITTEN_LINE:
            yield Problem(joined.place(node.start_point.row + 1), cause, warning=True)


def _misspellings(syntax: Syntax) -> Iterator[tuple[Node, str]]:
    for node in syntax.unread_assignments[:_MOST_COMPARED]:
        name = text_of(node)
        if not name.startswith("spooler_") and (meant := get_close_matches(name, syntax.declared, 1, 0.75)):
            yield (
                node,
                f"'{name}' is assigned, but never declared or read, so this has no effect; did you mean '{meant[0]}'?",
            )
    hooks = JOB_HOOKS + MONITOR_HOOKS
    for function in syntax.of_type("function_declaration"):
        name = text_of(function.child_by_field_name("name"))
        if name not in hooks and (meant := get_close_matches(name.lower(), hooks, 1, 0.9)):
            yield function, f"'{name}' is not a hook, so it is never called; did you mean '{meant[0]}'?"


def _lacking(syntax: Syntax, part: Part, has_libraries: bool) -> Iterator[tuple[Node, str]]:
    members = [(holder, member) for holder, member in syntax.members() if text_of(member) == "today"]
    is_defined = any(member.parent and text_of(member.parent.next_sibling) == "=" for _, member in members)
    if not (has_libraries or is_defined):
        yield from [(member, NEEDS_DATE_JS) for holder, member in members if holder == "Date"][:1]
    for holder, member in syntax.members():
        if holder == "spooler_log" and text_of(member).removeprefix("set_").startswith("mail"):
            yield member, "Stepwell sends no mail; report failures with a node on the error state"
            break
    for function in syntax.of_type("function_declaration") if part.style == "spidermonkey" else ():
        is_after = text_of(function.child_by_field_name("name")) == "spooler_process_after"
        if is_after and not any(node.type == "return_statement" for node in walk(function)):
            yield function, "this hook returns nothing, which in this language means true and hides the job's failure"


def _unknown_states(syntax: Syntax, states: Collection[str] | None) -> Iterator[tuple[Node, str]]:
    for holder, member in syntax.members() if states else ():
        if holder.lower().endswith("order") and text_of(member) in ("state", "set_state", "setState") and member.parent:
            given = member.parent.next_named_sibling
            if given and given.type == "arguments":
                given = given.named_child(0) if given.named_child_count else None
            elif text_of(member.parent.next_sibling) != "=":
                continue
            if given and given.type == "string" and (state := text_of(given)[1:-1]) not in (states or ()):
                yield (
                    member,
                    f"the job's chain has no state '{state}', so this throws{did_you_mean(state, states or ())}",
                )
