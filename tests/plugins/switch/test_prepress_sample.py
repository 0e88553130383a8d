import shutil

import pikepdf

from project import SAMPLES


def test_each_example_ends_where_it_belongs(project):
    shutil.copytree(SAMPLES / "prepress", project.root, dirs_exist_ok=True)
    shutil.copytree(project.root / "examples", project.root / "in")
    assert {job["status"] for job in project.run()} == {"done"}
    assert {folder: project.names(f"out/{folder}") for folder in project.names("out")} == {
        "digital": ["7002-card-digital.pdf"],
        "offset": ["7001-flyer-offset.pdf"],
        "rejected": ["booklet.pdf"],
        "reports": ["booklet.xml", "card.xml"],
    }
    assert "<error>3 pages, but 4 were ordered</error>" in project.read("out/reports/booklet.xml")
    assert "<warning>only 0.0 mm of bleed</warning>" in project.read("out/reports/card.xml")
    with pikepdf.open(project.root / "out/offset/7001-flyer-offset.pdf") as pdf:
        assert pdf.open_metadata()["dc:identifier"] == "7001"
