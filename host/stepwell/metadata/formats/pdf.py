"""PDF through pikepdf. Streams are copied as they are, never decoded and encoded again."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import pikepdf
from pikepdf.models.metadata import decode_pdf_date, encode_pdf_date

from stepwell.metadata.conversions import to_date
from stepwell.metadata.formats import PAGE_BOXES, Found, Statistic, Texts, ends_as_pdf, inflate, properties
from stepwell.metadata.xmp import rdf
from stepwell.metadata.xmp.model import Packet, Property
from stepwell.metadata.xmp.schemas import qualified

# Viewers show the older information dictionary, and PDF/A and PDF/X demand that it agrees with the XMP.
_INFORMATION = {
    "/Title": "dc:title",
    "/Author": "dc:creator",
    "/Subject": "dc:description",
    "/Keywords": "pdf:Keywords",
    "/Creator": "xmp:CreatorTool",
    "/Producer": "pdf:Producer",
    "/CreationDate": "xmp:CreateDate",
    "/ModDate": "xmp:ModifyDate",
}


def read(file: BinaryIO) -> Found:
    with _opened(file) as pdf:
        return Found(_packet(pdf), obstacle=_obstacle(pdf, file))


def write(source: BinaryIO, target: BinaryIO, packet: Packet, fields: dict[str, Property]) -> None:
    with _opened(source) as pdf:
        if obstacle := _obstacle(pdf, source):
            raise ValueError(obstacle)
        before = _packet(pdf).root.fields
        for key, name in _INFORMATION.items():
            if (value := fields.get(qualified(name))) != before.get(qualified(name)):
                _set_information(pdf, key, value)
        content = rdf.serialize(packet, fields)
        pdf.Root.Metadata = pdf.make_stream(content, Type=pikepdf.Name.Metadata, Subtype=pikepdf.Name.XML)
        # pikepdf refuses a decode level together with encryption, but decodes nothing unless it is to compress.
        options = {"encryption": True} if pdf.is_encrypted else {"stream_decode_level": pikepdf.StreamDecodeLevel.none}
        pdf.save(target, compress_streams=False, fix_metadata_version=False, linearize=pdf.is_linearized, **options)


def statistics(file: BinaryIO, name: str) -> dict[str, Statistic]:
    with _opened(file) as pdf:
        version = max(pdf.pdf_version, str(pdf.Root.get("/Version", "")).lstrip("/"))
        found: dict[str, Statistic] = {"NumberOfPages": len(pdf.pages), "PDFVersion": version}
        if name == "PageLabels":
            found[name] = [page.label for page in pdf.pages]
        elif name == "PageBoxesEqual":
            found[name] = len({tuple(_sizes(page).values()) for page in pdf.pages}) <= 1
        elif name in ("Colorants", "Fonts"):
            found |= _resources(pdf)
        return found | _sizes(pdf.pages[0]) if pdf.pages else found


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    try:
        with pikepdf.open(file) as pdf:
            yield pdf
    except pikepdf.PasswordError:
        raise ValueError("the PDF needs a password") from None
    except (pikepdf.PdfError, RuntimeError, TypeError) as error:
        raise ValueError(f"the PDF file is damaged ({str(error).rpartition(': ')[2]})") from None


def _packet(pdf: Any) -> Packet:
    stream = pdf.Root.get("/Metadata")
    packet = rdf.parse(_decoded(stream), "XMP") if isinstance(stream, pikepdf.Stream) else Packet()
    information = pdf.trailer.get("/Info")
    texts: Texts = {}
    for key, name in _INFORMATION.items() if isinstance(information, pikepdf.Dictionary) else ():
        if isinstance(value := information.get(key), pikepdf.String):
            with suppress(ValueError):
                texts[name] = [decode_pdf_date(str(value)).isoformat() if key.endswith("Date") else str(value)]
    packet.root.fields = properties(texts) | packet.root.fields
    return packet


def _decoded(stream: Any) -> bytes:
    """pikepdf unpacks with no limit, and one compression inside another multiplies."""
    given = stream.get("/Filter", pikepdf.Array())
    filters = [str(each) for each in (given if isinstance(given, pikepdf.Array) else [given])]
    if sum(not each.startswith(("/ASCII", "/AHx", "/A85", "/Crypt")) for each in filters) > 1:
        raise ValueError("the XMP is compressed more than once")
    if filters[:1] in (["/FlateDecode"], ["/Fl"]):
        content = inflate(stream.read_raw_bytes())
        if not filters[1:] and "/DecodeParms" not in stream:
            return content
    return bytes(stream.read_bytes())


def _obstacle(pdf: Any, file: BinaryIO) -> str | None:
    if not ends_as_pdf(file):
        return "the PDF is cut short, and writing would make what is left look whole"
    holders = _containers([pdf.Root.get("/AcroForm"), pdf.Root.get("/Perms")])
    if any(isinstance(each, pikepdf.Dictionary) and "/ByteRange" in each for each in holders):
        return "the PDF is signed, and new metadata would break its signature"
    return None if pdf.allow.modify_other else "the PDF's permissions forbid changes"


def _set_information(pdf: Any, key: str, value: Property | None) -> None:
    text = (value.as_text() or "; ".join(item.text for item in value.items)) if value else ""
    if key.endswith("Date"):
        text = encode_pdf_date(moment) if (moment := to_date(text)) else ""
    if text:
        pdf.docinfo[key] = text
    elif key in pdf.docinfo:
        del pdf.docinfo[key]


def _sizes(page: Any) -> dict[str, Statistic]:
    """In points. `Defined` sizes are as written; the others are turned and scaled as the page is shown."""
    unit, is_turned = float(page.get("/UserUnit", 1)), int(page.get("/Rotate", 0)) % 180
    sizes: dict[str, Statistic] = {}
    for name in PAGE_BOXES:
        box = pikepdf.Rectangle(getattr(page, name.lower()))
        defined = (abs(box.width), abs(box.height))
        shown = defined[::-1] if is_turned else defined
        for side, as_defined, as_shown in zip(("Width", "Height"), defined, shown, strict=True):
            sizes[f"{name}Defined{side}"], sizes[name + side] = round(as_defined, 6), round(as_shown * unit, 6)
    return sizes | {"PageWidth": sizes["MediaBoxWidth"], "PageHeight": sizes["MediaBoxHeight"]}


def _resources(pdf: Any) -> dict[str, Statistic]:
    colorants: set[str] = set()
    fonts: set[str] = set()
    for each in _containers([page.get("/Resources") for page in pdf.pages]):
        if not isinstance(each, pikepdf.Array):
            if each.get("/Type") == "/Font" and "/BaseFont" in each:
                fonts.add(_spelled(each.BaseFont).rpartition("+")[2])  # a subset has a tag in front
        elif len(each) > 1 and each[0] in ("/Separation", "/DeviceN"):
            colorants.update(map(_spelled, each[1] if isinstance(each[1], pikepdf.Array) else [each[1]]))
    return {"Colorants": sorted(colorants - {"All", "None"}), "Fonts": sorted(fonts)}


def _spelled(name: Any) -> str:
    return bytes(name).decode(errors="replace").removeprefix("/")


def _containers(pending: list[Any]) -> Iterator[Any]:
    """The arrays, dictionaries and streams that these lead to, once each, without climbing to a page."""
    seen = set()
    while pending:
        each = pending.pop()
        if not isinstance(each, pikepdf.Array | pikepdf.Dictionary | pikepdf.Stream) or each.objgen in seen:
            continue
        if each.is_indirect:
            seen.add(each.objgen)
        yield each
        if isinstance(each, pikepdf.Array):
            pending.extend(each)
        else:
            pending.extend(value for key, value in each.items() if key not in ("/P", "/Parent", "/Widths", "/W"))
