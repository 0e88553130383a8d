"""What the XMP specification fixes: prefixes, aliases, and which properties are arrays."""

from typing import Literal

Kind = Literal["leaf", "struct", "Bag", "Seq", "Alt"]

_ADOBE = "http://ns.adobe.com/"
NAMESPACES = {
    "xml": "http://www.w3.org/XML/1998/namespace",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": _ADOBE + "xap/1.0/",
    "xmpBJ": _ADOBE + "xap/1.0/bj/",
    "xmpG": _ADOBE + "xap/1.0/g/",
    "xmpGImg": _ADOBE + "xap/1.0/g/img/",
    "xmpMM": _ADOBE + "xap/1.0/mm/",
    "xmpRights": _ADOBE + "xap/1.0/rights/",
    "xmpTPg": _ADOBE + "xap/1.0/t/pg/",
    "xmpDM": _ADOBE + "xmp/1.0/DynamicMedia/",
    "xmpNote": _ADOBE + "xmp/note/",
    "stDim": _ADOBE + "xap/1.0/sType/Dimensions#",
    "stEvt": _ADOBE + "xap/1.0/sType/ResourceEvent#",
    "stFnt": _ADOBE + "xap/1.0/sType/Font#",
    "stJob": _ADOBE + "xap/1.0/sType/Job#",
    "stRef": _ADOBE + "xap/1.0/sType/ResourceRef#",
    "pdf": _ADOBE + "pdf/1.3/",
    "pdfx": _ADOBE + "pdfx/1.3/",
    "pdfaid": "http://www.aiim.org/pdfa/ns/id/",
    "pdfxid": "http://www.npes.org/pdfx/ns/id/",
    "photoshop": _ADOBE + "photoshop/1.0/",
    "crs": _ADOBE + "camera-raw-settings/1.0/",
    "tiff": _ADOBE + "tiff/1.0/",
    "exif": _ADOBE + "exif/1.0/",
    "aux": _ADOBE + "exif/1.0/aux/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
NAMESPACES |= {"xap" + prefix[3:]: uri for prefix, uri in NAMESPACES.items() if prefix.startswith("xmp")}  # until 2008


def qualified(name: str) -> str:
    """`dc:title` as lxml spells it, with the namespace in braces."""
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


_ARRAYS: dict[Kind, str] = {
    "Alt": "dc:title dc:description dc:rights xmpRights:UsageTerms exif:UserComment",
    "Seq": "dc:creator dc:date exif:ISOSpeedRatings tiff:BitsPerSample xmpMM:History",
    "Bag": """dc:contributor dc:language dc:publisher dc:relation dc:subject dc:type xmp:Identifier xmpRights:Owner
        photoshop:SupplementalCategories Iptc4xmpCore:Scene Iptc4xmpCore:SubjectCode""",
}
ARRAY_KINDS = {qualified(name): kind for kind, names in _ARRAYS.items() for name in names.split()}

_ALIASES = {
    "dc:creator[1]": "xmp:Author pdf:Author photoshop:Author tiff:Artist",
    "dc:creator": "xmp:Authors",
    "dc:description": "xmp:Description pdf:Subject photoshop:Caption tiff:ImageDescription",
    "dc:format": "xmp:Format",
    "dc:rights": "xmpRights:Copyright photoshop:Copyright tiff:Copyright",
    "dc:subject": "xmp:Keywords photoshop:Keywords",
    "dc:title": "xmp:Title pdf:Title photoshop:Title",
    "xmp:CreateDate": "pdf:CreationDate exif:DateTimeDigitized",
    "xmp:CreatorTool": "pdf:Creator tiff:Software",
    "xmp:ModifyDate": "pdf:ModDate tiff:DateTime",
    "xmpRights:Marked": "photoshop:Marked",
    "xmpRights:WebStatement": "photoshop:WebStatement",
}
ALIASES = {qualified(alias): path for path, aliases in _ALIASES.items() for alias in aliases.split()}
