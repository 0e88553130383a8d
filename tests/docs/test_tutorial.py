"""Does what the docs say, in their words: saves each block that has a title, and runs each `$` line."""

import doctest
import os
import re
import signal
import subprocess
from pathlib import Path

from project import STEPWELL, wait_until

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, folder, **environment):
    """Return how many commands there were. `...` in their output stands for any text."""
    environment |= {"PATH": f"{STEPWELL.parent}:{os.environ['PATH']}", "COLUMNS": "100"}
    commands = 0
    for heading, block in re.findall(r"^```(.+?)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if title := re.search(r'title="(.+)"', heading):
            (folder / title[1]).write_text(block)
        for command, wanted in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            commands += 1
            if command.startswith("cd "):
                folder /= command[3:]
                continue
            found = output_of(command, folder, os.environ | environment)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(wanted, found, flags), f"$ {command}\n{found}"
    return commands


def output_of(command, folder, environment):
    log = folder.parent / "terminal"
    with open(log, "w") as terminal:
        watches = "--watch" in command
        arguments = ["bash", "-c", "exec " * watches + command]
        process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=terminal, stderr=terminal)
    try:
        if watches:
            wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
            process.send_signal(signal.SIGINT)
        process.wait(100)
    finally:
        process.kill()
    return log.read_text()


def test_the_tutorial(project):
    assert follow(DOCS / "tutorial.md", project.root) >= 10


def test_the_plugin_of_the_guide(project):
    assert follow(DOCS / "plugins.md", project.root, PYTHONPATH=str(installed(project))) >= 1


def installed(project):
    """As pip would leave the guide's package."""
    entry = re.search(r"\[project.entry-points.stepwell\]\n(.+)", (DOCS / "plugins.md").read_text())[1]
    project.write("guide-0.dist-info/METADATA", "Name: guide\nVersion: 0")
    project.write("guide-0.dist-info/entry_points.txt", "[stepwell]\n" + entry.replace('"', ""))
    return project.root
