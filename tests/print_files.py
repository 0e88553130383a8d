"""Small PDFs and pictures with metadata, made by libraries that share no code with our writers."""

import io
import struct

import pikepdf
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin

FORMATS = ("PDF", "JPEG", "TIFF", "PNG")


def xmp(body, attributes=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="uuid:1" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
  xmlns:shop="urn:shop" {attributes}>{body}</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>""".encode()


PACKET = xmp(
    """<dc:title><rdf:Alt>
      <rdf:li xml:lang="x-default">Poster</rdf:li><rdf:li xml:lang="de-DE">Plakat für Köln</rdf:li>
    </rdf:Alt></dc:title>
    <dc:subject><rdf:Bag><rdf:li>red</rdf:li><rdf:li>large</rdf:li></rdf:Bag></dc:subject>
    <shop:order rdf:parseType="Resource"><shop:copies>250</shop:copies><shop:rush>True</shop:rush></shop:order>""",
    'xmp:Label="proof" xmp:CreateDate="2026-03-04T05:06:07+01:00" shop:scale="5/4"',
)


def iptc(*records, utf8=True):
    declared = b"\x1c\x01\x5a\x00\x03\x1b%G" if utf8 else b""
    encoded = ((number, text.encode("utf-8" if utf8 else "cp1252")) for number, text in records)
    return declared + b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(data)) + data for number, data in encoded)


def srgb():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def picture(kind, packet=None, exif=None, records=None, mode="RGB", **options):
    image = Image.effect_mandelbrot((64, 48), (-2, -1, 1, 1), 50).convert(mode)
    tags = Image.Exif()
    tags.update(exif or {})
    if kind == "TIFF":
        directory = TiffImagePlugin.ImageFileDirectory_v2()
        directory.tagtype[33723] = 7
        directory.update({tag: value for tag, value in {**tags, 700: packet, 33723: records}.items() if value})
        options["tiffinfo"] = directory
    elif exif:
        options["exif"] = tags
    if kind == "PNG" and packet:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", packet.decode(), zip=True)
    if kind == "JPEG":
        options["xmp"] = packet
        if records:
            resources = b"8BIM\x03\xed\x03abc\0\0\0\1x\0" + b"8BIM\x04\x04\0\0" + len(records).to_bytes(4) + records
            options["extra"] = b"\xff\xed" + (len(resources) + 16).to_bytes(2) + b"Photoshop 3.0\0" + resources
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def pdf(packet=None, information=None, pages=2, prepare=None, **options):
    document = pikepdf.new()
    for _ in range(pages):
        page = document.add_blank_page(page_size=(612, 792))
        page.Contents = document.make_stream(b"30203020313020313020726520660a>", Filter=pikepdf.Name.ASCIIHexDecode)
    if packet:
        document.Root.Metadata = document.make_stream(packet, Type=pikepdf.Name.Metadata, Subtype=pikepdf.Name.XML)
    for key, value in (information or {}).items():
        document.docinfo[key] = value
    if prepare:
        prepare(document)
    document.save(content := io.BytesIO(), fix_metadata_version=False, compress_streams=False, **options)
    return content.getvalue()


def sample(kind, packet=PACKET):
    return pdf(packet) if kind == "PDF" else picture(kind, packet)
