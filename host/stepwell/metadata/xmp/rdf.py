"""Reads every form of RDF that XMP allows, and writes the plainest."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from stepwell.metadata import xpath
from stepwell.metadata.xmp.model import LANGUAGE, MAX_DEPTH, Packet, Property, standard
from stepwell.metadata.xmp.schemas import ARRAY_KINDS, NAMESPACES, Kind
from stepwell.reading import Unreadable, xml

_RDF = f"{{{NAMESPACES['rdf']}}}"
_VALUE, _TYPE = _RDF + "value", _RDF + "type"
_ARRAYS: dict[str, Kind] = {_RDF + "Bag": "Bag", _RDF + "Seq": "Seq", _RDF + "Alt": "Alt"}
_META = "adobe:ns:meta/"
_HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()
_TRAILER = b'<?xpacket end="w"?>'


def parse(content: bytes, name: str) -> Packet:
    content = content if b"\0" in content[:4] else content.rstrip(b"\0 \t\r\n")  # padding, unless it is UTF-16
    return from_document(xpath.parse(content, name), name) if content.strip(b"\0") else Packet()


def from_document(document: xpath.Node, name: str) -> Packet:
    packet = Packet()
    body = next(document.iter(_RDF + "RDF"), None)
    if body is None:
        if etree.QName(document.getroot()).namespace == _META:
            return packet
        raise ValueError(f"{name}: not XMP: there is no rdf:RDF element")
    try:
        xml.check_attributes(body)
    except Unreadable as error:
        raise ValueError(error.at(name)) from None
    for prefix, uri in xpath.declared_prefixes(document).items():
        if prefix:
            packet.prefixes[prefix] = uri
            packet.spellings.setdefault(uri, prefix)
    for description in body.iterchildren("*"):
        packet.about = packet.about or description.get(_RDF + "about") or description.get("about", "")
        packet.root.fields |= _fields(description, name, 0)
    for key, found in packet.root.fields.items():
        if key in ARRAY_KINDS and found.kind == "leaf":  # as careless programs write a title
            packet.root.fields[key] = standard(key, [found.text])
    return packet


def _fields(element: xpath.Node, name: str, depth: int) -> dict[str, Property]:
    fields = {
        key: Property(text=text)
        for key, text in element.items()
        if key == _VALUE or (key.startswith("{") and key != LANGUAGE and not key.startswith(_RDF))
    }
    return fields | {child.tag: _property(child, name, depth + 1) for child in element.iterchildren("*")}


def _property(element: xpath.Node, name: str, depth: int) -> Property:
    if depth > MAX_DEPTH:
        raise ValueError(f"{name}:{element.sourceline}: the XMP is nested more than {MAX_DEPTH} deep")
    inner = next(element.iterchildren("*"), None)
    if element.get(_RDF + "parseType") == "Resource":
        found = _structure(_fields(element, name, depth))
    elif inner is not None and inner.tag in _ARRAYS:
        items = [_property(item, name, depth + 1) for item in inner.iterchildren("*")]
        found = Property(_ARRAYS[inner.tag], items=items)
    elif inner is not None:
        found = _structure(_fields(inner, name, depth))
        if inner.tag != _RDF + "Description":
            found.qualifiers[_TYPE] = Property(text=inner.tag.lstrip("{").replace("}", ""), is_uri=True)
    elif (uri := element.get(_RDF + "resource")) is not None:
        found = Property(text=uri, is_uri=True, qualifiers=_fields(element, name, depth))
    elif (attributes := _fields(element, name, depth)) and not (element.text or "").strip():
        found = _structure(attributes)
    else:
        found = Property(text="".join(element.itertext()), qualifiers=attributes)
    if language := element.get(LANGUAGE):
        found.qualifiers[LANGUAGE] = Property(text=language)
    return found


def _structure(fields: dict[str, Property]) -> Property:
    """With an rdf:value, it is no structure but a value with qualifiers."""
    if value := fields.pop(_VALUE, None):
        value.qualifiers |= fields
        return value
    return Property("struct", fields=fields)


def serialize(packet: Packet, fields: dict[str, Property], wrapped: bool = True) -> bytes:
    meta = etree.Element(f"{{{_META}}}xmpmeta", nsmap={"x": _META})
    body = etree.SubElement(meta, _RDF + "RDF", nsmap={"rdf": NAMESPACES["rdf"]})
    description = etree.SubElement(body, _RDF + "Description", {_RDF + "about": packet.about}, _nsmap(packet, fields))
    for key, value in fields.items():
        _write(etree.SubElement(description, key), value)
    content = etree.tostring(meta, encoding="utf-8", xml_declaration=False, pretty_print=True)
    return _HEADER + content + _TRAILER if wrapped else content


def _nsmap(packet: Packet, fields: dict[str, Property]) -> dict[str, str]:
    """PDF/A prescribes prefixes, so the file's own are kept."""
    spellings = {uri: prefix for prefix, uri in reversed(NAMESPACES.items())} | packet.spellings
    used = dict.fromkeys(key[1:].rpartition("}")[0] for key in _names(Property("struct", fields=fields)))
    return {spellings[uri]: uri for uri in used if spellings.get(uri, "xml") not in ("xml", "rdf")}


def _names(parent: Property) -> Iterator[str]:
    yield from (*parent.fields, *parent.qualifiers)
    for child in (*parent.fields.values(), *parent.qualifiers.values(), *parent.items):
        yield from _names(child)


def _write(element: Any, value: Property) -> None:
    qualifiers = dict(value.qualifiers)
    if language := qualifiers.pop(LANGUAGE, None):
        element.set(LANGUAGE, language.text)
    if qualifiers:
        element.set(_RDF + "parseType", "Resource")
        outer, element = element, etree.SubElement(element, _VALUE)
        for key, qualifier in qualifiers.items():
            _write(etree.SubElement(outer, key), qualifier)
    if value.kind == "struct":
        element.set(_RDF + "parseType", "Resource")
        for key, child in value.fields.items():
            _write(etree.SubElement(element, key), child)
    elif value.is_array:
        array = etree.SubElement(element, _RDF + value.kind)
        for item in value.items:
            _write(etree.SubElement(array, _RDF + "li"), item)
    elif value.is_uri:
        element.set(_RDF + "resource", value.text)
    else:
        element.text = value.text
