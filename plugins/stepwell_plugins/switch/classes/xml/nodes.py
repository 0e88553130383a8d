"""What all nodes can do, and the kinds that have no children."""

# ruff: noqa: N802

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from lxml import etree

from stepwell.metadata import xpath
from stepwell.metadata.prefixes import PrefixMap
from stepwell_plugins.switch.classes.text import text

if TYPE_CHECKING:
    from stepwell_plugins.switch.classes.xml.document import Document


class NodeList:
    def __init__(self, document: Document, items: Sequence[Any]) -> None:
        self._document, self._items = document, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Node:
        return self._document._wrap(self._items[index])

    def getCount(self) -> int:
        return len(self)

    def getItem(self, index: int) -> Node | None:
        return self[int(index)] if 0 <= int(index) < len(self) else None

    at = getItem


class Node:
    _kind: ClassVar[str]
    _document: Document
    _children: NodeList | None = None  # scripts ask for them again in every turn of a loop

    def _context(self) -> Any:
        raise NotImplementedError

    def getOwnerDocument(self) -> Document:
        return self._document

    def isDocumentNode(self) -> bool:
        return self._kind == "document"

    def isElementNode(self) -> bool:
        return self._kind == "element"

    def isAttributeNode(self) -> bool:
        return self._kind == "attribute"

    def isTextNode(self) -> bool:
        return self._kind == "text"

    def isCommentNode(self) -> bool:
        return self._kind == "comment"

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

    def getParentNode(self) -> Node | None:
        return None

    def getChildNodes(self) -> NodeList:
        """Without the white space that only indents."""
        if self._children is None:
            self._children = self.evalToNodes("node()[not(self::text()) or normalize-space() or last() = 1]")
        return self._children

    def hasChildNodes(self) -> bool:
        return self.getFirstChild() is not None

    def getFirstChild(self) -> Node | None:
        return self.getChildNodes().getItem(0)

    def getLastChild(self) -> Node | None:
        return self.getChildNodes().getItem(len(self.getChildNodes()) - 1)

    def getNextSibling(self) -> Node | None:
        return None

    def getPreviousSibling(self) -> Node | None:
        return None

    def evalToString(self, query: str, prefixes: PrefixMap | None = None) -> str:
        return str(self._evaluate(query, prefixes, "string"))

    def evalToNumber(self, query: str, prefixes: PrefixMap | None = None) -> float:
        return float(self._evaluate(query, prefixes, "number"))

    def evalToBoolean(self, query: str, prefixes: PrefixMap | None = None) -> bool:
        return bool(self._evaluate(query, prefixes, "boolean"))

    def evalToNodes(self, query: str, prefixes: PrefixMap | None = None) -> NodeList:
        return NodeList(self._document, xpath.select(self._context(), query, self._document._namespaces(prefixes)))

    def evalToNode(self, query: str, prefixes: PrefixMap | None = None) -> Node | None:
        return self.evalToNodes(query, prefixes).getItem(0)

    def _evaluate(self, query: str, prefixes: PrefixMap | None, conversion: xpath.Conversion) -> Any:
        return xpath.evaluate(self._context(), query, self._document._namespaces(prefixes), conversion)


class Item(Node):
    """What lxml has an object for. Its neighbours are found without XPath, which would look at all of them."""

    def __init__(self, document: Document, element: Any) -> None:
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
        return self._text_or(*slot_after(previous, self._element.getparent()), previous)

    def _text_or(self, holder: Any, slot: str, other: Any) -> Node | None:
        """The text there, unless it only indents."""
        if holder is not None and (getattr(holder, slot) or "").strip(" \t\r\n"):
            return Text(self._document, holder, slot)
        return self._document._wrap_any(other)


class Comment(Item):
    """Or a processing instruction."""

    _kind = "comment"

    def getValue(self) -> str:
        return text(self._element.text)


class Attribute(Node):
    _kind = "attribute"

    def __init__(self, document: Document, element: Any, key: str) -> None:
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
    _kind = "text"

    def __init__(self, document: Document, element: Any, slot: str) -> None:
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


def slot_after(previous: Any, parent: Any) -> tuple[Any, str]:
    """Where lxml keeps the text that follows a child, or else comes before all."""
    return (parent, "text") if previous is None else (previous, "tail")


def holder_of(value: str) -> Any:
    """For a text that is in no element yet."""
    holder = etree.Element("detached")
    holder.text = value
    return holder
