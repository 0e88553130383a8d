"""An element, with its attributes and the moving of its children."""

# ruff: noqa: N802

from typing import Any

from lxml import etree

from stepwell.metadata.prefixes import PrefixMap
from stepwell_plugins.switch.classes.text import text
from stepwell_plugins.switch.classes.xml.nodes import (
    Comment,
    Item,
    Node,
    NodeList,
    Text,
    holder_of,
    slot_after,
)


class Element(Item):
    _kind = "element"

    def getFirstChild(self) -> Node | None:
        first = next(iter(self._element), None)
        return self._lone_text() if first is None else self._text_or(self._element, "text", first)

    def getLastChild(self) -> Node | None:
        last = next(reversed(self._element), None)
        return self._lone_text() if last is None else self._text_or(last, "tail", last)

    def _lone_text(self) -> Node | None:
        return Text(self._document, self._element, "text") if self._element.text else None

    def getName(self) -> str:
        return f"{prefix}:{self.getBaseName()}" if (prefix := self._element.prefix) else self.getBaseName()

    def getBaseName(self) -> str:
        return str(self._element.tag).rpartition("}")[2]

    def getAttributes(self) -> NodeList:
        return self.evalToNodes("@*")

    def getAttributeValue(self, name: str, prefixes: PrefixMap | None = None) -> str:
        return text(self._element.get(self._document._expand(name, prefixes)))

    def addAttribute(self, name: str, prefixes: PrefixMap | None, value: object) -> None:
        if name.startswith("xmlns:"):
            kept = [name[6:], *(prefix for each in self._element.iter("*") for prefix in each.nsmap if prefix)]
            etree.cleanup_namespaces(self._element, {name[6:]: text(value)}, kept)
            self._document._prefixes[name[6:]] = text(value)
            return
        if ":" in name and not name.startswith("xml:"):
            prefix, key = name.partition(":")[0], self._document._expand(name, prefixes)
            if (namespace := key[1:].partition("}")[0]) not in self._element.nsmap.values():
                self.addAttribute(f"xmlns:{prefix}", None, namespace)
        self._element.set(self._document._expand(name, prefixes), text(value))

    def removeAttribute(self, name: str, prefixes: PrefixMap | None = None) -> None:
        self._element.attrib.pop(self._document._expand(name, prefixes), None)

    def appendChild(self, node: Node) -> Node:
        return self.insertBefore(node, None)

    def insertBefore(self, node: Node, reference: Node | None) -> Node:
        if not isinstance(node, Element | Comment | Text):
            raise TypeError("only an element, a text or a comment can be a child")
        if reference is not None and reference.getParentNode() is not self:
            raise ValueError("the node to insert before is not a child of this element")
        if not isinstance(node, Text) and node._element in (self._element, *self._element.iterancestors()):
            raise ValueError("an element cannot go inside itself")
        value = node.getValue() if isinstance(node, Text) else ""
        take_out(node)
        holder, slot = self._slot_before(reference)
        before, after = text(getattr(holder, slot)), ""
        if isinstance(reference, Text):
            before, after = "", before
        if isinstance(node, Text):
            setattr(holder, slot, before + value + after)
            node._element, node._slot = holder, slot
        else:
            setattr(holder, slot, before or None)
            self._element.insert(0, node._element) if slot == "text" else _put_after(holder, node._element)
            node._element.tail = after or None
            if isinstance(reference, Text):
                reference._element, reference._slot = node._element, "tail"
        self._document._adopt(node)
        self._document._changed(self._element)
        return node

    def removeChild(self, node: Node) -> Node:
        if not isinstance(node, Element | Comment | Text) or node.getParentNode() is not self:
            raise ValueError("the node to remove is not a child of this element")
        take_out(node)
        return node

    def replaceChild(self, node: Node, old: Node) -> Node:
        if isinstance(old, Text):  # or it would merge with a new text
            following = old.getNextSibling()
            self.removeChild(old)
            self.insertBefore(node, following)
            return old
        self.insertBefore(node, old)
        return self.removeChild(old)

    def _slot_before(self, reference: Node | None) -> tuple[Any, str]:
        if isinstance(reference, Text):
            return reference._element, reference._slot
        previous = next(self._element.iterchildren(reversed=True), None)
        if isinstance(reference, Element | Comment):
            previous = reference._element.getprevious()
        return slot_after(previous, self._element)


def take_out(node: Element | Comment | Text) -> None:
    if isinstance(node, Text):
        value = node.getValue()
        node.setValue("")
        node._element, node._slot = holder_of(value), "text"
    elif (parent := node._element.getparent()) is not None:
        holder, slot = slot_after(node._element.getprevious(), parent)
        setattr(holder, slot, text(getattr(holder, slot)) + text(node._element.tail) or None)
        node._element.tail = None
        parent.remove(node._element)
        node._document._changed(parent)


def _put_after(holder: Any, element: Any) -> None:
    tail, holder.tail = holder.tail, None
    holder.addnext(element)
    holder.tail = tail
