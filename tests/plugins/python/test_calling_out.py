import http.server
import shutil
import ssl
import subprocess
import threading

import pytest

from flows import column, flow, submit
from project import messages


def test_each_refusal_names_its_line_and_the_line_to_add(project):
    outside = project.write("../outside/a.db", "").resolve().parent
    project.write("rates.csv", "")
    read, write = (f'allow: {{{kind}: ["{outside}"]}}' for kind in ("read", "write"))
    cases = {
        f"open('{outside}/a.db')": read,
        f"open('{outside}/b', 'w')": write,
        f"os.listdir('{outside}')": read,
        f"glob.glob('{outside}/*')": read,
        f"list(os.walk('{outside}'))": read,
        f"list(pathlib.Path('{outside}').glob('*'))": read,
        f"sqlite3.connect('{outside}/a.db')": read,
        f"sqlite3.connect('{outside}/new.db')": write,
        f"os.mkdir('{outside}/new')": write,
        f"os.remove('{outside}/a.db')": write,
        f"pathlib.Path('{outside}/a.db').rename('{outside}/b.db')": write,
        "subprocess.run(['/usr/bin/true'])": 'allow: {exec: ["/usr/bin/true"]}',
        "os.execv('/usr/bin/true', ['true'])": 'allow: {exec: ["/usr/bin/true"]}',
        "os.system('true')": "allow: {exec: [",
        f"from lxml import etree; etree.ElementTree(etree.XML('<a/>')).write('{outside}/a.db')": "allow: {write: [",
        "import socket": "allow: {net: true}",
        "os.environ['SOME_TOKEN']": "allow: {env: [SOME_TOKEN]}",
        "open('/etc/shells')": 'allow: {read: ["/etc/shells"]}',
        "open('rates.csv')": "allow: {read: [rates.csv]}",
        "(pathlib.Path(__file__).parent / 'rates.csv').read_text()": f'allow: {{read: ["{project.root}',
    }
    body = "".join(f"    if job.get('n') == {n}: {code}\n" for n, code in enumerate(cases))
    project.write("s.py", f"import glob, os, pathlib, sqlite3, subprocess\ndef run(job, step):\n{body}")
    flow(project, "s: {script: s.py}")
    submit(project, *({"n": n} for n in range(len(cases))))
    for line, (error, advice) in enumerate(zip(column(project.run(), "error"), cases.values(), strict=True), 3):
        assert error.startswith(f"s.py:{line}: ")
        assert advice in error


@pytest.mark.parametrize("call", ["shutil.copy", "shutil.copy2", "shutil.move", "os.replace"])
def test_the_usual_ways_to_replace_the_payload(project, call):
    script = f"""
        import os, shutil
        def run(job, step):
            path, new = job.path, job.create_path_with_name("new")
            step.write_text(new, "newer")
            {call}(new, path)
            job.set("size", os.path.getsize(path))
        """
    project.write("s.py", script)
    assert project.succeed("s.py", "--file", project.write("a.txt", "old"), "--out", "out")["variables"] == {"size": 5}
    assert (project.read("out/success/a.txt"), project.read("a.txt")) == ("newer", "old")


def test_subprocess_runs_the_granted_program_and_no_other(project):
    project.write(
        "s.py",
        """
        import subprocess
        def run(job, step):
            job.set("sorted", subprocess.run(["sort", job.path], capture_output=True, text=True, check=True).stdout)
            subprocess.run(["sort", "-r"], input=b"x\\ny\\n")
            subprocess.run(["true"])
        """,
    )
    result = project.attempt("s.py", "--file", project.write("a.txt", "b\na\n"), "--allow-exec", "sort")
    assert (result["variables"], messages(result)[:2]) == ({"sorted": "a\nb\n"}, ["y", "x"])
    assert result["error"].startswith("s.py:5: ")
    assert "refused running true" in result["error"]


@pytest.fixture
def https_server(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    (tmp_path / "ca").mkdir()
    certificate, key = tmp_path / "ca/cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split()  # noqa: SIM905
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(["openssl", *request, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)

    class Echo(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if self.headers["Authorization"] == "Bearer s3cret" else 401)
            self.end_headers()
            self.wfile.write(body.upper())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://localhost:{server.server_port}", certificate
        server.shutdown()


def test_https_needs_the_grant_and_checks_the_certificate(project, https_server, monkeypatch):
    url, certificate = https_server
    monkeypatch.setenv("TOKEN", "s3cret")
    project.write(
        "s.py",
        """
        from urllib.request import Request, urlopen
        def run(job, step):
            request = Request(step.argument("url"), b"hello", {"Authorization": "Bearer " + step.secret("token")})
            job.set("reply", urlopen(request).read().decode())
        """,
    )
    common = ("s.py", "--arg", f"url={url}", "--secret", "token=env:TOKEN")
    refused = project.attempt(*common)["error"]
    assert refused.startswith("s.py:4: ")
    assert "allow: {net: true}" in refused
    assert "CERTIFICATE_VERIFY_FAILED" in project.attempt(*common, "--allow-net")["error"]
    trust = ("--allow-read", certificate, "--env", f"SSL_CERT_FILE={certificate}")
    assert project.succeed(*common, "--allow-net", *trust)["variables"] == {"reply": "HELLO"}
