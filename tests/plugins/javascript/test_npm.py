import sys

import pytest

from stepwell.errors import ConfigurationError, Place
from stepwell_plugins.javascript import npm


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(npm, "_INSTALLER", (sys.executable, "-c", "raise OSError('no network')"))


def test_a_cached_package_needs_no_network(project):
    project.write("../cache/stepwell/npm/tiny@1.0.0/package.json", '{"main": "./lib/tiny"}')
    project.write("../cache/stepwell/npm/tiny@1.0.0/lib/tiny.js", "Date.answer = 42")
    project.write("job.js", "function spooler_process() { spooler_task.order.params.set_var('n', Date.answer) }")
    assert project.succeed("job.js", "--library", "tiny@1.0.0")["variables"] == {"n": "42"}


@pytest.mark.parametrize(
    ("package", "advice"), [("tiny@1.0.0", "no network. To supply it yourself"), ("tiny@latest", "an exact version")]
)
def test_the_way_out_is_named(package, advice):
    with pytest.raises(ConfigurationError, match=advice):
        npm.fetch(package, Place("flow.yaml", 3))
