"""XML that nobody has vouched for. Nothing is fetched, and no entity is expanded."""

import re
from typing import Any

from lxml import etree

from stepwell.reading import Unreadable, look_alike

MAX_ATTRIBUTES = 2000

_BLANK_START = re.compile(rb"(?:\xef\xbb\xbf)?(\s*+)(<\?xml\s[^>]*+>)")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_POSITION = re.compile(r"\s*, line \d+, column \d+$|,? (?:use|try) XML_PARSE_HUGE.*|, see xmlCtxt.*", re.DOTALL)


def parse(content: bytes | str, **options: Any) -> Any:
    """The root element. Bytes are read as their BOM or declaration says. Raise Unreadable."""
    if isinstance(content, str):
        content, options = content.encode(errors="replace"), options | {"encoding": "utf-8"}
    content = content if b"\0" in content[:4] else _tidied(content)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, **options)
    try:
        root: Any = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise _explained(error, content) from None
    if dtd := root.getroottree().docinfo.internalDTD:
        for entity in (*root.iter(etree.Entity), *dtd.iterentities()):
            line = getattr(entity, "sourceline", None) or 1
            raise Unreadable(f"the entity &{entity.name}; is not supported; write its text", line)
    return root


def check_attributes(root: Any) -> None:
    """For a reader that goes through them all, which takes lxml the square of their number."""
    for element in root.xpath(f"//*[@*[{MAX_ATTRIBUTES + 1}]]"):
        raise Unreadable(f"an element may have {MAX_ATTRIBUTES:,} attributes at most", element.sourceline)


def _tidied(content: bytes) -> bytes:
    """The parser counts no lone CR as a line, and allows no blank line above the declaration."""
    content = _LONE_RETURN.sub(b"\n", content)
    if (start := _BLANK_START.match(content)) and start[1]:
        return content[: start.start(1)] + start[2] + start[1] + content[start.end() :]
    return content


def _explained(error: Any, content: bytes) -> Unreadable:
    line, cause = error.lineno or 1, _POSITION.sub("", str(error.msg))
    if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
        raise MemoryError
    if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
        return Unreadable(f"the file is not in the encoding that it declares, or else UTF-8: {cause}", line)
    if not content.strip():
        return Unreadable("the file is empty", 1)
    source = b"".join(content.split(b"\n", line)[line - 1 : line])
    return Unreadable(f"not well-formed XML: {cause}{look_alike(source.decode(errors='replace'))}", line)
