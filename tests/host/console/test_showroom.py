import re
import subprocess

from project import STEPWELL, wait_until
from stepwell import Client


def test_the_demo_keeps_invoices_coming_and_has_a_failure_to_retry():
    with subprocess.Popen([STEPWELL, "demo", "--console"], stderr=subprocess.PIPE, text=True) as demo:
        try:
            link = next(filter(None, (re.search(r"(http\S+)#token=(\S+)", line) for line in demo.stderr)))
            with Client(*link.groups()) as client:
                wait_until(lambda: list(client.jobs(search="R-1045", status="done")))
                job = client.submit(flow="reminders")
                assert client.wait(job, 30)["outcome"] == "failed"
                client.retry(job)
                assert client.wait(job, 30)["outcome"] == "success"
        finally:
            demo.terminate()
    assert demo.returncode == 0
