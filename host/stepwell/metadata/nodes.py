from collections.abc import Mapping
from typing import Any

from stepwell.metadata.prefixes import PrefixMap, namespaces_in


class Queries:
    """XPath 1.0, with its own conversions. With no `prefixes`, the document's own are used."""

    __slots__ = ()

    def _start(self) -> tuple[Any, Mapping[str, str]]:
        """The node that a query starts at, and the default prefixes."""
        raise NotImplementedError

    def eval_to_string(self, xpath: str, prefixes: PrefixMap | None = None) -> str:
        """An XPath's value as text: that of the first match, or empty text."""
        return str(self._evaluate(xpath, prefixes, "string"))

    def eval_to_number(self, xpath: str, prefixes: PrefixMap | None = None) -> float:
        """An XPath's value as a number, or NaN."""
        return float(self._evaluate(xpath, prefixes, "number"))

    def eval_to_boolean(self, xpath: str, prefixes: PrefixMap | None = None) -> bool:
        """An XPath's value as a boolean. A path is true if it matches, whatever the text there."""
        return bool(self._evaluate(xpath, prefixes, "boolean"))

    def eval_to_nodes(self, xpath: str, prefixes: PrefixMap | None = None) -> list[XmlNode]:
        """The nodes that an XPath matches, in the document's order."""
        from stepwell.metadata.xpath import select

        node, default = self._start()
        return [XmlNode(each, default) for each in select(node, xpath, namespaces_in(prefixes, default))]

    def eval_to_node(self, xpath: str, prefixes: PrefixMap | None = None) -> XmlNode | None:
        """The first node that an XPath matches, or null."""
        return next(iter(self.eval_to_nodes(xpath, prefixes)), None)

    def _evaluate(self, xpath: str, prefixes: PrefixMap | None, conversion: Any) -> Any:
        from stepwell.metadata.xpath import evaluate

        node, default = self._start()
        return evaluate(node, xpath, namespaces_in(prefixes, default), conversion)


class XmlNode(Queries):
    """An element, attribute, text or comment in an XML or JDF dataset. Queries start from it."""

    __slots__ = ("_default_prefixes", "_node")

    def __init__(self, node: Any, default_prefixes: Mapping[str, str]) -> None:
        self._node = node
        self._default_prefixes = default_prefixes

    def _start(self) -> tuple[Any, Mapping[str, str]]:
        return self._node, self._default_prefixes

    @property
    def base_name(self) -> str:
        """The name of an element or attribute, without its prefix."""
        return self.eval_to_string("local-name()")

    @property
    def value(self) -> str:
        """The node's text. For an element: all the text inside it."""
        return self.eval_to_string(".")

    @property
    def child_nodes(self) -> list[XmlNode]:
        """The elements, texts and comments directly inside. Text that is only white space is left out."""
        return self.eval_to_nodes("node()[not(self::text()) or normalize-space()]")

    @property
    def first_child(self) -> XmlNode | None:
        """The first of the child nodes, or null."""
        return self.eval_to_node("node()[not(self::text()) or normalize-space()][1]")

    @property
    def parent_node(self) -> XmlNode | None:
        """The element that holds this node, or null for the root."""
        return self.eval_to_node("parent::*")

    def get_attribute_value(self, name: str, prefixes: PrefixMap | None = None) -> str | None:
        """The value of an element's attribute, or null."""
        attribute = self.eval_to_node(f"@{name}", prefixes)
        return str(attribute._node) if attribute else None
