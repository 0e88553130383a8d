"""The host treats what a worker says as untrusted input."""

import base64

import pytest

import forgery
from flows import column, files_in, flow, submit, submit_file
from forgery import TICKET, framed, reply
from stepwell.protocol import Effect, Extras, Query, Ready, Results, Send, StepResult, Ticket

OWN = 2
EMPTY = StepResult([], [], 0.0)
FORGERIES = {
    "no message": (framed(b"\xc1"), "malformed"),
    "a huge message": (base64.b64encode(b"\xff\xff\xff\xff").decode(), "over the limit"),
    "out of turn": (framed(Ready({})), "out of turn"),
    "no steps": (framed(Results([])), "out of turn"),
    "too many steps": (framed(Results([EMPTY] * 3)), "more steps"),
    "too many steps before a query": (framed(Query([EMPTY] * 3, None)), "more steps"),
    "no word of its job": (framed(Results([EMPTY], worn_out=True)), "leaves out"),
    "a job that it has not asked for": (reply(OWN, Effect(1, "move", TICKET)), "not the step's to change"),
    "its own job twice": (reply(OWN, Effect(OWN, "move", TICKET)), "not the step's to change"),
    "variables that are no object": (reply(OWN, ticket=Ticket(b"[1]", b"{}", 0)), "object"),
    "variables that are no UTF-8": (reply(OWN, ticket=Ticket(b'{"a":"\xff"}', b"{}", 0)), "UTF-8"),
    "variables without end": (reply(OWN, ticket=Ticket(b'{"a":' + b"[" * 5000, b"{}", 0)), "nested"),
    "a priority past the limit": (reply(OWN, ticket=Ticket(b"{}", b"{}", 2**63)), "malformed"),
    "a time that is no number": (reply(OWN, seconds=float("nan")), "malformed"),
    "a name that climbs": (reply(OWN, sends=[Send("success", TICKET, 7, b"../x")]), "cannot be the name"),
    "an output that is not there": (reply(OWN, sends=[Send("success", TICKET, 8)]), "cannot send"),
    "a route that is not there": (reply(OWN, sends=[Send("back", TICKET)]), "no route 'back'"),
    "a shared value without its turn": (reply(OWN, extras=Extras({"n": b"1"})), "out of turn"),
}


@pytest.mark.parametrize(("forged", "cause"), FORGERIES.values(), ids=FORGERIES)
def test_a_forged_reply_fails_its_own_job_and_changes_nothing(project, forged, cause):
    flow(
        project,
        "work: {script: work.py, parallel: 1, to: out}\nout: {deliver: out}",
        work="\n    if job.id == 1: return job.hold()" + forgery.SCRIPT,
    )
    submit(project, {})
    submit_file(project, "a.txt", "content", "--var", f"reply={forged}")
    jobs = project.run()
    assert column(jobs, "status") == ["held", "failed"]
    assert cause.lower() in jobs[1]["error"].lower()
    assert project.names("out") == []
    assert list(files_in(project.root / ".stepwell/payloads").values()) == [b"content"]


def test_a_sound_reply_by_the_same_way_is_taken(project):
    """Or the other tests would prove nothing."""
    flow(project, "work: {script: work.py, to: out}\nout: {deliver: out}", work=forgery.SCRIPT)
    submit_file(project, "a.txt", "content", "--var", f"reply={reply(1, sends=[Send('success', TICKET, 7)])}")
    project.run()
    assert files_in(project.root / "out") == {"a.txt": b"forged"}
