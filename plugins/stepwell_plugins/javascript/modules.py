"""Finds what a source imports, and turns a module into a call of `modules.js`. Every line keeps its number."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from stepwell.errors import ScriptError
from stepwell.protocol import Source

type Links = Mapping[str, Mapping[str, str]]  # for each specifier, its `module` or its `refusal`

_HINT = re.compile(r"\brequire\s*\(|\bmodule\.exports\b|(?:^|[;}/])[^\S\n]*+(?:import|export)\b", re.MULTILINE)
_ENTRIES = ("run", "before", "after", "tick")


@cache
def _language() -> Language:
    return Language(tree_sitter_javascript.language())


@cache
def _uses() -> Query:
    return Query(
        _language(),
        """
        (call_expression function: (identifier) @name arguments: (arguments . (_) @required) (#eq? @name "require"))
        ["import" "export"] @keyword
        (program (expression_statement (assignment_expression left: (_) @target (#match? @target "^module[.]exports"))))
        """,
    )


class Module:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = re.sub(r"\A#!", "//", source.text)
        self._statements: list[Node] = []
        self._required: list[Node] = []
        self._assigns_exports = False
        if _HINT.search(self._text):
            root = Parser(_language()).parse(self._text.encode()).root_node
            kinds = ("import_statement", "export_statement")
            self._statements = [node for node in root.children if node.type in kinds]
            found = QueryCursor(_uses()).captures(root)
            if root.has_error and "keyword" in found:  # the engine would stumble over that word, not over the mistake
                line = _first_mistake(root).start_point.row + source.first_line
                raise ScriptError(f"{source.name}:{line}: SyntaxError: something is missing or out of place")
            self._required, self._assigns_exports = found.get("required", []), "target" in found

    @property
    def exports(self) -> bool:
        """Whether it cannot run as a plain script."""
        return bool(self._statements) or self._assigns_exports

    @property
    def uses_require(self) -> bool:
        return bool(self._required)

    @property
    def specifiers(self) -> list[str]:
        named = (*(node.child_by_field_name("source") for node in self._statements), *self._required)
        return sorted({_name(node) for node in named if node and node.type in ("string", "template_string")})

    def definition(self, links: Links, is_main: bool = False) -> Source:
        start = f"__modules.define({json.dumps(self._source.name)}, {json.dumps(links)}, "
        if not self._statements:
            entries = "".join(
                f'if (typeof {name} === "function") module.exports.{name} ??= {name};' for name in _ENTRIES
            )
            text = f"{start}false, function (exports, require, module, global) {{{self._text}\n;{entries * is_main}}});"
        else:
            # `with` keeps imported names live, as the language has them.
            opening = 'function (__imported, require) { with (__imported) return function (__link) { "use strict";'
            text = f"{start}true, {opening}{self._without_statements(is_main)}\n}}}});"
        return self._source._replace(text=text)

    def _without_statements(self, is_main: bool) -> str:
        """Exports are announced first, so that modules may import each other."""
        code, position = self._text.encode(), 0
        parts: list[str] = []
        given = {name: f'typeof {name} === "function" ? {name} : undefined' for name in _ENTRIES if is_main}
        for node in self._statements:
            kept = node.child_by_field_name("declaration") or node.child_by_field_name("value")
            end = kept.start_byte if kept else node.end_byte
            if kept:
                given |= _declared(node, kept)
                replacement = "const __default = " * (given.get("default") == "__default" and _is_default(node))
            elif source := node.child_by_field_name("source"):
                replacement = "".join(_links(node, json.dumps(_name(source))))
                for outer, _ in _renamings(node) if node.type == "export_statement" else ():
                    given.pop(outer, None)
            else:
                given |= dict(_renamings(node))
                replacement = ""
            lines = "\n" * code.count(b"\n", node.start_byte, end)
            parts += (code[position : node.start_byte].decode(), ";", replacement, lines)
            parts += (code[end : node.end_byte].decode(), ";")
            position = node.end_byte
        announced = "".join(f"__link.give({json.dumps(name)}, () => {value});" for name, value in given.items())
        return announced + "".join(parts) + code[position:].decode()


def _first_mistake(node: Node) -> Node:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node


def _name(node: Node) -> str:
    text = (node.text or b"").decode()
    return text[1:-1] if node.type.endswith("string") else text


def _descendants(node: Node, *kinds: str) -> Iterator[Node]:
    for child in node.named_children:
        if child.type != "import_attribute":  # any expression, nested to any depth
            yield from [child] if child.type in kinds else _descendants(child, *kinds)


def _is_default(statement: Node) -> bool:
    return any(child.type == "default" for child in statement.children)


def _declared(statement: Node, kept: Node) -> dict[str, str]:
    """The names that an `export` with a declaration or a value gives, with the code that yields each."""
    name = kept.child_by_field_name("name")
    if _is_default(statement):
        return {"default": _name(name) if name and kept.type.endswith("declaration") else "__default"}
    patterns = [name] if name else [each.child_by_field_name("name") for each in kept.named_children]
    return {each: each for pattern in patterns if pattern for each in _bound_names(pattern)}


def _bound_names(pattern: Node) -> Iterator[str]:
    pending = [pattern]
    while pending:
        if (node := pending.pop()).type in ("identifier", "shorthand_property_identifier_pattern"):
            yield _name(node)
        else:
            inner = node.child_by_field_name("left") or node.child_by_field_name("value")
            pending += [inner] if inner else reversed(node.named_children)


def _renamings(statement: Node) -> Iterator[tuple[str, str]]:
    """`a as b` is (b, a). A namespace is `*`."""
    for node in _descendants(statement, "import_specifier", "export_specifier"):
        yield _name(node.children[-1]), _name(node.children[0])
    for node in _descendants(statement, "namespace_import", "namespace_export"):
        yield _name(node.children[-1]), "*"
    for clause in _descendants(statement, "import_clause"):
        yield from ((_name(node), "default") for node in clause.children if node.type == "identifier")


def _links(statement: Node, specifier: str) -> Iterator[str]:
    call = "take" if statement.type == "import_statement" else "pass"
    yield f"__link.{'passAll' if statement.children[1].type == '*' else 'load'}({specifier});"
    for outer, inner in _renamings(statement):
        yield f"__link.{call}({json.dumps(outer)}, {specifier}, {json.dumps(inner)});"
