import io
import os
import shutil
import zlib
from contextlib import suppress
from datetime import datetime

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from print_files import FORMATS, PACKET, iptc, pdf, picture, sample, srgb, xmp
from stepwell.metadata.dataset import Dataset
from stepwell.metadata.statistics import Statistics

CAMERA = {
    0x010F: "Lumo",
    0x013B: "Ana; Ben",
    0x010E: "from EXIF",
    0x8769: {0x829A: IFDRational(1, 250), 0x9003: "2026:07:08 09:10:11", 0x9011: "+02:00", 0x8827: 400},
    0x8825: {1: "N", 2: (IFDRational(50), IFDRational(56), IFDRational(15))},
}


class Payload:
    """A stored file, and the private copy that a job makes of it."""

    def __init__(self, folder):
        self.stored, self.copy = folder / "stored", folder / "copy"

    def open(self, content, writable=True):
        self.stored.write_bytes(content)
        return Dataset.embedded(str(self.stored), self._copy if writable else None)

    def written(self, dataset):
        dataset.finish_writing()
        return Dataset.embedded(str(self.copy), None)

    def _copy(self):
        return str(shutil.copyfile(self.stored, self.copy))


@pytest.fixture
def payload(tmp_path):
    return Payload(tmp_path)


def content_of(kind, data):
    """The page or picture as it is stored, still encoded."""
    if kind == "PDF":
        with pikepdf.open(io.BytesIO(data)) as document:
            return [page.Contents.read_raw_bytes() for page in document.pages]
    image = Image.open(io.BytesIO(data))
    if kind == "TIFF":
        return [data[start : start + size] for start, size in zip(image.tag_v2[273], image.tag_v2[279], strict=True)]
    return image.tobytes(), data[data.index(b"IDAT" if kind == "PNG" else b"\xff\xdb") :]


def packet_in(kind, data):
    if kind == "PDF":
        with pikepdf.open(io.BytesIO(data)) as document:
            return document.Root.Metadata.read_bytes()
    return Image.open(io.BytesIO(data)).info["xmp"]


@pytest.mark.parametrize("packet", [PACKET, None])
@pytest.mark.parametrize("kind", FORMATS)
def test_writing_changes_the_metadata_and_nothing_else(payload, kind, packet):
    dataset = payload.open(original := sample(kind, packet))
    assert dataset.get_string("xmp:Label") == (packet and "proof")
    assert dataset.set_string("xmp:Label", None, "<Größe> & more")
    again = payload.written(dataset)
    assert again.get_string("xmp:Label") == "<Größe> & more"
    assert again.get_localized_text("dc:title", None, "de") == (packet and "Poster")
    assert content_of(kind, changed := payload.copy.read_bytes()) == content_of(kind, original)
    assert "&lt;Größe&gt; &amp; more".encode() in packet_in(kind, changed)
    assert b"proof" not in changed
    assert (dataset.path, dataset.is_writable()) == (str(payload.copy), False)
    assert sorted(os.listdir(payload.copy.parent)) == ["copy", "stored"]


@pytest.mark.parametrize("kind", FORMATS)
def test_no_copy_is_made_if_nothing_changed(payload, kind):
    dataset = payload.open(sample(kind))
    dataset.set_string("xmp:Label", None, "proof")
    dataset.finish_writing()
    assert not payload.copy.exists()


def test_every_setter_and_everything_untouched_survives(payload):
    odd = '<shop:link rdf:resource="urn:a"/><shop:width rdf:value="3" shop:unit="mm"/>'
    dataset = payload.open(picture("PNG", PACKET.replace(b"<dc:title>", odd.encode() + b"<dc:title>")))
    prefixes = dataset.create_default_map()
    prefixes.put("new", "urn:new")
    assert all(
        [
            dataset.set_struct("new:job", prefixes),
            dataset.set_number("new:job/new:price", prefixes, 2.675, 2),
            dataset.set_number("new:job/new:count", prefixes, 100),
            dataset.set_boolean("new:job/new:paid", prefixes, False),
            dataset.set_date("new:job/new:due", prefixes, datetime(2027, 7, 1, 12)),
            dataset.set_ordered_array("new:steps", prefixes),
            dataset.set_string("new:steps/*[3]", prefixes, "cut"),
            dataset.set_string("dc:creator/*[1]", None, "Ana"),
            dataset.set_string("dc:rights/*[1]", None, "ours"),
            dataset.remove_property("dc:subject/*[1]"),
        ]
    )
    again = payload.written(dataset)
    wanted = {
        "new:job/new:price": "2.68",
        "new:job/new:count": "100",
        "new:job/new:paid": "False",
        "new:job/new:due": "2027-07-01T12:00:00+02:00",
        "new:steps[2]": "",
        "new:steps[3]": "cut",
        "tiff:Artist": "Ana",
        "dc:rights[@xml:lang='x-default']": "ours",
        "dc:subject[1]": "large",
        "dc:title[2]": "Plakat für Köln",
        "shop:width/?shop:unit": "mm",
        "shop:order/shop:rush": "True",
    }
    assert {path: again.get_string(path) for path in wanted} == wanted
    assert b'<shop:link rdf:resource="urn:a"/>' in payload.copy.read_bytes()
    assert b'rdf:about="uuid:1"' in payload.copy.read_bytes()


def test_a_setter_that_does_not_fit_returns_false(payload):
    dataset = payload.open(sample("PNG"))
    assert not any(
        [
            dataset.set_string("shop:order", None, "x"),
            dataset.set_string("dc:subject", None, "x"),
            dataset.set_string("shop:none/shop:a", None, "x"),
            dataset.set_string("xmp:Label[1]", None, "x"),
            dataset.set_struct("xmp:Label"),
            dataset.set_ordered_array("dc:subject"),
            dataset.set_localized_text("xmp:Label", None, "x"),
            dataset.remove_property("shop:none"),
        ]
    )
    with pytest.raises(ValueError, match=r"cannot hold the character U\+0000"):
        dataset.set_string("xmp:Label", None, "a\0")
    with pytest.raises(ValueError, match="items past the end"):
        dataset.set_string("dc:subject[999999999]", None, "a")
    dataset.finish_writing()
    assert not payload.copy.exists()


@pytest.mark.parametrize(
    ("before", "language", "after"),
    [
        ({}, "en-US", {"x-default": "new", "en-US": "new"}),
        ({}, "x-default", {"x-default": "new"}),
        ({"x-default": "a"}, "en-US", {"x-default": "new", "en-US": "new"}),
        ({"x-default": "a", "en-US": "a"}, "en-US", {"x-default": "new", "en-US": "new"}),
        ({"x-default": "a", "en-GB": "b"}, "en-US", {"x-default": "a", "en-GB": "new"}),
        ({"x-default": "a", "de": "a"}, "en-US", {"x-default": "a", "de": "a", "en-US": "new"}),
        ({"en-US": "a"}, "en-US", {"x-default": "new", "en-US": "new"}),
    ],
)
def test_the_default_language_follows_its_twin(payload, before, language, after):
    items = "".join(f'<rdf:li xml:lang="{key}">{text}</rdf:li>' for key, text in before.items())
    dataset = payload.open(picture("PNG", xmp(f"<dc:title><rdf:Alt>{items}</rdf:Alt></dc:title>")))
    dataset.set_localized_text("dc:title", None, "new", language.partition("-")[0], language)
    paths = [f"dc:title[{n + 1}]" for n in range(dataset.get_array_item_count("dc:title"))]
    assert {dataset.get_string(f"{path}/@xml:lang"): dataset.get_string(path) for path in paths} == after


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]) | st.sampled_from("\t\r\n")))
def test_any_text_reads_back(tmp_path_factory, text):
    payload = Payload(tmp_path_factory.mktemp("text"))
    dataset = payload.open(picture("JPEG"))
    dataset.set_string("xmp:Label", None, text)
    assert payload.written(dataset).get_string("xmp:Label") == text


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
def test_exif_appears_as_xmp(payload, kind):
    dataset = payload.open(picture(kind, exif=CAMERA, icc_profile=srgb(), dpi=(254, 254)))
    wanted = {
        "tiff:Make": "Lumo",
        "dc:creator[2]": "Ben",
        "dc:description": "from EXIF",
        "exif:ExposureTime": "1/250",
        "exif:ISOSpeedRatings[1]": "400",
        "exif:DateTimeOriginal": "2026-07-08T09:10:11+02:00",
        "exif:GPSLatitude": "50,56.250000N",
        "exif:PixelXDimension": "64",
        "exif:ColorSpace": "1",
        "photoshop:ColorMode": "3",
        "photoshop:ICCProfile": "sRGB built-in",
    }
    assert {path: dataset.get_string(path) for path in wanted} == wanted
    assert (dataset.get_number("tiff:XResolution"), dataset.get_number("tiff:ResolutionUnit")) in [(254, 2), (100, 3)]


@pytest.mark.parametrize("utf8", [True, False])
@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_xmp_outranks_iptc_which_outranks_exif(payload, kind, utf8):
    records = iptc(
        (5, "old title"), (120, "from IPTC"), (90, "Köln"), (55, "20260708"), (20, "a"), (20, "b"), utf8=utf8
    )
    dataset = payload.open(picture(kind, PACKET, CAMERA, records))
    paths = ["dc:title", "dc:description", "photoshop:City", "photoshop:DateCreated"]
    assert [dataset.get_string(path) for path in paths] == ["Poster", "from IPTC", "Köln", "2026-07-08"]
    assert dataset.get_array_item_count("photoshop:SupplementalCategories") == 2
    assert not dataset.remove_property("photoshop:City")
    dataset.set_string("photoshop:City", None, "Bonn")
    again = payload.written(dataset)
    assert [again.get_string("photoshop:City"), again.get_string("exif:ExposureTime")] == ["Bonn", "1/250"]
    assert b"Lumo" not in packet_in(kind, payload.copy.read_bytes())


def test_xmp_too_large_for_one_jpeg_segment(payload):
    dataset = payload.open(sample("JPEG"))
    dataset.set_string("shop:notes", None, notes := "long ü " * 30_000)
    assert payload.written(dataset).get_string("shop:notes") == notes
    assert b"proof" in packet_in("JPEG", payload.copy.read_bytes())
    dataset = payload.open(payload.copy.read_bytes())
    assert dataset.remove_property("shop:notes")
    assert payload.written(dataset).get_string("xmp:Label") == "proof"
    assert payload.copy.stat().st_size < 10_000


@pytest.mark.parametrize("options", [{"big_tiff": True}, {"mode": "I;16B"}, {"compression": "tiff_lzw"}])
def test_kinds_of_tiff(payload, options):
    dataset = payload.open(original := picture("TIFF", **options))
    dataset.set_string("xmp:Label", None, "x")
    assert payload.written(dataset).get_string("xmp:Label") == "x"
    assert Image.open(payload.copy).tobytes() == Image.open(io.BytesIO(original)).tobytes()


def test_the_pages_of_a_tiff_stay(payload):
    dataset = payload.open(picture("TIFF", save_all=True, append_images=[Image.new("L", (3, 3))] * 2))
    dataset.set_string("xmp:Label", None, "x")
    dataset.finish_writing()
    assert Image.open(payload.copy).n_frames == Statistics(str(payload.copy)).get("NumberOfPages") == 3


def test_pdf_information_is_read_and_kept_in_step(payload):
    information = {"/Title": "Old", "/Author": "Ana", "/Subject": "Gone", "/CreationDate": "D:20260304050607+01'00'"}
    dataset = payload.open(pdf(information=information, linearize=True))
    assert dataset.get_date("xmp:CreateDate").isoformat() == "2026-03-04T05:06:07+01:00"
    dataset.set_string("dc:title", None, "Nëw")
    dataset.remove_property("dc:description")
    assert not payload.written(dataset).has_property("dc:description")
    with pikepdf.open(payload.copy) as document:
        del information["/Subject"]
        assert {key: str(value) for key, value in document.docinfo.items()} == information | {"/Title": "Nëw"}
        assert (document.open_metadata()["dc:creator"], document.is_linearized) == (["Ana"], True)


def test_an_encrypted_pdf_stays_encrypted(payload):
    dataset = payload.open(original := pdf(PACKET, encryption=pikepdf.Encryption(owner="o", user="")))
    dataset.set_string("xmp:Label", None, "x")
    assert payload.written(dataset).get_string("xmp:Label") == "x"
    assert content_of("PDF", payload.copy.read_bytes()) == content_of("PDF", original)
    with pikepdf.open(payload.copy) as document:
        assert document.is_encrypted


def sign(document):
    document.Root.AcroForm = {"/Fields": [{"/FT": pikepdf.Name.Sig, "/V": {"/ByteRange": [0, 1, 2, 3]}}]}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pdf(PACKET, prepare=sign), "is signed"),
        (pdf(PACKET, encryption=pikepdf.Encryption("o", "", allow=pikepdf.Permissions(modify_other=False))), "forbid"),
        (pdf(PACKET)[:-30], "cut short"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n" + PACKET, "only in PDF, JPEG, TIFF and PNG"),
    ],
    ids=["signed", "restricted", "truncated", "eps"],
)
def test_what_cannot_be_written_can_be_read(payload, content, reason):
    dataset = payload.open(content)
    assert (dataset.get_string("xmp:Label"), dataset.is_writable()) == ("proof", False)
    with pytest.raises(ValueError, match=reason):
        dataset.set_string("xmp:Label", None, "x")


def test_compressed_xmp_is_inflated_only_up_to_the_limit(payload):
    def with_xmp(content):
        def prepare(document):
            document.Root.Metadata = document.make_stream(zlib.compress(content, 1), Filter=pikepdf.Name.FlateDecode)

        return payload.open(pdf(prepare=prepare))

    assert with_xmp(PACKET).get_string("xmp:Label") == "proof"
    with pytest.raises(ValueError, match="exceeds the limit of 64 MiB"):
        with_xmp(b"<" * (65 << 20)).get_string("xmp:Label")


@pytest.mark.parametrize("content", [b"", b"plain text", b"about <x:xmpmeta> and </x:xmpmeta>", b"see %PDF-1.4"])
def test_a_file_with_no_metadata_gives_an_empty_dataset(payload, content):
    dataset = payload.open(content)
    assert (dataset.has_valid_data(), dataset.get_string("dc:title"), dataset.is_writable()) == (True, None, False)


def test_a_folder_has_the_metadata_of_its_one_layout(tmp_path):
    def label():
        return Dataset.embedded(str(tmp_path), lambda: "").get_string("xmp:Label")

    (tmp_path / "a.pdf").write_bytes(sample("PDF"))
    assert label() is None
    placed = xmp("", 'xmp:Label="placed"')
    (tmp_path / "a.INDD").write_bytes(bytes.fromhex("0606edf5d81d46e5bd31efe7fe74b71d") + placed + PACKET)
    assert label() == "proof"
    (tmp_path / "b.indd").write_bytes(PACKET)
    assert label() is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (sample("JPEG")[:100], "cut short"),
        (sample("PNG")[:-20], "cut short"),
        (sample("TIFF")[:20], "cut short"),
        (b"%PDF-1.4\nnothing", "PDF file is damaged"),
        (pdf(encryption=pikepdf.Encryption("o", "u")), "needs a password"),
        (picture("JPEG", b"<a>\n<b>"), "XMP:2: not well-formed"),
    ],
    ids=range(6),
)
def test_damage_is_named(payload, content, cause):
    dataset = payload.open(content)
    assert (dataset.has_valid_data(), dataset.is_writable()) == (False, False)
    with pytest.raises(ValueError, match=f"^stored: .*{cause}"):
        dataset.get_string("dc:title")
    dataset.finish_writing()


@pytest.mark.parametrize("kind", FORMATS)
@given(st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=6))
def test_random_damage_gives_a_value_or_a_plain_error(tmp_path_factory, kind, changes):
    content = bytearray(pdf(PACKET) if kind == "PDF" else picture(kind, exif=CAMERA, records=iptc((5, "a"))))
    for position, byte in changes:
        content[position] = byte
    payload = Payload(tmp_path_factory.mktemp("damage"))
    dataset = payload.open(content)
    with suppress(ValueError):
        Statistics(str(payload.stored)).get("NumberOfPages")
    if dataset.is_writable():
        dataset.set_string("xmp:Label", None, "x")
        assert payload.written(dataset).get_string("xmp:Label") == "x"
