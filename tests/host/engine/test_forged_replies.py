"""The host treats what a worker says as untrusted input."""

import base64

import pytest
from msgspec.structs import replace

import forgery
from flows import column, files_in, flow, submit, submit_file
from forgery import TICKET, framed, reply
from stepwell.protocol import Effect, Extras, Query, Ready, Results, Send, StepResult

OWN = 2
EMPTY = StepResult([], [], 0.0)
FORGERIES = {
    "no message": (framed(b"\xc1"), "malformed"),
    "a huge message": (base64.b64encode(b"\xff\xff\xff\xff").decode(), "over the limit"),
    "out of turn": (framed(Ready({})), "out of turn"),
    "no steps": (framed(Results([])), "out of turn"),
    "too many steps": (framed(Results([EMPTY] * 3)), "more steps"),
    "too many steps before a query": (framed(Query([EMPTY] * 3, "held", "")), "more steps"),
    "no word of its job": (framed(Results([EMPTY], worn_out=True)), "leaves out"),
    "a job that it has not asked for": (reply(OWN, Effect(1, "move", TICKET)), "not the step's to change"),
    "its own job twice": (reply(OWN, Effect(OWN, "move", TICKET)), "not the step's to change"),
    "variables that are no object": (reply(OWN, ticket=replace(TICKET, variables=b"[1]")), "object"),
    "variables that are no UTF-8": (reply(OWN, ticket=replace(TICKET, variables=b'{"a":"\xff"}')), "UTF-8"),
    "variables without end": (reply(OWN, ticket=replace(TICKET, variables=b'{"a":' + b"[" * 5000)), "nested"),
    "a priority past the limit": (reply(OWN, ticket=replace(TICKET, priority=2**63)), "malformed"),
    "an arrival that is no number": (reply(OWN, ticket=replace(TICKET, arrival=float("nan"))), "malformed"),
    "a family past the limit": (reply(OWN, ticket=replace(TICKET, family=2**63)), "malformed"),
    "a dataset that climbs": (reply(OWN, ticket=replace(TICKET, attachments="../../jobs.db")), "dataset"),
    "a new dataset that climbs": (reply(OWN, extras=Extras(attachments={"../x": 7})), "malformed"),
    "an element off its routes": (reply(OWN, sends=[Send("success", TICKET, target="work")]), "does not lead"),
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
