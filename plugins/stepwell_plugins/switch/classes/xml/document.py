"""Reads and saves a document, and keeps one node for each of its elements."""

# ruff: noqa: N802

import os
from collections.abc import Mapping
from typing import Any

from lxml import etree

from stepwell.metadata import xpath
from stepwell.metadata.prefixes import PrefixMap, namespaces_in
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import text
from stepwell_plugins.switch.classes.xml.elements import Element, take_out
from stepwell_plugins.switch.classes.xml.nodes import (
    Attribute,
    Comment,
    Node,
    Text,
    holder_of,
)
from stepwell_plugins.switch.synonyms import SYNONYMS

_XML = {"xml": "http://www.w3.org/XML/1998/namespace"}
_DEFAULT_PREFIXES = ("dn", *(each.name for each in SYNONYMS if each.meaning == "dn"))


class Document(Node):
    _kind = "document"

    def __init__(self, disk: Disk, source: object = None, _drop_white_space: object = None) -> None:
        self._document, self._disk = self, disk
        self._root: Any = None
        self._prefixes: dict[str, str] = {}
        self._nodes: dict[Any, Node] = {}
        self._trouble = "the document is empty"
        if source is not None:
            path = disk.to_read(getattr(source, "path", source) if not hasattr(source, "fullName") else source)
            disk.flush()
            try:
                tree = xpath.read(path)
            except ValueError as error:
                self._trouble = str(error)
            except FileNotFoundError, IsADirectoryError:
                self._trouble = f"there is no file {os.path.basename(path)}"
            else:
                self._root, self._prefixes = tree.getroot(), xpath.default_prefixes(tree, SYNONYMS)

    def _context(self) -> Any:
        if self._root is None:
            raise ValueError(self._trouble)
        return self._root.getroottree()

    def isWellFormed(self) -> bool:
        return self._root is not None

    def getDocumentElement(self) -> Node | None:
        return self._wrap_any(self._root)

    def setDocumentElement(self, element: Element) -> None:
        if not isinstance(element, Element):
            raise TypeError("the document element must be an element")
        take_out(element)
        self._root, self._children = element._element, None
        self._adopt(element)

    def createEmptyMap(self) -> PrefixMap:
        return PrefixMap()

    def createDefaultMap(self) -> PrefixMap:
        return PrefixMap(self._prefixes)

    def createElement(self, name: str, prefixes: PrefixMap | None = None) -> Node:
        key, prefix = self._expand(name, prefixes), name.rpartition(":")[0]
        declared: Any = {None if prefix in _DEFAULT_PREFIXES else prefix: key[1:].partition("}")[0]} if prefix else None
        if declared:
            self._prefixes.setdefault(prefix, *declared.values())
        return self._wrap(etree.Element(key, nsmap=declared))

    def createText(self, value: object) -> Text:
        return Text(self, holder_of(text(value)), "text")

    def createComment(self, value: object) -> Node:
        return self._wrap(etree.Comment(text(value)))

    def save(self, path: object) -> None:
        with self._disk.replacing(path) as partial:
            self._context().write(partial, encoding="UTF-8", xml_declaration=True)

    def _namespaces(self, prefixes: PrefixMap | None) -> Mapping[str, str]:
        return namespaces_in(prefixes, self._prefixes)

    def _expand(self, name: str, prefixes: PrefixMap | None) -> str:
        prefix, _, local = text(name).rpartition(":")
        if prefix and not (namespace := _XML.get(prefix) or self._namespaces(prefixes).get(prefix)):
            raise ValueError(f"the prefix of '{name}' is not in the map")
        return f"{{{namespace}}}{local}" if prefix else local

    def _wrap(self, raw: Any) -> Node:
        if isinstance(raw, str):
            found: Any = raw
            if found.is_attribute:
                return Attribute(self, found.getparent(), found.attrname)
            return Text(self, found.getparent(), "tail" if found.is_tail else "text")
        if raw not in self._nodes:
            self._nodes[raw] = (Element if isinstance(raw.tag, str) else Comment)(self, raw)
        return self._nodes[raw]

    def _wrap_any(self, raw: Any) -> Node | None:
        return None if raw is None else self._wrap(raw)

    def _adopt(self, node: Element | Comment | Text) -> None:
        node._document = self
        if not isinstance(node, Text):
            self._nodes[node._element] = node

    def _changed(self, element: Any) -> None:
        if element is not None and (node := self._nodes.get(element)):
            node._children = None
