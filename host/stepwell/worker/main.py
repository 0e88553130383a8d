"""A worker's conversation with the host."""

import mmap
import time
from contextlib import suppress

from msgspec import msgpack

from stepwell import values
from stepwell.protocol import (
    BATCH_SECONDS,
    MAX_MESSAGE_LENGTH,
    Answer,
    Batch,
    Glance,
    Query,
    Question,
    Ready,
    Results,
    Setup,
    StepResult,
    Tidy,
)
from stepwell.reads import Reads, batch_may_go_on, left_by
from stepwell.recorder import IDLE, Recorder
from stepwell.worker.environment import Environment
from stepwell.worker.runner import Runner
from stepwell_sandbox.channel import MAX_MESSAGE, Channel

_MOST_OVERTIME = 3 * BATCH_SECONDS  # for a batch that had to wait its turn; it must not become overdue
_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(Batch | Tidy).decode


def serve(channel: Channel, shared: mmap.mmap) -> None:
    with suppress(EOFError, ConnectionError):
        Conversation(channel, Recorder(shared)).run()


class Conversation:
    def __init__(self, channel: Channel, recorder: Recorder) -> None:
        self._channel = channel
        self._recorder = recorder
        setup = msgpack.decode(channel.receive(), type=Setup)
        self._elements = {element.name: element for element in setup.elements}
        self._environment = Environment(setup, recorder, self._ask, self._glance)
        self._environment.shift_clock(setup.clock_shift)
        self._runner = Runner(self._environment)
        self._finished: list[StepResult] = []
        self._reads: Reads = {}
        self._waited = 0.0

    def run(self) -> None:
        loaded = {}
        for position, element in enumerate(self._elements.values()):
            self._recorder.begin(position)
            loaded[element.name] = self._runner.load(element)
        self._channel.send(_encode(Ready(loaded)))
        try:
            while True:
                order = _decode(self._channel.receive())
                if isinstance(order, Batch):
                    self._run_batch(order)
                else:
                    self._tidy()
        except EOFError:
            self._runner.close()

    def _run_batch(self, batch: Batch) -> None:
        element = self._elements[batch.element]
        self._environment.shift_clock(batch.clock_shift)
        self._reads, self._waited = {}, 0.0
        closing_time = time.monotonic() + BATCH_SECONDS
        for position, record in enumerate(batch.jobs or [None]):
            # Noted before the clock is read, so that a host that finds the batch overdue sees its last step.
            self._recorder.begin(position)
            if position and time.monotonic() > closing_time + min(self._waited, _MOST_OVERTIME):
                break
            self._environment.more_waiting = batch.more_waiting or position + 1 < len(batch.jobs)
            waited = self._waited
            result = self._runner.run(element, record, batch.timer_interval)
            if self._waited != waited:
                result.seconds = max(0.0, result.seconds - (self._waited - waited))
            self._finished.append(result)  # not the same list as before, if the step has asked
            if self._environment.worn_out or (result.extras and result.extras.halt):
                break
            if self._reads:
                if not (batch.may_read_on and batch_may_go_on(self._reads)):
                    break
                self._reads = left_by(result, self._reads)
        message = self._results()
        if batch.jobs[1:]:  # a lone step may have touched the world, and must never look as if it had not run
            self._recorder.begin(IDLE)  # or a host that is slow to read would take the last step for a slow one
        self._channel.send(message)

    def _tidy(self) -> None:
        trouble = None
        try:
            self._environment.workspace.carry_out_removals()
        except OSError as error:
            trouble = values.as_text(str(error))[:MAX_MESSAGE_LENGTH]
        self._channel.send(_encode(Tidy(trouble)))

    def _results(self) -> bytes:
        finished, self._finished = self._finished, []
        while len(message := _encode(Results(finished, self._environment.worn_out))) > MAX_MESSAGE and finished[1:]:
            del finished[len(finished) // 2 :]  # those steps run again, and only one that is too large alone fails
        return message

    def _glance(self, glance: Glance) -> Answer:
        if glance.kind == "shared" and ("shared", glance.key) in self._reads:
            return self._reads["shared", glance.key]
        with self._runner.clock_paused():
            self._channel.send(_encode(glance))
            return msgpack.decode(self._channel.receive(), type=Answer)

    def _ask(self, kind: Question, key: str) -> Answer:
        if (kind, key) not in self._reads:
            with self._runner.clock_paused():
                finished, self._finished, asked = self._finished, [], time.monotonic()
                self._channel.send(_encode(Query(finished, kind, key)))
                self._reads[kind, key] = msgpack.decode(self._channel.receive(), type=Answer)
                self._waited += time.monotonic() - asked
        return self._reads[kind, key]
