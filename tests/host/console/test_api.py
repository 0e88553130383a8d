import os
import socket
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from consoles import console, write_flow
from flows import column, stored_files
from project import wait_until
from stepwell import Client
from stepwell.errors import StepwellError


@pytest.fixture(params=["http", "folder"])
def client(request, host):
    with Client(host.url, host.token) if request.param == "http" else Client(host.project.root) as client:
        yield client


def test_a_client_submits_queries_and_repairs(client, host, tmp_path):
    (tmp_path / "ü 1.bin").write_bytes(content := os.urandom(300_000))
    job = client.submit({"flaky": True, "n": [1.0, "é"]}, file=tmp_path / "ü 1.bin", priority=3)
    failed = client.wait(job, 30)
    assert (failed["outcome"], failed["name"], failed["priority"]) == ("failed", "ü 1.bin", 3)
    assert (failed["variables"]["n"], failed["files"]) == ([1, "é"], [{"name": "ü 1.bin", "size": 300_000}])
    assert failed["trail"][-1]["log"] == [{"level": "info", "message": "hello"}]
    assert job in column(client.jobs(status="failed", element="work", since="1h"), "id")
    client.download(job, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content
    assert (client.retry(job), client.wait(job, 30)["outcome"]) == (1, "success")


def test_a_client_pages_through_a_batch_and_waits_in_vain(client):
    assert client.pause(element="work") == ["work"]
    ids = client.submit_many({"n": n} for n in range(450))
    assert column(client.jobs(status="waiting"), "id") == ids[::-1]
    assert client.status()["flows"][0]["elements"][0]["health"] == "paused"
    with pytest.raises(TimeoutError):
        client.wait(ids[0], 0.01)
    assert (client.cancel(status="waiting"), client.resume()) == (450, ["work"])


def test_a_client_is_told_why_not(client):
    for attempt, cause in [
        (lambda: client.job(10**9), "there is no job"),
        (lambda: client.submit(flow="projekt"), "did you mean 'project'"),
        (lambda: client.submit({"n": float("nan")}), "no number nan"),
        (lambda: client.submit(file="missing"), "missing: No such file"),
        (lambda: list(client.jobs(since="lately")), "is not a time"),
        (lambda: list(client.jobs(state="failed")), "unknown field `state`"),
        (lambda: client.cancel(), "give ids, or a filter"),
    ]:
        with pytest.raises(StepwellError, match=cause):
            attempt()


@pytest.mark.parametrize("path", ["api/status", "api/jobs", "api/jobs/1/file", "pages/overview", "metrics"])
def test_the_token_is_required(host, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"token={host.token}"}):
        assert host.ask(path, headers=headers).status == 401
    assert host.ask("api/jobs", "POST", headers={}, json={}).status == 401


def test_the_token_is_private(host):
    assert (host.project.root / ".stepwell/console.token").stat().st_mode & 0o777 == 0o600
    assert host.token not in host.project.host_log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "jobs.example", "Origin": "https://jobs.example"}, 200),
    ],
)
def test_host_and_origin_are_checked(host, headers, status):
    assert host.ask("api/status", headers={"Authorization": f"Bearer {host.token}", **headers}).status == status


def test_a_payload_is_a_download_and_nothing_else_is(host):
    job = host.client.submit({"bad": "no"}, file=host.project.write("given/page.html", "<script>1</script>"))
    host.client.wait(job, 30)
    link = host.ask("api/links", "POST", json={"id": job}).json()["url"]
    answer = host.ask(link, headers={})
    assert (answer.data, answer.headers["Content-Type"]) == (b"<script>1</script>", "application/octet-stream")
    assert answer.headers["Content-Disposition"] == "attachment; filename*=UTF-8''page.html"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert host.ask(link, headers={}).status == 404
    assert host.ask(f"api/jobs/{job}/file?name=../../jobs.db").status == 404


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("api/jobs", b"{", 400),
        ("api/jobs", b'{"variables": [1]}', 400),
        ("api/jobs", b'{"variables": {"a": "\xfc"}}', 400),
        ("api/jobs", b'{"variables": {"a": ' + b"[" * 99_999, 400),
        ("api/jobs", b'{"variables": {"a": "' + b"x" * (9 << 20) + b'"}}', 400),
        ("api/jobs", b" " * ((32 << 20) + 1), 413),
        ("api/jobs?flow=other", b"{}", 400),
        ("api/files?name=../up", b"x", 400),
        ("api/files?name=a&variables=[", b"x", 400),
        ("api/retry", b'{"ids": [999999]}', 404),
    ],
    ids=range(10),
)
def test_bad_requests_get_a_reason_and_add_no_job(host, path, body, status):
    newest = host.ask("api/jobs?limit=1").json()["jobs"]
    answer = host.ask(path, "POST", body=body)
    assert (answer.status, bool(answer.json()["error"])) == (status, True)
    assert column(host.ask("api/jobs?limit=1").json()["jobs"], "id") == column(newest, "id")


def test_an_upload_that_breaks_off_leaves_nothing(host):
    def staged():
        return [name for name in stored_files(host.project) if name.startswith("staging/")]

    with socket.create_connection(("127.0.0.1", urlsplit(host.url).port)) as line:
        head = f"Host: localhost\r\nAuthorization: Bearer {host.token}\r\nContent-Length: 999999"
        line.sendall(f"POST /api/files?name=half.pdf HTTP/1.1\r\n{head}\r\n\r\nhalf".encode())
        wait_until(staged)
    wait_until(lambda: not list((host.project.root / ".stepwell/staging").iterdir()))
    assert list(host.client.jobs(search="half.pdf")) == []


def test_metrics_health_and_a_removed_element(project):
    write_flow(project)
    with console(project) as host:
        *_, held = host.client.submit_many([{}, {"bad": "no"}, {"hold": True}])
        wait_until(
            lambda: host.client.status()["jobs"] == {"waiting": 0, "running": 0, "held": 1, "failed": 1, "done": 1}
        )
        families = text_string_to_metric_families(host.ask("metrics").data.decode())
        found = {
            (each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples
        }
        assert found["stepwell_jobs", "failed", "project", "work"] == 1
        assert found["stepwell_events_total", "", "failed", "project", "work"] == 1
        assert found["stepwell_step_seconds_count", "project", "work"] == 3
        assert host.ask("health", headers={}).json() == {"status": "ok"}
        assert "already running" in project.refusal("run", ".", "--console")

        project.write("flow.yaml", "elements: {out: {deliver: out}}")
        wait_until(lambda: host.ask("health", headers={}).status == 503)
        assert host.ask("health/live", headers={}).status == 200
        assert [(each["element"], each["health"]) for each in host.client.status()["problems"]] == [("work", "removed")]
        assert "which has been removed" in host.ask(f"pages/job?id={held}").data.decode()
        assert "jobs kept at it: 2" in host.ask("pages/overview").data.decode()
        assert (host.client.retry(element="work", at="out"), host.client.wait(held, 30)["element"]) == (2, "out")

        project.write("flow.yaml", "elements: {out: {delivre: out}}")
        wait_until(lambda: "flow.yaml:1" in host.ask("pages/overview").data.decode())
        assert project.cli("status", ".").stdout.count("flow.yaml:1") == 1
