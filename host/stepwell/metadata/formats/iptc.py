"""IPTC's binary records under the names that XMP gives them."""

import re
import struct
from collections import defaultdict

from stepwell.metadata.formats import Texts

_NAMES = {
    5: "dc:title",
    10: "photoshop:Urgency",
    12: "Iptc4xmpCore:SubjectCode",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_CHARACTER_SET, _UTF_8 = (1, 90), b"\x1b%G"
_DATE, _TIME = (2, 55), (2, 60)
_IPTC_RESOURCE = 0x0404


def from_resources(resources: bytes) -> Texts:
    """Photoshop keeps the records as one of its image resources."""
    position = 0
    while resources.startswith(b"8BIM", position) and position + 12 <= len(resources):
        number, name_length = struct.unpack_from(">HB", resources, position + 4)
        start = position + 12 + name_length // 2 * 2
        size = int.from_bytes(resources[start - 4 : start])
        if number == _IPTC_RESOURCE:
            return from_records(resources[start : start + size])
        position = start + size + size % 2
    return {}


def from_records(content: bytes) -> Texts:
    records: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    position = 0
    while content.startswith(b"\x1c", position) and position + 5 <= len(content):
        record, number, size = struct.unpack_from(">BBH", content, position + 1)
        position += 5
        if size & 0x8000:  # the size of the size
            start, position = position, position + size - 0x8000
            size = int.from_bytes(content[start:position])
        records[record, number].append(content[position : position + size])
        position = min(position + size, len(content))
    encoding = "utf-8" if _UTF_8 in records[_CHARACTER_SET] else "cp1252"
    texts = {name: [each.decode(encoding, "replace") for each in records[2, key]] for key, name in _NAMES.items()}
    moment = b"T".join(records[_DATE][:1] + records[_TIME][:1]).decode(encoding, "replace")
    if parts := re.match(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(?:([+-]\d\d)(\d\d))?)?", moment):
        form = r"\1-\2-\3" + (r"T\4:\5:\6" if parts[4] else "") + (r"\7:\8" if parts[7] else "")
        texts["photoshop:DateCreated"] = [parts.expand(form)]
    return {name: each for name, each in texts.items() if each}
