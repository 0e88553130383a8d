"""A stranger's plugins, installed through the entry-point group."""

import sys

import pytest

from flows import column, flow, submit, submit_file
from project import messages


@pytest.fixture
def install(project, monkeypatch):
    site, installed = project.root.parent / "site", []

    def install(name, source):
        project.write(f"../site/{name}/__init__.py", source)
        project.write(f"../site/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1")
        project.write(f"../site/{name}-1.dist-info/entry_points.txt", f"[stepwell]\n{name} = {name}")
        monkeypatch.syspath_prepend(site)
        installed.append(name)

    yield install
    for name in installed:
        sys.modules.pop(name, None)


HOOK = "from stepwell import hookimpl\n@hookimpl\n"
BROKEN = {
    "import": "import not_installed",
    "exit": "raise SystemExit(1)",
    "misspelt hook": HOOK + "def stepwell_runtims(): return []",
    "wrong argument": HOOK + "def stepwell_committed(evnts): pass",
    "hook raises": HOOK + "def stepwell_runtimes(): 1 / 0",
    "wrong objects": HOOK + "def stepwell_element_kinds(): return ['text']",
    "listener raises": HOOK + "def stepwell_committed(events): 1 / 0",
}


@pytest.mark.parametrize("source", BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_is_named_once_and_the_others_work(project, install, source):
    flow(project, "work: {script: work.py, to: out}\nout: {deliver: out}", work="pass")
    submit_file(project)
    install("acme", source)
    assert project.cli("run", ".", "--until-idle").stderr.count("plugin 'acme' is broken") == 1
    assert project.read("out/a.txt") == "content"


def test_a_plugin_adds_a_language_that_runs_in_the_sandbox(project, install):
    install(
        "catlang",
        """
        from stepwell import hookimpl
        from stepwell.extensions import Runtime
        from stepwell.protocol import Script
        from stepwell.worker import Program

        class Cat(Program):
            entries = ("run",)
            def __init__(self, script, environment):
                self.path = script.sources[0].text
            def call(self, entry, step):
                print(open(self.path).read())

        class CatRuntime(Runtime):
            name, suffixes = "cat", (".cat",)
            def prepare(self, request, plugins):
                from stepwell import scripts
                return Script("cat", "catlang:Cat", request.target, (scripts.read_source(request),))

        @hookimpl
        def stepwell_runtimes():
            return [CatRuntime()]
        """,
    )
    file = project.write("data/a.txt", "meow")
    project.write("work.cat", str(file))
    assert "Permission denied" in project.attempt("work.cat")["error"]
    assert messages(project.succeed("work.cat", "--allow-read", file)) == ["meow"]


def test_a_plugin_adds_an_element_a_command_and_a_listener(project, install):
    install(
        "acme",
        """
        import click
        from stepwell import hookimpl
        from stepwell.extensions import ElementKind
        from stepwell.flow.model import Behaviour
        from stepwell.flow.settings import Settings

        heard = []

        class Reject(Behaviour):
            def __init__(self, reason):
                self.reason = reason
            async def handle(self, jobs, port):
                for job in jobs:
                    await port.fail(job, self.reason)

        class RejectKind(ElementKind):
            key = "reject"
            class settings(Settings):
                reject: str
            def build(self, settings, folder, timezone):
                return Reject(settings.reject)

        @hookimpl
        def stepwell_element_kinds():
            return [RejectKind()]

        @hookimpl
        def stepwell_committed(events):
            heard.extend(event.outcome for event in events)

        @hookimpl
        def stepwell_commands():
            return [click.Command("heard", callback=lambda: print(*heard), help="Say what was heard.")]
        """,
    )
    flow(project, "gate: {reject: closed today}")
    submit(project, {})
    assert column(project.run(), "error") == ["closed today"]
    assert project.cli("heard").stdout == "failed\n"
    assert "Say what was heard." in project.cli("--help").stdout
