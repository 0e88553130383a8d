"""Which steps share a commit."""

import pytest

from flows import Record, column, flow, run_between, submit, trail, wait_for_statuses
from stepwell.engine import ledger

CHAIN = "a: {{script: add.py, to: b}}\nb: {{script: add.py, to: c}}\nc: {{script: last.py, {}}}"
ADD = 'job.set("n", job.get("n", 0) + 1)'


@pytest.fixture
def commits(project, monkeypatch):
    """Runs one job, however slow the machine, and returns the elements of each commit's steps."""

    def run():
        found = []
        monkeypatch.setattr(ledger, "_LONGEST_OPEN_SECONDS", 60)
        monkeypatch.setattr(Record, "committed", lambda _, events: found.append([each.element for each in events]))
        submit(project, {})
        run_between(project, "2027-01-01", "2027-01-02")
        assert column(project.jobs(), "status") == ["done"]
        return found

    return run


def test_steps_that_touch_nothing_share_one_commit(project, commits):
    flow(project, CHAIN.format(""), add=ADD, last=ADD)
    assert commits() == [["a", "b", "c"]]
    assert trail(project, 1)[1:] == [("a", "success"), ("b", "success"), ("c", "success")]
    assert project.jobs()[0]["variables"] == {"n": 3}


def test_a_step_that_can_touch_the_world_starts_only_after_the_commit_of_those_before(project, commits):
    project.write("out/.keep", "")
    flow(project, CHAIN.format("allow: {write: [out]}"), add=ADD, last=ADD)
    assert commits() == [["a", "b"], ["c"]]


def test_a_step_that_asks_for_the_trail_finds_the_steps_just_before(project, commits):
    flow(project, CHAIN.format(""), add=ADD, last='job.set("way", [each.element for each in job.get_occurrences()])')
    assert commits() == [["a", "b"], ["c"]]
    assert project.jobs()[0]["variables"]["way"][-2:] == ["a", "b"]


def test_a_slow_step_keeps_neither_the_commit_of_those_before_nor_a_command_waiting(project):
    flow(project, CHAIN.format(""), add=ADD, last='time.sleep(job.get("seconds"))')
    submit(project, {"seconds": 600})
    with project.host():
        assert wait_for_statuses(project, "running")[0]["variables"]["n"] == 2
        submit(project, {"seconds": 0})
        wait_for_statuses(project, "running", "done")


def test_a_submit_wakes_its_own_element_among_many_with_long_queues(project):
    flow(project, "a: {script: add.py, to: ab}\nab: {script: add.py}", add=ADD)
    project.cli("pause", ".", "a")
    submit(project, {}, {}, {})
    with project.host():
        project.cli("cancel", ".", 3)
        project.cli("retry", ".", 3, "--at", "ab")
        wait_for_statuses(project, "waiting", "waiting", "done")
