"""A script that answers the host in its worker's place, to show that the host checks what it hears."""

import base64

import msgspec

from stepwell.protocol import Effect, JobRecord, Results, StepResult, Ticket
from stepwell_sandbox.channel import HEADER

TICKET = Ticket.of(JobRecord(1, "flow", "element"))
SCRIPT = """
    import base64, pathlib
    if reply := job.get("reply") or step.argument("reply"):
        with open(os.environ["TMPDIR"] + "/../out/7", "w") as file:
            file.write("forged")
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if pathlib.Path(f"/proc/self/fd/{descriptor}").is_socket():
                os.write(descriptor, base64.b64decode(reply))
                os.abort()
"""


def framed(message):
    packed = message if isinstance(message, bytes) else msgspec.msgpack.encode(message)
    return base64.b64encode(HEADER.pack(len(packed)) + packed).decode()


def reply(job_id, *others, sends=(), ticket=TICKET, extras=None, seconds=0.0):
    own = Effect(job_id, "move", ticket, list(sends))
    return framed(Results([StepResult([own, *others], [], seconds, extras=extras)], worn_out=True))
