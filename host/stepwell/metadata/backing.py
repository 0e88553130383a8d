"""The file behind a dataset: read when first needed, and for embedded metadata written back at the end."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from stepwell.protocol import Synonym

# A file this small can be written, parsed and written again within one tick of the file system's clock.
_COMPARED_UP_TO = 1 << 20
_JDF_NAMESPACE = "http://www.CIP4.org/JDFSchema_1_1"


class Content(NamedTuple):
    data: Any  # an XML document, a Packet, or None
    prefixes: Mapping[str, str]


class External:
    is_embedded = False

    def __init__(self, path: str, model: str, synonyms: Sequence[Synonym]) -> None:
        self.path = path
        self._synonyms = synonyms
        self._model = model
        self._version: object = None
        self._content = Content(None, {})

    def content(self) -> Content:
        try:
            version = self._current_version()
        except FileNotFoundError:
            raise FileNotFoundError(f"the {self._model} dataset has no file yet; write one at its path") from None
        if version != self._version and self._model != "Opaque":
            self._content, self._version = self._parse(), version
        return self._content

    def why_read_only(self) -> str | None:
        return "only an embedded dataset can be changed; write a new file for any other"

    def finish(self) -> None:
        """Nothing is ever pending."""

    def _current_version(self) -> object:
        status = os.stat(self.path)
        if status.st_size > _COMPARED_UP_TO or self._model == "Opaque":
            return status.st_ino, status.st_size, status.st_ctime_ns
        with open(self.path, "rb") as file:
            return file.read()

    def _parse(self) -> Content:
        from stepwell.metadata import xpath
        from stepwell.metadata.xmp import rdf

        document = xpath.read(self.path)
        if self._model == "XMP":
            packet = rdf.from_document(document, os.path.basename(self.path))
            return Content(packet, packet.prefixes)
        prefixes = xpath.default_prefixes(document, self._synonyms)
        if self._model == "JDF":
            prefixes.setdefault("jdf", prefixes.get("dn", _JDF_NAMESPACE))
        return Content(document, prefixes)


class Embedded:
    is_embedded = True

    def __init__(self, path: str, writable_path: Callable[[], str] | None) -> None:
        self.path = _document_in(path) if os.path.isdir(path) else path
        self._writable_path = writable_path
        self._read_only = None if writable_path else "the dataset was not opened as writable"
        self._content: Content | None = None
        self._as_read: object = None

    def content(self) -> Content:
        if self._content is None:
            from stepwell.metadata import formats

            packet, obstacle = formats.read_metadata(self.path)
            self._read_only = self._read_only or obstacle
            self._as_read = None if self._read_only else deepcopy(packet.root)
            self._content = Content(packet, packet.prefixes)
        return self._content

    def why_read_only(self) -> str | None:
        try:
            if not self._read_only:
                self.content()  # the file has a say
        except (OSError, ValueError) as error:
            return str(error)
        return self._read_only

    def finish(self) -> None:
        if not self._read_only and self._writable_path and self._content and self._content.data.root != self._as_read:
            from stepwell.metadata import formats

            self.path = self._writable_path()
            formats.write_metadata(self.path, self._content.data)
        self._read_only = self._read_only or "writing was finished, or the job was sent"


def _document_in(folder: str) -> str:
    """A packaged layout speaks for its folder. Any other folder has no metadata."""
    with os.scandir(folder) as entries:
        layouts = [each.path for each in entries if each.name.lower().endswith(".indd") and each.name[0] != "."]
    return layouts[0] if len(layouts) == 1 else folder
