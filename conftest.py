"""What holds for the tests of the samples too."""

import os
import time

import pytest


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
