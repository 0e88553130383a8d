"""A pytest plugin: the `stepwell` fixture runs scripts and flows on the real engine, in the real sandbox.

pytest imports this module for every project in the environment, so the engine loads only when the fixture is used.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from stepwell.testing.bench import Bench


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--stepwell-unconfined", action="store_true", help="run scripts without the kernel's sandbox")


@pytest.fixture
def stepwell(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Bench]:
    """Runs scripts with `.run(...)` and flows with `.flow(...)`. Paths start at the test file's folder."""
    from stepwell.testing.bench import Bench

    confined = not request.config.getoption("--stepwell-unconfined")
    with closing(Bench(request.path.parent, tmp_path_factory.mktemp("stepwell"), confined)) as bench:
        yield bench
