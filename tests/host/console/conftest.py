import pytest

from consoles import console, write_flow
from project import Project


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("console") / "project")
    write_flow(project)
    with console(project) as running:
        yield running
