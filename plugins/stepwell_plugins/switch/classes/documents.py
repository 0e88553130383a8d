"""`Document` and its nodes, on lxml. There, text is no node: it belongs to the element that it starts or follows."""

# ruff: noqa: N802

import os
from collections.abc import Mapping, Sequence
from typing import Any

from lxml import etree

from stepwell.metadata import xpath
from stepwell.metadata.prefixes import PrefixMap, namespaces_in
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import text
from stepwell_plugins.switch.synonyms import SYNONYMS

_XML = {"xml": "http://www.w3.org/XML/1998/namespace"}
_DEFAULT_PREFIXES = ("dn", *(each.name for each in SYNONYMS if each.meaning == "dn"))


class NodeList:
    def __init__(self, document: "Document", items: Sequence[Any]) -> None:
        self._document, self._items = document, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> "Node":
        return self._document._wrap(self._items[index])

    def getCount(self) -> int:
        return len(self)

    def getItem(self, index: int) -> "Node | None":
        return self[int(index)] if 0 <= int(index) < len(self) else None

    at = getItem


class Node:
    _document: "Document"
    _children: NodeList | None = None  # scripts ask for them again in every turn of a loop

    def _context(self) -> Any:
        raise NotImplementedError

    def getOwnerDocument(self) -> "Document":
        return self._document

    def isDocumentNode(self) -> bool:
        return isinstance(self, Document)

    def isElementNode(self) -> bool:
        return isinstance(self, Element)

    def isAttributeNode(self) -> bool:
        return isinstance(self, Attribute)

    def isTextNode(self) -> bool:
        return isinstance(self, Text)

    def isCommentNode(self) -> bool:
        return isinstance(self, Comment)

    def getName(self) -> str:
        return self.evalToString("name()")

    def getBaseName(self) -> str:
        return self.evalToString("local-name()")

    def getPrefix(self) -> str:
        return self.getName().rpartition(":")[0]

    def getNamespaceURI(self) -> str:
        return self.evalToString("namespace-uri()")

    def getValue(self) -> str:
        return self.evalToString(".")

    def getParentNode(self) -> "Node | None":
        return None

    def getChildNodes(self) -> NodeList:
        """Without the white space that only indents."""
        if self._children is None:
            self._children = self.evalToNodes("node()[not(self::text()) or normalize-space() or last() = 1]")
        return self._children

    def hasChildNodes(self) -> bool:
        return self.getFirstChild() is not None

    def getFirstChild(self) -> "Node | None":
        return self.getChildNodes().getItem(0)

    def getLastChild(self) -> "Node | None":
        return self.getChildNodes().getItem(len(self.getChildNodes()) - 1)

    def getNextSibling(self) -> "Node | None":
        return None

    def getPreviousSibling(self) -> "Node | None":
        return None

    def evalToString(self, query: str, prefixes: PrefixMap | None = None) -> str:
        return str(self._evaluate(query, prefixes, "string"))

    def evalToNumber(self, query: str, prefixes: PrefixMap | None = None) -> float:
        return float(self._evaluate(query, prefixes, "number"))

    def evalToBoolean(self, query: str, prefixes: PrefixMap | None = None) -> bool:
        return bool(self._evaluate(query, prefixes, "boolean"))

    def evalToNodes(self, query: str, prefixes: PrefixMap | None = None) -> NodeList:
        return NodeList(self._document, xpath.select(self._context(), query, self._document._namespaces(prefixes)))

    def evalToNode(self, query: str, prefixes: PrefixMap | None = None) -> "Node | None":
        return self.evalToNodes(query, prefixes).getItem(0)

    def _evaluate(self, query: str, prefixes: PrefixMap | None, conversion: xpath.Conversion) -> Any:
        return xpath.evaluate(self._context(), query, self._document._namespaces(prefixes), conversion)


class _Item(Node):
    """What lxml has an object for. Its neighbours are found without XPath, which would look at all of them."""

    def __init__(self, document: "Document", element: Any) -> None:
        self._document, self._element = document, element

    def _context(self) -> Any:
        return self._element

    def getParentNode(self) -> Node | None:
        document = self._document
        return document if document._root is self._element else document._wrap_any(self._element.getparent())

    def getNextSibling(self) -> Node | None:
        return self._text_or(self._element, "tail", self._element.getnext())

    def getPreviousSibling(self) -> Node | None:
        previous = self._element.getprevious()
        return self._text_or(*_slot_after(previous, self._element.getparent()), previous)

    def _text_or(self, holder: Any, slot: str, other: Any) -> Node | None:
        """The text there, unless it only indents."""
        if holder is not None and (getattr(holder, slot) or "").strip(" \t\r\n"):
            return Text(self._document, holder, slot)
        return self._document._wrap_any(other)


class Comment(_Item):
    """Or a processing instruction."""

    def getValue(self) -> str:
        return text(self._element.text)


class Attribute(Node):
    def __init__(self, document: "Document", element: Any, key: str) -> None:
        self._document, self._element, self._key = document, element, key

    def _context(self) -> Any:
        return self._element.xpath(f"@*[{self._element.keys().index(self._key) + 1}]")[0]

    def getParentNode(self) -> Node | None:
        return self._document._wrap(self._element)

    def getValue(self) -> str:
        return text(self._element.get(self._key))

    def setValue(self, value: object) -> None:
        self._element.set(self._key, text(value))


class Text(Node):
    def __init__(self, document: "Document", element: Any, slot: str) -> None:
        self._document, self._element, self._slot = document, element, slot

    def _context(self) -> Any:
        step = "following-sibling::" if self._slot == "tail" else ""
        return next(iter(xpath.select(self._element, f"{step}node()[1][self::text()]", {})), etree.Element("empty"))

    def _parent(self) -> Any:
        return self._element if self._slot == "text" else self._element.getparent()

    def getParentNode(self) -> Node | None:
        return self._document._wrap_any(self._parent())

    def getNextSibling(self) -> Node | None:
        following = next(iter(self._element), None) if self._slot == "text" else self._element.getnext()
        return self._document._wrap_any(following)

    def getPreviousSibling(self) -> Node | None:
        return None if self._slot == "text" else self._document._wrap(self._element)

    def getValue(self) -> str:
        return text(getattr(self._element, self._slot))

    def setValue(self, value: object) -> None:
        setattr(self._element, self._slot, text(value) or None)
        self._document._changed(self._parent())


class Element(_Item):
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
        _take_out(node)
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
        _take_out(node)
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
        return _slot_after(previous, self._element)


def _slot_after(previous: Any, parent: Any) -> tuple[Any, str]:
    """Where lxml keeps the text that follows a child, or else comes before all."""
    return (parent, "text") if previous is None else (previous, "tail")


def _put_after(holder: Any, element: Any) -> None:
    tail, holder.tail = holder.tail, None
    holder.addnext(element)
    holder.tail = tail


def _take_out(node: Element | Comment | Text) -> None:
    if isinstance(node, Text):
        value = node.getValue()
        node.setValue("")
        node._element, node._slot = _holder_of(value), "text"
    elif (parent := node._element.getparent()) is not None:
        holder, slot = _slot_after(node._element.getprevious(), parent)
        setattr(holder, slot, text(getattr(holder, slot)) + text(node._element.tail) or None)
        node._element.tail = None
        parent.remove(node._element)
        node._document._changed(parent)


def _holder_of(value: str) -> Any:
    """For a text that is in no element yet."""
    holder = etree.Element("detached")
    holder.text = value
    return holder


class Document(Node):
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
            except (FileNotFoundError, IsADirectoryError):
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
        _take_out(element)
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
        return Text(self, _holder_of(text(value)), "text")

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
