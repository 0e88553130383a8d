import json

import pytest


class Export:
    """Writes the files of a JS7 export."""

    def __init__(self, project):
        self.project = project
        project.write("stepwell.yaml", "allow: {}")

    def write(self, name, **content):
        return self.project.write(f"{name}.json", json.dumps(content, indent=1))

    def run(self, *orders, flow="w"):
        lines = self.project.write("orders.jsonl", "\n".join(map(json.dumps, orders)))
        self.project.cli("submit", ".", "--flow", flow, "--jsonl", lines)
        return self.project.run()

    @staticmethod
    def block(*instructions):
        """Text names a job."""
        named = ({"TYPE": "Execute.Named", "jobName": x, "label": x} if isinstance(x, str) else x for x in instructions)
        return {"instructions": list(named)}

    @staticmethod
    def shell(script, env=None, executable=None, **job):
        text = f'#!/bin/sh\nput() {{ echo "$1" >> "$JS7_RETURN_VALUES"; }}\n{script}'
        return {
            "executable": {"TYPE": "ShellScriptExecutable", "script": text, "env": env, **(executable or {})},
            **job,
        }


@pytest.fixture
def export(project):
    return Export(project)
