import shutil
import subprocess
import sys

import pytest

from cluster import free_port, write_flow
from stepwell.errors import StepwellError
from stepwell_plugins.nats.access import Access

FILES = dict.fromkeys(("nats_creds", "nats_nkey", "nats_tlsca", "nats_tlscert", "nats_tlskey"))


@pytest.fixture(autouse=True)
def _flow(project, monkeypatch):
    for name in ("USER", "PASSWORD", "TOKEN", "CREDS", "NKEY", "CA", "CERT", "KEY"):
        monkeypatch.delenv(f"NATS_{name}", raising=False)
    project.write("count.py", 'def run(job, step):\n    job.set("n", 1)\n')
    write_flow(project, count={"script": "count.py", "pool": "heavy"})


@pytest.mark.parametrize(
    ("url", "lacks"),
    [
        ("nats://nats.invalid", "TLS .* and credentials"),
        ("nats://me:hunter2@nats.invalid", "needs TLS"),
        ("tls://nats.invalid", "needs credentials"),
        ("nats://127.0.0.1,nats://nats.invalid", "nats.invalid is not a loopback"),
        ("nats://127.0.0.1.nats.invalid", "not a loopback"),
        ("nats://localhost:hunter2@nats.invalid", "not a loopback"),
        ("http://me:hunter2@localhost", "takes an address"),
        ("nats://me:hunter2@localhost:port", "takes an address"),
        ("", "takes an address"),
    ],
)
def test_addresses_that_are_refused(url, lacks):
    with pytest.raises(StepwellError, match=lacks) as refusal:
        Access.of({"nats": url, **FILES})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["127.0.0.2:4222", "nats://[::1]", "NATS://LocalHost", "tls://me:hunter2@nats.invalid"])
def test_addresses_that_are_taken(url):
    access = Access.of({"nats": url, **FILES})
    assert access.is_local == ("invalid" not in url)
    assert "hunter2" not in f"{access} {access!r}"


def test_a_server_that_is_not_there(project):
    url = f"nats://127.0.0.1:{free_port()}"
    assert f"cannot connect to the NATS server at {url}" in project.refusal("run", ".", "--nats", url)


def test_a_server_without_jetstream(project, new_cluster, tmp_path):
    with new_cluster(tmp_path / "cluster", "jetstream: false") as cluster:
        assert "has JetStream off" in project.refusal("run", ".", "--nats", cluster.url)


def test_a_password_is_not_sent_to_a_server_without_tls(project, new_cluster, tmp_path):
    with new_cluster(tmp_path / "cluster", "trace: true") as cluster:
        assert "secure connection" in project.refusal("run", ".", "--nats", f"tls://me:pw@127.0.0.1:{cluster.port}")
        assert "CONNECT" not in cluster.log("server")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_with_a_password_and_with_an_nkey(project, new_cluster, tmp_path, monkeypatch):
    nkeys = pytest.importorskip("nkeys")
    seed = nkeys.encode_seed(bytes(range(32)), nkeys.PREFIX_BYTE_USER)
    (tmp_path / "seed").write_bytes(b"\xef\xbb\xbf" + seed + b"\r\n")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    users = f'{{user: host, password: "p@ss"}}, {{nkey: {nkeys.from_seed(bytearray(seed)).public_key.decode()}}}'
    config = f'tls {{cert_file: "{tmp_path}/cert", key_file: "{tmp_path}/key"}}\nauthorization {{users: [{users}]}}'
    with new_cluster(tmp_path / "cluster", config) as cluster:
        url, trust = f"tls://127.0.0.1:{cluster.port}", ("--nats-tlsca", tmp_path / "cert")
        cluster.worker("one", *trust, "--nats-nkey", tmp_path / "seed", url=url)
        project.cli("submit", ".", project.write("large", bytes(1 << 20)))
        assert "Authorization Violation" in project.refusal("run", ".", "--nats", url, *trust)
        monkeypatch.setenv("NATS_USER", "host")
        monkeypatch.setenv("NATS_PASSWORD", "p@ss")
        assert "certificate verify failed" in project.refusal("run", ".", "--nats", url)
        assert "not a certificate" in project.refusal("run", ".", "--nats", url, "--nats-tlsca", tmp_path / "seed")
        assert project.run(".", "--nats", url, *trust)[0]["variables"] == {"n": 1}


def test_a_worker_refuses_grants_that_cover_its_own_files(project, tmp_path):
    creds = project.write("keys/user.creds", "")
    worker = "worker", "--nats", f"127.0.0.1:{free_port()}", "--pool", "heavy", "--work", tmp_path / "work"
    assert "other flows' jobs" in project.refusal(*worker, "--allow-read", tmp_path)
    assert f"read {creds}" in project.refusal(*worker, "--nats-creds", creds, "--allow-read", creds.parent)


def test_the_default_install_needs_no_client(project):
    without = "import sys; sys.modules['nats'] = None; from stepwell.cli import main; main()"

    def stepwell(*arguments):
        return subprocess.run([sys.executable, "-c", without, *arguments], cwd=project.root, capture_output=True)

    write_flow(project, count={"script": "count.py"})
    assert stepwell("run", ".", "--until-idle").returncode == 0
    assert b"pip install 'stepwell[nats]'" in stepwell("worker", "--nats", "localhost:1", "--pool", "heavy").stderr
