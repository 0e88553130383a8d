from stepwell.metadata import fonts


def test_a_font_that_was_there_is_neither_replaced_nor_removed(project):
    for name in ("job/Fonts/A.OTF", "job/b.ttf", "job/deep/b.ttf", "job/c.ttf", "job/._b.ttf", "job/page.pdf"):
        project.write(name, name)
    project.write("fonts/c.ttf", "installed")
    copies = fonts.activate(str(project.root / "job"), str(project.root / "fonts"))
    contents = {name: project.read(f"fonts/{name}") for name in project.names("fonts")}
    assert contents == {"A.OTF": "job/Fonts/A.OTF", "b.ttf": "job/b.ttf", "c.ttf": "installed"}
    fonts.deactivate(copies)
    fonts.deactivate(copies)
    assert project.names("fonts") == ["c.ttf"]


def test_a_single_file_activates_nothing(project):
    assert fonts.activate(str(project.write("a.ttf", "font")), str(project.root / "fonts")) == []
    assert project.names(".") == ["a.ttf"]
