import pytest

from stepwell_plugins.java import jdk


@pytest.mark.java
def test_demo_carries_the_invoices_to_their_folders(project):
    jobs = {job["name"]: job for job in project.records("demo")}
    assert {name: (job["status"], job["element"]) for name, job in jobs.items()} == {
        "R-1041.xml": ("done", "outbox"),
        "R-1042.xml": ("done", "review"),
        "R-1043.xml": ("done", "rejected"),
        "R-1044.xml": ("done", "outbox"),
    }
    assert {job["variables"].get("booking") for job in jobs.values()} == {"2027-00001", "2027-00002", None}


def test_without_a_jdk_only_the_java_script_is_left_out(project, monkeypatch):
    monkeypatch.setattr(jdk, "OLDEST", 9999)
    jdk.find.cache_clear()
    result = project.cli("demo")
    assert "apt install" in result.stderr
    assert "is a working day; Stamp.java was left out" in result.stdout
