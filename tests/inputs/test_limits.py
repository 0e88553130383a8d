"""What is past a limit is refused with the cause, within a cap on memory. What is merely large is read."""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from inputs.excess import CASES, nested
from inputs.formats import FORMATS, Refused
from stepwell.errors import ConfigurationError, Place
from stepwell_plugins.javascript import npm


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    command = [sys.executable, "-m", "inputs.excess", tmp_path_factory.mktemp("excess")]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    return {(kind, name): message for kind, name, message in map(json.loads, done.stdout.splitlines())}, done.stderr


def test_excess_is_refused_under_a_memory_cap(messages):
    found, log = messages
    assert "Traceback" not in log
    assert {
        case: found.get(case) for case, (cause, *_) in CASES.items() if not re.search(cause, found.get(case, ""))
    } == {}


@pytest.mark.parametrize("kind", ["flow.yaml", "stepwell.yaml", "params", "workflow", "secret", "shell"])
def test_a_pipe_is_not_waited_for(tmp_path, kind):
    form = FORMATS[kind]
    form.result(root := tmp_path / "project")
    (root / form.name).unlink()
    os.mkfifo(root / form.name)
    with pytest.raises(Refused, match="it is not a file"):
        form.reread(root)


def test_what_is_merely_large_is_read(tmp_path):
    assert len(FORMATS["xml"].result(tmp_path, f"<order><city>{'x' * 11_000_000}</city></order>")) == 11_000_000
    code, _ = FORMATS["javascript"].result(tmp_path, f"export const {nested('[', 'deep', ']', 5000)} = 1;")
    assert '__link.give("deep"' in code[-1]


REGISTRY = """
import io, json, runpy, sys, dukpy.install
listing = {"versions": {"1.0.0": {"dist": {"tarball": "https://registry.invalid/a.tgz"}}}}
dukpy.install.urlopen = lambda url: open(%r, "rb") if url.endswith("tgz") else io.BytesIO(json.dumps(listing).encode())
runpy.run_path(%r, run_name="__main__")
"""


@pytest.mark.parametrize(
    ("name", "claimed", "cause"),
    [
        ("package/index.js", 2, None),
        ("package/index.js", 2 << 30, "more than 512 MiB"),
        ("../index.js", 2, "unsafe path"),
    ],
)
def test_a_package_from_npm(project, monkeypatch, tmp_path, name, claimed, cause):
    member = tarfile.TarInfo(name)
    member.size = claimed
    tarball = project.write("a.tar", member.tobuf() + b"42".ljust(2048, b"\0"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(npm, "_INSTALLER", (sys.executable, "-c", REGISTRY % (str(tarball), npm._INSTALLER[-1])))
    if cause:
        with pytest.raises(ConfigurationError, match=cause):
            npm.fetch("tiny@1.0.0", Place("flow.yaml", 3))
        assert os.listdir(tmp_path / "cache/stepwell/npm") == []
    else:
        assert npm.fetch("tiny@1.0.0", Place("flow.yaml", 3)).text == "42"
