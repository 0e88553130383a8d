import json

import pytest


class Live:
    """A live folder, at `live/` in the project."""

    def __init__(self, project):
        self.project = project
        self.write("stepwell.yaml", "allow: {}")

    def write(self, name, content):
        return self.project.write(f"live/{name}", content)

    @staticmethod
    def script(text, language="java:javascript"):
        if language == "java":
            return f'<script java_class="{text}"/>'
        return f'<script language="{language}"><![CDATA[{text}]]></script>'

    def monitor(self, text, language="java:javascript", attributes=""):
        return f"<monitor {attributes}>{self.script(text, language)}</monitor>"

    @staticmethod
    def params(**values):
        return (
            "<params>"
            + "".join(f'<param name="{name}" value="{each}"/>' for name, each in values.items())
            + "</params>"
        )

    def job(self, name, text, language="java:javascript", extra="", attributes='order="yes" stop_on_error="no"'):
        self.write(f"{name}.job.xml", f"<job {attributes}>{self.script(text, language)}{extra}</job>")

    def chain(self, *nodes, name="chain", attributes=""):
        """A node is its attributes, or whole XML. The end nodes `success` and `error` follow."""
        nodes = (*nodes, 'state="success"', 'state="error"')
        body = "\n".join(node if node.startswith("<") else f"<job_chain_node {node}/>" for node in nodes)
        self.write(f"{name}.job_chain.xml", f"<job_chain {attributes}>\n{body}\n</job_chain>")

    def single(self, text, language="java:javascript", extra="", node=""):
        """The chain `chain` around the job `job`."""
        self.job("job", text, language, extra)
        self.chain(f'state="first" job="job" next_state="success" error_state="error" {node}')

    def order(self, name, content="", attributes=""):
        self.write(f"{name}.order.xml", f"<order {attributes}>{content}</order>")

    def submit(self, *orders, flow="chain"):
        """Each order is a dictionary of its parameters."""
        self.project.write("orders.jsonl", "\n".join(map(json.dumps, orders or [{}])))
        self.project.cli("submit", "live", "--flow", flow, "--jsonl", "orders.jsonl")

    def run(self, *arguments):
        return self.project.run("live", *arguments)

    def process(self, *orders, arguments=()):
        self.submit(*orders)
        return self.run(*arguments)

    def log(self, job):
        return [entry["message"] for entry in self.project.records("logs", "live", job["id"])]

    def simulate(self, start="2027-01-04", end="2027-01-05", *arguments):
        return self.project.records("simulate", "live", "--from", start, "--to", end, *arguments)


@pytest.fixture
def live(project):
    return Live(project)
