import pikepdf
import pytest
from pikepdf import Name

from print_files import pdf, picture, srgb
from stepwell.metadata.statistics import TYPES, Statistics


@pytest.fixture
def statistics(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content)
        every = Statistics(str(tmp_path / "file"))
        found = {name: value for name in TYPES if (value := every.get(name)) is not None}
        assert all(type(value) is TYPES[name] for name, value in found.items())
        return found

    return read


def test_pdf(statistics):
    def prepare(document):
        page = document.pages[0]
        page.TrimBox, page.Rotate, page.UserUnit = [110, 210.5, 10, 10], 90, 2
        spots = {"/A": [Name.Separation, Name("/Gold ü")], "/B": [Name.DeviceN, [Name.Cyan, Name("/None")]]}
        form = document.make_stream(b"", Resources={"/ColorSpace": spots})
        font = pikepdf.Dictionary(Type=Name.Font, BaseFont=Name("/ABCDEF+Garamond"))
        page.Resources = {"/XObject": {"/X": form}, "/Font": {"/F": font}}
        form.Resources.XObject = {"/Itself": form}

    wanted = {
        "FileFormat": "PDF",
        "NumberOfPages": 3,
        "TrimBoxDefinedWidth": 100,
        "TrimBoxDefinedHeight": 200.5,
        "TrimBoxWidth": 401,
        "BleedBoxDefinedWidth": 612,
        "PageWidth": 1584,
        "PageBoxesEqual": False,
        "PageLabels": ["1", "2", "3"],
        "Colorants": ["Cyan", "Gold ü"],
        "Fonts": ["Garamond"],
        "PDFVersion": "1.3",
    }
    found = statistics(pdf(pages=3, prepare=prepare))
    assert {name: found[name] for name in wanted} == wanted


def test_boxes_and_rotation_are_inherited(statistics):
    def prepare(document):
        del document.pages[0].MediaBox
        document.Root.Pages.MediaBox, document.Root.Pages.Rotate = [0, 0, 10, 20], 270

    found = statistics(pdf(pages=1, prepare=prepare))
    assert (found["PageWidth"], found["TrimBoxDefinedWidth"], found["PageBoxesEqual"]) == (20, 10, True)


@pytest.mark.parametrize(
    ("kind", "mode", "samples", "color_mode"),
    [
        ("JPEG", "L", 1, 1),
        ("JPEG", "CMYK", 4, 4),
        ("TIFF", "1", 1, 0),
        ("TIFF", "CMYK", 4, 4),
        ("TIFF", "RGB", 3, 3),
        ("PNG", "1", 1, 0),
        ("PNG", "P", 1, 2),
        ("PNG", "RGBA", 4, 3),
    ],
)
def test_pictures(statistics, kind, mode, samples, color_mode):
    assert statistics(picture(kind, mode=mode)) == {
        "FileFormat": kind,
        "NumberOfPages": 1,
        "PixelXDimension": 64,
        "PixelYDimension": 48,
        "SamplesPerPixel": samples,
        "ColorMode": color_mode,
        "ColorSpace": 65535,
        "ICCProfile": "",
    }


def test_a_profile_names_the_colour_space(statistics):
    found = statistics(picture("JPEG", icc_profile=srgb()))
    assert (found["ColorSpace"], found["ICCProfile"]) == (1, "sRGB built-in")


def test_other_files_and_folders_have_none(statistics, tmp_path):
    assert statistics(b"text") == {"FileFormat": ""}
    assert Statistics(str(tmp_path)).get("NumberOfPages") is None
    with pytest.raises(LookupError, match="did you mean 'NumberOfPages'"):
        Statistics(str(tmp_path)).get("NumberOfPage")


def test_pages_that_run_in_a_circle_are_refused(statistics):
    with pytest.raises(ValueError, match="run in a circle"):
        statistics(b"II*\0\x08\0\0\0" + b"\0\0" + b"\x08\0\0\0")
