"""A ported monitor or job script in a native flow, or under `try`."""

import msgspec

from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell_plugins.jobscheduler.running import code
from stepwell_plugins.jobscheduler.running.task import Result, Task, finish_subprocesses
from stepwell_plugins.jobscheduler.spec import LOG_LEVELS, JobEntry, JobSpec, Part
from stepwell_plugins.jobscheduler.spooler.order import NEXT, Order
from stepwell_plugins.jobscheduler.spooler.session import Session, Surroundings
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet


class PortedProgram(Program):
    """The job is the order, its variables are the order's parameters, and the arguments are the task's."""

    def __init__(self, script: Script, environment: Environment) -> None:
        part = msgspec.convert(script.options["part"], Part)
        self._is_job, self._is_monitor = script.options["is_job"], script.options["is_monitor"]
        self._first: Entry = "before" if self._is_monitor else "run"
        self._last: Entry = "after" if self._is_monitor else "run"
        self.entries = {self._first, self._last, "run"} if self._is_job else {self._first, self._last}
        self.serial = part.keeps_state
        self._environment = environment
        self._surroundings = Surroundings(environment, None, None)
        self._code = code.load(part, environment)
        self._task: Task | None = None

    def call(self, entry: Entry, step: Step) -> bool:
        task = self._task_for(step) if entry == self._first else self._task
        assert task
        order = task.session.order
        assert order
        order._load()  # other scripts have had their turn
        goes_on = False
        try:
            goes_on = self._enter(task, entry, step)
        except ScriptError as error:
            task.session.fail(str(error))
            raise
        finally:
            if entry == self._last or not goes_on:
                self._finish_step(task)
            order._store()
            task.session.save_global_variables()
        if entry == self._last or not goes_on:
            self._move(order, step)
        return goes_on

    def close(self) -> None:
        if self._task:
            self._task.abandon()

    def interrupt(self) -> None:
        self._code.interrupt()

    def _task_for(self, step: Step) -> Task:
        if task := self._task:
            task.session.step = step
            if task.session.error or self._environment.now() - task.last_used > task.session.job.idle_timeout:
                self._end(task)
        if self._task is None:
            job = JobSpec(
                JobEntry(step.element), VariableSet(step.arguments)._as_dict(), log_level=LOG_LEVELS["debug9"]
            )
            session = Session(self._surroundings, job, step)
            self._task = Task(session, self._code if self._is_job else None, [self._code] * self._is_monitor)
        self._task.session.order = Order(self._task.session, step.job)
        self._task.last_used = self._environment.now()
        return self._task

    def _enter(self, task: Task, entry: Entry, step: Step) -> bool:
        session = task.session
        assert session.order
        if not task.has_begun and (hook := task.begin()):
            session.is_ending = True
            if hook != "spooler_task_before":
                raise ScriptError(f"{self._code.part.script.name}: {hook} returned false")
            return False
        if entry == "before":
            return task.before()
        if entry == "run":
            result = task.process()
        else:
            session.exit_code = step.outcome.return_code or 0
            result = task.after(Result(not step.outcome.is_failed(), step.outcome.message))
            session.exit_code = 0
        if result.ok or (session.order._assigned_state is not None and not session.error):
            step.outcome.set_succeeded()
        else:
            step.outcome.set_failed(result.cause)
        return True

    def _finish_step(self, task: Task) -> None:
        session = task.session
        finish_subprocesses(session)
        if session.error or session.is_ending or (task.has_closing_hooks and not self._environment.more_waiting):
            self._end(task)

    def _end(self, task: Task) -> None:
        self._task = None
        task.end()

    def _move(self, order: Order, step: Step) -> None:
        job = step.job
        assert job
        if step.outcome.is_failed():
            return
        if order.suspended:
            order.suspended = False
            order._store()
            job.hold()
        elif order._assigned_state not in (None, NEXT):
            job.send(order._assigned_state)
        elif order._is_removed and not job.path:
            job.send_to_null()
