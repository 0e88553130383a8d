"""What a parser can tell about a JavaScript job or monitor."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from stepwell_plugins.jobscheduler.spooler.views import SLOT

_LANGUAGE = Language(tree_sitter_javascript.language())
_ASSIGNABLE = ("value", "var", "delay_after_error", "delay_order_after_setback", "environment", "history_field")
_MAY_ASSIGN_TO_CALL = re.compile(rf"\.\s*({'|'.join(_ASSIGNABLE)})\s*\(")
_ASSIGNMENT = re.compile(rb"\s*[-+*/]?=(?![=>])")
_JAVA_ROOTS = {"java", "javax", "com", "org", "Packages", "Java", "JavaImporter", "importPackage", "importClass"}
_MOST_ALIASES = 5
_DECLARING = {  # the node, and its field that holds the names
    **dict.fromkeys(("variable_declarator", "function_declaration", "function_expression"), "name"),
    **dict.fromkeys(("class_declaration", "generator_function_declaration"), "name"),
    **dict.fromkeys(("catch_clause", "arrow_function"), "parameter"),
}


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


@lru_cache(256)
def without_assignments_to_calls(text: str) -> str:
    """SpiderMonkey's `x.value(a) = b` becomes `x.slot_value(a).value = b`, on the same lines."""
    if not _MAY_ASSIGN_TO_CALL.search(text) or not (root := Parser(_LANGUAGE).parse(text.encode()).root_node).has_error:
        return text
    content = bytearray(text.encode())
    tokens = [node for node in walk(root) if not (node.children or node.is_missing or node.type == "comment")]
    insertions, opened = [], []
    for position, token in enumerate(tokens):
        if token.type == "(":
            opened.append(position)
        elif token.type == ")" and opened and (start := opened.pop()) >= 2:
            dot, name = tokens[start - 2 : start]
            if dot.type == "." and text_of(name) in _ASSIGNABLE and _ASSIGNMENT.match(content, token.end_byte):
                insertions += [(name.start_byte, SLOT), (token.end_byte, ".value")]
    for offset, addition in sorted(insertions, reverse=True):
        content[offset:offset] = addition.encode()
    # One such assignment can hide the next from the parser.
    return without_assignments_to_calls(content.decode()) if insertions else text


def is_date_js(text: str) -> bool:
    """The one library that is known to keep nothing of the time at which it was loaded."""
    return "Date.CultureInfo" in text and "spooler" not in text and len(text) > 10_000


class Syntax:
    def __init__(self, text: str) -> None:
        self.root = Parser(_LANGUAGE).parse(text.encode()).root_node
        self.nodes = list(walk(self.root))

    def of_type(self, *types: str) -> Iterator[Node]:
        return (node for node in self.nodes if node.type in types)

    @cached_property
    def names(self) -> set[str]:
        return {text_of(node) for node in self.of_type("identifier")}

    @cached_property
    def declared(self) -> set[str]:
        """In any scope."""
        holders = [node.child_by_field_name(_DECLARING[node.type]) for node in self.of_type(*_DECLARING)]
        holders += self.of_type("formal_parameters")
        holders += (node.child_by_field_name("left") for node in self.of_type("for_in_statement"))
        return set(map(text_of, self._names_within(filter(None, holders))))

    def _names_within(self, holders: Iterable[Node]) -> Iterator[Node]:
        """Each once, though holders may lie in each other."""
        end = 0
        for holder in sorted(holders, key=lambda node: (node.start_byte, -node.end_byte)):
            if holder.end_byte > end:
                end = holder.end_byte
                yield from (node for node in walk(holder) if "identifier" in node.type)

    @cached_property
    def stray_assignments(self) -> list[Node]:
        """The names that are assigned to and declared nowhere, which makes them globals."""
        targets = (node.child_by_field_name("left") for node in self.of_type("assignment_expression"))
        return [node for node in targets if node and node.type == "identifier" and text_of(node) not in self.declared]

    @cached_property
    def unread_assignments(self) -> list[Node]:
        written = {node.id for node in self.stray_assignments}
        read = {text_of(node) for node in self.of_type("identifier") if node.id not in written}
        return [node for node in self.stray_assignments if text_of(node) not in read]

    @cached_property
    def defined(self) -> set[str]:
        return self.declared | set(map(text_of, self.stray_assignments))

    @property
    def has_globals(self) -> bool:
        passive = ("function_declaration", "comment", "empty_statement")
        has_code = any(node.type not in passive for node in self.root.children)
        return has_code or len(self.stray_assignments) > len(self.unread_assignments)

    @property
    def can_run_again(self) -> bool:
        """Whether, once its globals are cleared, it can be run a second time in the same context."""
        targets = (text_of(node.child_by_field_name("left")) for node in self.of_type("assignment_expression"))
        changes_classes = any(re.match(r"[A-Z]\w*\s*[.\[]", target) for target in targets)
        is_lexical = any(node.type in ("lexical_declaration", "class_declaration") for node in self.root.children)
        return not (changes_classes or is_lexical or self.names & {"Object", "Reflect", "eval"})

    @property
    def uses_java(self) -> bool:
        return bool(self.names & _JAVA_ROOTS - self.defined)

    def members(self) -> Iterator[tuple[str, Node]]:
        """Each `a.b.c` as its object, `a.b`, with no spaces or empty parentheses, and the node of its `c`."""
        for node in self.of_type("member_expression"):
            holder, member = node.child_by_field_name("object"), node.child_by_field_name("property")
            if holder and member and holder.end_byte - holder.start_byte < 100:
                yield _compact(holder), member

    def written_out(self, holder: str) -> str:
        """`o.params` as `spooler_task.order.params`, if `o` is never given another value."""
        for _ in range(_MOST_ALIASES):
            name, dot, rest = holder.partition(".")
            if len(given := self._given.get(name, ())) != 1:
                break
            holder = min(given) + dot + rest
        return holder

    @cached_property
    def _given(self) -> dict[str, set[str]]:
        """What is assigned to each name, in any scope. An empty text is a value that cannot be told."""
        found: dict[str, set[str]] = defaultdict(set)
        for kind, fields in (("variable_declarator", ("name", "value")), ("assignment_expression", ("left", "right"))):
            for name, value in (map(node.child_by_field_name, fields) for node in self.of_type(kind)):
                if name and name.type == "identifier" and value and value.type != "null":
                    found[text_of(name)].add(_compact(value) if value.end_byte - value.start_byte < 100 else "")
        for parameter in self._names_within(self.of_type("formal_parameters")):
            found[text_of(parameter)].add("")
        return found


def _compact(node: Node) -> str:
    return re.sub(r"\s|\(\s*\)", "", text_of(node))


@lru_cache(64)
def syntax_of(text: str) -> Syntax:
    return Syntax(text)
