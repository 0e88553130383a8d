"""A refusal names the grant to add, and grants that would undo the sandbox are refused."""

import json
import socket

import pytest

from contract.harness import Scenario, contract_test
from flows import column, files_in, flow, submit


def refused(name, grant, python, javascript, java=None):
    return Scenario(name, python, javascript, java, outcome="failed", error=f"allow: {{{grant}", line=1)


# Nothing is there, and "not found" would send the user the wrong way.
test_refusals_through_the_api = contract_test(
    [
        refused("read", 'read: ["/srv/no"]', 'step.read_text("/srv/no/a")', 'step.readText("/srv/no/a");'),
        refused("write", 'write: ["/srv/no"]', 'step.write_text("/srv/no/a", "")', 'step.writeText("/srv/no/a", "");'),
        refused("send", 'read: ["/srv/no"]', 'job.send("left", "/srv/no/a")', 'job.send("left", "/srv/no/a");'),
    ]
)

PYTHON = {
    "open(D + '/file')": "read",
    "pathlib.Path(D, 'file').read_text()": "read",
    "os.listdir(D)": "read",
    "lxml.etree.parse(D + '/file')": "read",
    "open(D + '/new', 'w')": "write",
    "os.mkdir(D + '/new')": "write",
    "os.remove(D + '/file')": "write",
    "shutil.copy('/dev/null', D + '/new')": "write",
    "open('mine', 'w').close(); os.rename('mine', D + '/new')": "write",
    "import subprocess; subprocess.run('true')": "exec",
    "import socket": "net",
    "urllib.request.urlopen(f'http://127.0.0.1:{PORT}', timeout=5)": "net",
}
JAVA = {
    'Files.readString(Path.of(D, "file"))': "read",
    'new FileInputStream(D + "/file")': "read",
    'Files.writeString(Path.of(D, "new"), "x")': "write",
    'new FileWriter(D + "/new")': "write",
    'new ProcessBuilder("/bin/true").start()': "exec",
    'new java.net.Socket("127.0.0.1", PORT)': "net",
}


def advice_for(project, script, attempts):
    flow(project, f"work: {{script: {script}, parallel: 1}}")
    submit(project, *[{}] * len(attempts))
    return {
        attempt: grant
        if f"allow: {{{grant}" in str(job["error"]) or f"`{grant}`" in str(job["error"])
        else job["error"]
        for (attempt, grant), job in zip(attempts.items(), project.run(), strict=True)
    }


@pytest.fixture
def targets(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield project.write("../outside/file", "<a/>").parent, server.getsockname()[1]


def test_an_uncaught_refusal_in_python_names_the_grant(project, targets):
    cases = "".join(f"    if job.id == {n}: {each}\n" for n, each in enumerate(PYTHON, 1))
    imports = "import lxml.etree, os, pathlib, shutil, urllib.request"
    project.write("work.py", f"{imports}\nD, PORT = '{targets[0]}', {targets[1]}\ndef run(job, step):\n{cases}")
    assert advice_for(project, "work.py", PYTHON) == PYTHON


@pytest.mark.java
def test_an_uncaught_refusal_in_java_names_the_grant(project, targets):
    project.write(
        "Work.java",
        f"""
        import java.io.*; import java.nio.file.*;
        public class Work implements stepwell.Script {{
            String D = "{targets[0]}"; int PORT = {targets[1]};
            public void run(stepwell.Job job, stepwell.Step step) throws Exception {{
                {" ".join(f"if (job.getId() == {n}) {each};" for n, each in enumerate(JAVA, 1))}
            }}
        }}
        """,
    )
    assert advice_for(project, "Work.java", JAVA) == JAVA
    assert files_in(targets[0]) == {"file": b"<a/>"}


@pytest.mark.parametrize(
    ("allow", "cause"),
    [
        ("read: [.]", "--state"),
        ("read: [/]", "--state"),
        ("read: [shortcut]", "--state"),
        ("write: [.stepwell/payloads]", "--state"),
        ("exec: [..]", "--state"),
        ("write: [flow.yaml]", "holds no flow and no code"),
        ("write: [code]", "holds no flow and no code"),
        ("write: [lib]", "holds no flow and no code"),
        ("read: [missing]", "does not exist"),
    ],
)
def test_a_grant_that_would_undo_the_sandbox_is_refused(project, allow, cause):
    flow(project, f"work: {{script: code/work.py, libraries: lib/helper.py, allow: {{{allow}}}}}")
    project.write("code/work.py", "def run(job, step): pass")
    project.write("lib/helper.py", "")
    (project.root / "shortcut").symlink_to(project.root)
    refusal = project.refusal("run", ".", "--until-idle")
    assert refusal.startswith("flow.yaml:2: ")
    assert cause in refusal


def test_a_secret_reaches_its_element_and_is_stored_nowhere(project, monkeypatch):
    monkeypatch.setenv("TOKEN", 'hunter2 "x"')
    project.write("../key.pem", "\ufeffhunter2-first\r\nhunter2-second\r\n")
    secrets = "secrets: {token: {env: TOKEN}, key: {file: ../key.pem}}"
    flow(
        project,
        f"""
        work: {{script: work.py, {secrets}, to: shell}}
        shell: {{script: work.sh, {secrets}, to: other}}
        other: {{script: other.py}}
        """,
        work="""
            token, key = step.secret("token"), step.secret("key")
            job.set("lengths", [len(token), len(key)])
            print(token, key); step.logger.info({"in": [token]})
            if job.id == 2: job.set("leak", [f"Bearer {token}"])
            if job.id == 3: raise KeyError(token)
            if job.id == 4: step.set_shared("leak", token)
            if job.id == 5: os.write(2, token.encode()); os.abort()
            """,
        other='assert "TOKEN" not in os.environ\nstep.secret("token")',
    )
    project.write("work.sh", 'echo "$STEPWELL_SECRET_token"')
    submit(project, *[{}] * 5)
    output = project.cli("run", ".", "--until-idle", "--verbose").output
    jobs = project.jobs()
    assert column(jobs, "element") == ["other", *["work"] * 4]
    assert (jobs[0]["variables"], "no secret 'token'" in jobs[0]["error"]) == ({"lengths": [11, 28]}, True)
    assert "********" in output
    assert "hunter2" not in output + json.dumps(jobs) + str(files_in(project.root / ".stepwell"))


def test_a_secret_that_is_missing_stops_the_start(project):
    flow(project, "work: {script: work.py, secrets: {token: {env: NOT_SET_ANYWHERE}}}", work="pass")
    assert "flow.yaml:2: secret 'token'" in project.refusal("run", ".", "--until-idle")


def test_a_write_grant_cannot_cover_another_flow_of_the_host(project):
    project.write("a/flow.yaml", "elements: {work: {script: work.py, allow: {write: [../b]}}}")
    project.write("b/flow.yaml", "elements: {work: {script: work.py}}")
    for name in "ab":
        project.write(f"{name}/work.py", "def run(job, step): pass")
    assert "write grant" in project.cli("run", ".", "--until-idle", codes=(0, 2)).output


def test_a_secret_cannot_be_stored_in_a_name(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-secret")
    flow(
        project,
        "work: {script: work.py, secrets: {token: {env: TOKEN}}}",
        work="""
        if job.id == 1: job.set(step.secret("token"), 1)
        if job.id == 2: step.set_shared(step.secret("token"), 1)
        if job.id == 3: job.send(name=step.secret("token"))
        """,
    )
    submit(project, {}, {}, {})
    assert "hunter2" not in json.dumps(project.run())


def test_the_last_words_of_a_worker_that_crashes_are_masked_in_every_spelling(project, monkeypatch):
    monkeypatch.setenv("TOKEN", 'hunter2 "ü"/\nhunter2-second')
    flow(
        project,
        "work: {script: work.py, secrets: {token: {env: TOKEN}}}",
        work="""
        import json, urllib.parse
        token = step.secret("token")
        spellings = json.dumps(token), repr(token.encode()), urllib.parse.quote_plus(token), token.splitlines()[1]
        os.write(2, " | ".join(spellings).encode())
        os.abort()
        """,
    )
    submit(project, {})
    assert project.run()[0]["error"].endswith("\"********\" | b'********' | ******** | ********")
