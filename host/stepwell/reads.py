"""What the steps of a batch have asked the host. Worker and host each keep count, by the same rules.

A step that asks usually ends its batch. If it has read only a few shared values, the steps after it go on with those
values as it left them. The commit checks for each step in turn that this is what the database holds.
"""

from stepwell.protocol import Answer, Question, StepResult

type Reads = dict[tuple[Question, str], Answer]

_FEW = 8


def batch_may_go_on(reads: Reads) -> bool:
    return len(reads) <= _FEW and all(kind == "shared" for kind, _ in reads)


def left_by(result: StepResult, reads: Reads) -> Reads:
    """What the next step finds."""
    written = result.extras.shared if result.extras else {}
    return reads | {("shared", key): Answer(value) for key, value in written.items() if ("shared", key) in reads}
