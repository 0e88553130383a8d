import os
import time

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("project")

from project import Project  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "java: needs a JDK")
    os.environ["TZ"] = "Europe/Berlin"
    time.tzset()


def pytest_runtest_setup(item):
    if item.get_closest_marker("java"):
        from stepwell_plugins.java import jdk

        try:
            jdk.find()
        except jdk.NoJdk as reason:
            pytest.skip(str(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"a skip is a failure in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture
def project(tmp_path):
    """An empty folder to write a flow in. Its parent is free for what must lie outside."""
    return Project(tmp_path / "project")
