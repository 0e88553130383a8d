"""A host with its console, on a free port of the loopback interface."""

import re
from contextlib import contextmanager
from typing import NamedTuple

import urllib3

from flows import flow
from project import wait_until
from stepwell import Client


class Running(NamedTuple):
    project: object
    url: str
    token: str
    client: Client

    def ask(self, path, method="GET", headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        return urllib3.request(method, self.url + path, headers=headers, retries=False, **options)


def write_flow(project):
    """Jobs with `flaky` fail once, and those with `bad` always."""
    project.write("monday.py", "import datetime\ndef before(job, step): return datetime.date.today().weekday() == 0\n")
    flow(
        project,
        """
        work: {script: work.py, to: out}
        out: {deliver: out}
        yearly: {schedule: "0 0 29 2 *", to: gated}
        gated: {script: work.py, before: [monday.py]}
        """,
        work="""
            step.logger.info(job.get("say", "hello"))
            if job.get("flaky"): job.set("flaky", False); raise ValueError("the printer is on fire")
            if job.get("bad"): job.fail(job.get("bad"))
            if job.get("hold"): job.hold()
            """,
    )


@contextmanager
def console(project):
    with project.host(".", "--console", "--port", 0, "--console-origin", "https://jobs.example"):
        url = wait_until(lambda: re.search(r"console at (\S+)", project.host_log))[1]
        token = project.read(".stepwell/console.token")
        with Client(url, token) as client:
            yield Running(project, url, token, client)
