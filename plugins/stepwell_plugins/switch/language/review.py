"""What in a legacy script cannot run here, and what may give another result than it did in Switch."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from stepwell.errors import did_you_mean
from stepwell_plugins.switch import REFUSED_CLASSES
from stepwell_plugins.switch.language.tokens import Token
from stepwell_plugins.switch.language.tree import Node

type Finding = tuple[int, str]
_FUNCTIONS = ("function", "definition", "method", "arrow")
_VARIABLE_GROUP = re.compile(r"""["']\[(\w+)\.""")
_NO_TERMINATOR = "a declaration ends here with no `;`, and a new statement begins; is an operator missing?"
_MISSING_MEMBER = "in Switch, reading a missing member throws; here it is undefined, so test with typeof, not `catch`"
_OUTSIDE_BLOCK = "`{}` is used outside the block that declares it; in Switch that is another variable or an error"
_ABOVE_DECLARATION = "`{}` is used above its declaration in line {}; in Switch that is the outer variable"


def refusals(tree: Node) -> list[Finding]:
    nodes = list(tree.walk())
    declared = {name for node in nodes for name in node.names}
    found: dict[str, int] = {}
    for node in nodes:
        if node.kind == "new" and (name := node.parts[1].text) in REFUSED_CLASSES and name not in declared:
            found.setdefault(REFUSED_CLASSES[name], node.line)
        elif node.kind == "chain":
            for group, line in _lacking_groups(node):
                found.setdefault(f"the variable group {group} is not supported", line)
    if webhook := tree.names.get("webhookTriggered"):
        found["the entry point webhookTriggered is not supported"] = webhook.line
    return [(line, cause) for cause, line in found.items()]


def _lacking_groups(chain: Node) -> Iterator[tuple[str, int]]:
    for member, arguments in pairwise(chain.children()):
        is_call = member.kind == "member" and arguments.kind == "arguments"
        if is_call and member.parts[1].text.startswith("getVariableAs"):
            from stepwell.variables.evaluation import UNSUPPORTED_GROUPS

            found = _VARIABLE_GROUP.match(arguments.parts[1].text)
            if found and found[1].lower() in UNSUPPORTED_GROUPS:
                yield found[1], arguments.line


def doubts(tree: Node) -> list[Finding]:
    findings = list(_scope_doubts(tree, [], []))
    for node in tree.walk():
        if node.kind == "declaration" and node.parts[-1].kind == "missing":
            findings.append((node.parts[-1].line, _NO_TERMINATOR))
        elif node.kind == "try" and node.children("catch") and _only_reads_members(node.children()[0]):
            findings.append((node.line, _MISSING_MEMBER))
        elif node.kind in _FUNCTIONS:
            findings += _unknown_calls(node)
    return sorted(set(findings))


def _only_reads_members(block: Node) -> bool:
    """Then a missing member is the one error that it can be there to catch."""
    chains = [node for node in block.walk() if node.kind == "chain"]
    if any(chain.parts[-1].kind in ("member", "index") for chain in chains):
        return all(
            node.kind not in ("new", "throw") and (node.kind != "chain" or not _may_throw(node))
            for node in block.walk()
        )
    return False


def _may_throw(chain: Node) -> bool:
    called = [before for before, part in zip(chain.parts, chain.parts[1:], strict=False) if part.kind == "arguments"]
    harmless = ("log", "push", "setPrivateData")
    return any(not isinstance(each, Node) or each.parts[-1].text not in harmless for each in called)


def _scope_doubts(node: Node, scopes: list[Node], in_blocks: list[set[str]]) -> Iterator[Finding]:
    """A legacy `var` lasts from its declaration to the end of its block."""
    if node.kind in ("program", "body"):
        in_blocks = [*in_blocks, _names_in_blocks(node)]
    scopes = [*scopes, node] if node.names or node.kind in _FUNCTIONS else scopes
    if node.kind == "name":
        yield from _name_doubts(node.first, scopes, in_blocks)
    for child in node.children():
        yield from _scope_doubts(child, scopes, in_blocks)


def _names_in_blocks(node: Node) -> set[str]:
    names = set(node.names) if node.kind == "block" else set()
    return names.union(*(_names_in_blocks(child) for child in node.children() if child.kind not in _FUNCTIONS))


def _name_doubts(use: Token, scopes: list[Node], in_blocks: list[set[str]]) -> Iterator[Finding]:
    declaring = [depth for depth, scope in enumerate(scopes) if use.text in scope.names]
    if not declaring and any(use.text in names for names in in_blocks):
        yield use.line, _OUTSIDE_BLOCK.format(use.text)
    elif len(declaring) > 1 and (declared := scopes[declaring[-1]].names[use.text]).line > use.line:
        is_immediate = not any(scope.kind in _FUNCTIONS for scope in scopes[declaring[-1] + 1 :])
        if is_immediate and scopes[declaring[-1]].kind != "class":
            yield use.line, _ABOVE_DECLARATION.format(use.text, declared.line)


def _unknown_calls(function: Node) -> Iterator[Finding]:
    """On parameters that are annotated with a class that we know."""
    parameters = (each for listed in function.children("parameters") for each in listed.children())
    types = {each.text: note.parts[1].text for each in parameters for note in each.children("annotation")}
    for chain in function.walk():
        if chain.kind == "chain" and (known := _members().get(owner := types.get(chain.text, ""))):
            first, member = chain.parts[:2]
            if first.kind == "name" and isinstance(member, Node) and member.kind == "member":
                name = member.parts[1].text
                if name not in known:
                    yield member.line, f"{owner}.{name} is not supported{did_you_mean(name, known, list_all=False)}"


@cache
def _members() -> dict[str, set[str]]:
    from stepwell import Job
    from stepwell.api.connection import Connection
    from stepwell.api.description import members
    from stepwell_plugins.switch.classes.element import PropertyReader, Switch

    def of_api(owner: type) -> set[str]:
        return {each.name for each in members() if each.owner is owner}

    def of_own(owner: type) -> set[str]:
        return {name for name in dir(owner) if not name.startswith("_")}

    return {
        "Job": of_api(Job),
        "Switch": of_own(Switch),
        "Environment": of_own(Switch),
        "Connection": of_api(Connection) | of_own(PropertyReader) | {"getFolderName"},
    }
