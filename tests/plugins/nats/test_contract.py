"""The whole contract suite again, with its element in a pool."""

import pytest

from contract import harness, test_core, test_job
from project import Project

for module in (test_core, test_job):
    for name, local in vars(module).items():
        if hasattr(local, "scenarios"):
            globals()[name] = harness.contract_test(local.scenarios, **local.settings, pool="heavy")


@pytest.fixture(autouse=True)
def _through_nats(staffed, monkeypatch):
    class Pooled(Project):
        def cli(self, command, *arguments, **options):
            return super().cli(command, *arguments, *(["--nats", staffed.url] * (command == "run")), **options)

    monkeypatch.setattr(harness, "Project", Pooled)
