import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from stepwell.metadata.nodes import Queries, XmlNode
from stepwell.metadata.prefixes import PrefixMap, namespaces_in
from stepwell.protocol import Synonym

if TYPE_CHECKING:
    from stepwell.metadata.backing import Embedded
    from stepwell.metadata.xmp.model import Property
    from stepwell.metadata.xmp.paths import Location

__all__ = ["MODELS", "Dataset", "PrefixMap", "XmlNode"]

MODELS = ("XML", "JDF", "XMP", "Opaque")


class Dataset(Queries):
    """Metadata in a file that travels with a job, or embedded in the job's own file.

    XML answers the `eval_to` methods, JDF those and the `get` methods, XMP the `get` and `has` methods, and Opaque
    none. Only an embedded dataset can be writable. With no `prefixes`, those of `create_default_map` are used.
    """

    __slots__ = ("_backing", "_model")

    def __init__(self, path: str, model: str, synonyms: Sequence[Synonym] = ()) -> None:
        from stepwell.metadata.backing import External

        if model not in MODELS:
            raise ValueError(f"there is no data model '{model}'; there is: {', '.join(MODELS)}")
        self._model = model
        self._backing: External | Embedded = External(path, model, synonyms)

    @classmethod
    def embedded(cls, path: str, writable_path: Callable[[], str] | None) -> Dataset:
        """`writable_path` gives the copy to change. It is called only if there is something to write."""
        from stepwell.metadata.backing import Embedded

        dataset = cls(path, "XMP")
        dataset._backing = Embedded(path, writable_path)
        return dataset

    def __repr__(self) -> str:
        return f"<Dataset {self._model} {os.path.basename(self.path)}>"

    @property
    def path(self) -> str:
        """The file that holds the data."""
        return self._backing.path

    @property
    def model(self) -> str:
        """`XML`, `JDF`, `XMP` or `Opaque`."""
        return self._model

    def has_valid_data(self) -> bool:
        """Whether the file exists and fits the model. If it does not, a query raises an error that says why."""
        try:
            self._backing.content()
        except OSError, ValueError:
            return False
        return True

    def is_embedded(self) -> bool:
        """Whether this is the metadata inside the job's own file."""
        return self._backing.is_embedded

    def is_writable(self) -> bool:
        """Whether the `set` methods may be called."""
        return not self._backing.why_read_only()

    def create_empty_map(self) -> PrefixMap:
        """A map with no prefixes."""
        return PrefixMap()

    def create_default_map(self) -> PrefixMap:
        """A map of the file's prefixes, its default namespace as `dn` (JDF: also `jdf`), and XMP's usual ones."""
        return PrefixMap(self._backing.content().prefixes)

    def get_string(self, path: str, prefixes: PrefixMap | None = None) -> str | None:
        """The text of one JDF node or XMP property, or null. Text in several languages gives its default."""
        if self._model == "JDF":
            node = self.eval_to_node(path, prefixes)
            return node.value.strip() if node else None
        found = self._find(path, prefixes)
        return found.as_text() if found else None

    def get_number(self, path: str, prefixes: PrefixMap | None = None) -> float | None:
        """That text as a number (`1.25`, `5/4`, `-INF`), or null."""
        from stepwell.metadata.conversions import to_number

        return to_number(self.get_string(path, prefixes))

    def get_boolean(self, path: str, prefixes: PrefixMap | None = None) -> bool | None:
        """That text as a boolean (`true`, `F`, `1`), or null."""
        from stepwell.metadata.conversions import to_boolean

        return to_boolean(self.get_string(path, prefixes))

    def get_date(self, path: str, prefixes: PrefixMap | None = None) -> datetime | None:
        """That text as an ISO 8601 date, or null."""
        from stepwell.metadata.conversions import to_date

        return to_date(self.get_string(path, prefixes))

    def get_localized_text(
        self, path: str, prefixes: PrefixMap | None = None, generic_language: str = "", language: str = "x-default"
    ) -> str | None:
        """XMP text in `language` (`de-CH`), else in any form of `generic_language` (`de`), else the default."""
        found = self._find(path, prefixes)
        return found.localized(generic_language, language) if found else None

    def get_array_item_count(self, path: str, prefixes: PrefixMap | None = None) -> int:
        """How many items an XMP array has; 0 if it is missing or no array."""
        found = self._find(path, prefixes)
        return len(found.items) if found else 0

    def has_property(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Whether an XMP property of any kind is there."""
        return self._find(path, prefixes) is not None

    def has_leaf(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Whether a simple XMP value is there."""
        return bool((found := self._find(path, prefixes)) and found.kind == "leaf")

    def has_struct(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Whether an XMP structure is there."""
        return bool((found := self._find(path, prefixes)) and found.kind == "struct")

    def has_array(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Whether an XMP array is there."""
        return bool((found := self._find(path, prefixes)) and found.is_array)

    def has_alt_text_array(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Whether XMP text in alternative languages is there."""
        return bool((found := self._find(path, prefixes)) and found.is_alt_text)

    def set_string(self, path: str, prefixes: PrefixMap | None, value: str) -> bool:
        """Set or add a simple value. False if its parent is missing, or something of another kind is there."""
        return self._change(path, prefixes).set_text(value)

    def set_number(self, path: str, prefixes: PrefixMap | None, value: float, precision: int | None = None) -> bool:
        """Set a number, with `precision` decimals if that is given."""
        from stepwell.metadata.conversions import with_decimals

        text = with_decimals(value, 15 if precision is None else int(precision))
        return self.set_string(path, prefixes, text.rstrip("0").rstrip(".") if precision is None else text)

    def set_boolean(self, path: str, prefixes: PrefixMap | None, value: bool) -> bool:
        """Set `True` or `False`."""
        return self.set_string(path, prefixes, str(bool(value)))

    def set_date(self, path: str, prefixes: PrefixMap | None, value: datetime) -> bool:
        """Set a date, written in ISO 8601 with the local offset."""
        return self.set_string(path, prefixes, value.astimezone().isoformat())

    def set_localized_text(
        self, path: str, prefixes: PrefixMap | None, value: str, generic_language: str = "", language: str = "x-default"
    ) -> bool:
        """Set text in one language. The default follows if it had the same text, or there was none."""
        return self._change(path, prefixes).set_localized(value, generic_language, language)

    def set_struct(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Add an empty structure, unless one is there."""
        return self._change(path, prefixes).create("struct") is not None

    def set_unordered_array(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Add an empty unordered array (`Bag`), unless one is there."""
        return self._change(path, prefixes).create("Bag") is not None

    def set_ordered_array(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Add an empty ordered array (`Seq`), unless one is there."""
        return self._change(path, prefixes).create("Seq") is not None

    def set_alt_text_array(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Add an empty array of alternatives (`Alt`), unless one is there."""
        return self._change(path, prefixes).create("Alt") is not None

    def remove_property(self, path: str, prefixes: PrefixMap | None = None) -> bool:
        """Remove a property or an item. False if it is missing, or would stay in the file's EXIF or IPTC."""
        return self._change(path, prefixes).remove()

    def finish_writing(self) -> None:
        """Write the changes into the job's file and become read-only. Sending the job or ending the step does so."""
        self._backing.finish()

    def _start(self) -> tuple[Any, Mapping[str, str]]:
        if self._model not in ("XML", "JDF"):
            raise self._lacks("XPath queries")
        content = self._backing.content()
        return content.data, content.prefixes

    def _locate(self, path: str, prefixes: PrefixMap | None) -> Location:
        from stepwell.metadata.xmp.paths import Location

        if self._model != "XMP":
            raise self._lacks("XMP properties")
        content = self._backing.content()
        return Location(content.data, path, namespaces_in(prefixes, content.prefixes))

    def _find(self, path: str, prefixes: PrefixMap | None) -> Property | None:
        from stepwell.metadata.xmp.paths import UnknownPrefix

        try:
            return self._locate(path, prefixes).find()
        except UnknownPrefix:
            if prefixes is None:  # a file declares a prefix only if it has such a property
                return None
            raise

    def _change(self, path: str, prefixes: PrefixMap | None) -> Location:
        if reason := self._backing.why_read_only():
            raise ValueError(f"cannot change '{path}': {reason}")
        return self._locate(path, prefixes)

    def _lacks(self, feature: str) -> TypeError:
        advice = {"XMP": "use getString (get_string) and its like", "Opaque": "read the file at its path"}
        instead = advice.get(self._model, "use evalToString (eval_to_string) and its like")
        return TypeError(f"a dataset of the model {self._model} has no {feature}; {instead}")
