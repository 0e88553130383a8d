"""Parses XML that nobody has vouched for, and evaluates XPath 1.0 on it."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from lxml import etree

from stepwell.metadata.limits import check_size
from stepwell.protocol import Synonym
from stepwell.reading import Unreadable, xml

# A document, an element, a comment, or the text that lxml returns for an attribute or a text node.
type Node = Any
Conversion = Literal["string", "number", "boolean", ""]


def read(path: str) -> Node:
    """Parse a file. Raises OSError, or ValueError with `file:line: cause`."""
    with open(path, "rb") as file:
        check_size(os.fstat(file.fileno()).st_size, os.path.basename(path))
        return parse(file.read(), os.path.basename(path))


def parse(content: bytes, name: str) -> Node:
    check_size(len(content), name)
    # huge_tree admits texts over 10 MB, such as an invoice's attachment. libxml2 still bounds depth and entities.
    try:
        return xml.parse(content, huge_tree=True).getroottree()
    except Unreadable as error:
        raise ValueError(error.at(name)) from None


def declared_prefixes(tree: Node) -> dict[str, str]:
    """The first namespace that the document gives each prefix. The default namespace has the empty prefix."""
    found: dict[str, str] = {}
    declarations: Any = etree.iterwalk(tree, events=("start-ns",))
    for _, (prefix, uri) in declarations:
        if uri:
            found.setdefault(prefix or "", uri)
    return found


def default_prefixes(tree: Node, synonyms: Sequence[Synonym]) -> dict[str, str]:
    """The document's own prefixes, and its default namespace as `dn`."""
    declared = declared_prefixes(tree)
    given = {"dn": declared.pop("")} if "" in declared else {}
    others = {each.name: given[each.meaning] for each in synonyms if each.kind == "prefix" and each.meaning in given}
    return given | others | declared


def evaluate(node: Node, expression: str, namespaces: Mapping[str, str], conversion: Conversion = "") -> Any:
    """The expression's value at any kind of node: text, a float, a boolean or a list of nodes."""
    element, step = _route_to(node)
    try:
        query, results = _compile(expression, conversion, step, tuple(namespaces.items()))
        value = query(element)
    except etree.XPathError as error:
        known = f"; there is: {', '.join(namespaces) or 'none'}" if "prefix" in str(error) else ""
        raise ValueError(f"cannot evaluate the XPath {expression!r}: {str(error).lower()}{known}") from None
    value = results.pop() if step else value
    return str(value) if isinstance(value, str) else value


def select(node: Node, expression: str, namespaces: Mapping[str, str]) -> list[Node]:
    nodes = evaluate(node, expression, namespaces)
    if not isinstance(nodes, list):
        raise ValueError(f"the XPath {expression!r} gives a value, not nodes")
    return [each for each in nodes if not isinstance(each, tuple)]  # namespace nodes


def text_of(node: Node) -> str:
    return str(node) if isinstance(node, str) else str(evaluate(node, ".", {}, "string"))


@lru_cache(maxsize=256)
def _compile(
    expression: str, conversion: Conversion, step: str, namespaces: tuple[tuple[str, str], ...]
) -> tuple[Any, list[Any]]:
    """lxml starts only at elements. To start elsewhere, we step there and catch the value inside a predicate."""
    etree.XPath(expression)  # must be whole on its own, or the brackets around it could change its meaning
    results: list[Any] = []
    source = f"{step}[keep({conversion}({expression}))]" if step else f"{conversion}({expression})"
    functions: Any = {(None, "keep"): lambda _, value: results.append(value)}
    return etree.XPath(source, namespaces=dict(namespaces), extensions=functions, regexp=False), results


def _route_to(node: Node) -> tuple[Node, str]:
    """An element, and the step that leads from it to the node."""
    if isinstance(node, etree._ElementTree):
        return node.getroot(), "/self::node()"
    if not isinstance(node, str):
        if isinstance(node.tag, str):
            return node, ""
        position = 1 + sum(1 for _ in node.itersiblings(preceding=True))
        parent = node.getparent()
        if parent is None:
            return node.getroottree().getroot(), f"/node()[{position}]"
        return parent, f"node()[not(self::text())][{position}]"
    text: Node = node
    element, step = _route_to(text.getparent())
    if text.is_attribute:
        return element, f"@*[{element.keys().index(text.attrname) + 1}]"
    return element, f"{step or '.'}/{'following-sibling::' if text.is_tail else ''}node()[1]"
