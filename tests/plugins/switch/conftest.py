import pytest

from project import Project


@pytest.fixture(scope="session")
def results_of(tmp_path_factory):
    """Run many pieces of legacy code in one step. A piece is an expression, or statements that end in a return."""

    def run(pieces, *arguments, prelude="", project=None):
        project = project or Project(tmp_path_factory.mktemp("legacy") / "project")
        calls = "\n".join(
            f"record({number}, function () {{ {piece if 'return ' in piece else f'return {piece};'} \n}});"
            for number, piece in enumerate(pieces)
        )
        project.write(
            "pieces.js",
            f"""{prelude}
            function jobArrived( s : Switch, job : Job ) {{
                function record(number, piece) {{
                    tmp = s.createPathWithName("tmp", true);
                    try {{ job.set("" + number, "" + piece()); }} catch (e) {{ job.set("" + number, "throws " + e); }}
                }}
                {calls}
                job.sendToSingle(job.getPath());
            }}""".encode(),
        )
        variables = project.succeed("pieces.js", "--file", project.write("in.txt", "a\nb\n"), *arguments)["variables"]
        return {piece: variables[str(number)] for number, piece in enumerate(pieces)}

    return run


@pytest.fixture(scope="session")
def agrees():
    """`throws TEXT` asks only that the error has that text in it."""

    def check(result, wanted):
        if wanted.startswith("throws "):
            assert result.startswith("throws ")
            assert wanted.removeprefix("throws ") in result
        else:
            assert result == wanted

    return check


@pytest.fixture
def declaration():
    def write(properties="", connections="", **settings):
        hidden = "".join(f'<{tag} Editor="hide">{value}</{tag}>\n' for tag, value in settings.items())
        return (
            f'<?xml version="1.0" encoding="UTF-8"?>\n<Object>\n<ElementFields>\n{hidden}{properties}</ElementFields>\n'
            f"<ConnectionFields>{connections}</ConnectionFields>\n</Object>\n"
        )

    return write
