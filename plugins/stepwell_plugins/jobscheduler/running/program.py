"""A job of a live folder, with its monitors."""

import msgspec

from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program, StepTimeout
from stepwell_plugins.jobscheduler.running import code, fates
from stepwell_plugins.jobscheduler.running.order_file import OrderFile
from stepwell_plugins.jobscheduler.running.task import Result, Task, finish_subprocesses
from stepwell_plugins.jobscheduler.spec import Spec
from stepwell_plugins.jobscheduler.spooler.objects import TRIGGER_FILES
from stepwell_plugins.jobscheduler.spooler.order import Order, store_changes
from stepwell_plugins.jobscheduler.spooler.session import Session, Surroundings

_MOST_REHEARSED_CALLS = 1000  # a virtual clock stands still, so a loop that waits for it would not end


class JobProgram(Program):
    """`before` starts the task and asks the monitors; `run` does the rest."""

    entries: tuple[Entry, ...] = ("before", "run")

    def __init__(self, script: Script, environment: Environment) -> None:
        spec = msgspec.convert(script.options["spec"], Spec)
        self.serial = spec.job.tasks == 1 and any(part.keeps_state for part in (spec.body, *spec.monitors))
        self.home = spec.job.entry.path
        self._spec = spec
        self._environment = environment
        self._surroundings = Surroundings(environment, spec.node, script.options["catalog"])
        self._body = code.load(spec.body, environment)
        self._monitors = [code.load(part, environment) for part in spec.monitors]
        self._is_shell = spec.body.script.runtime == "shell"
        self._task: Task | None = None
        self._file: OrderFile | None = None
        self._errors_in_a_row = 0

    def call(self, entry: Entry, step: Step) -> bool:
        assert step.job
        if entry == "before" and fates.holds_on_arrival(step.job):
            return False
        task = self._task_for(step) if entry == "before" else self._task
        assert task
        try:
            result = self._take_turn(task, entry)
            if result:
                self._conclude(task, result)
        except StepTimeout:
            self._task = None
            if task.session.job.stop_on_error:
                step.halt("a step has timed out")
            raise
        return result is None

    def close(self) -> None:
        if self._task:
            self._task.abandon()

    def interrupt(self) -> None:
        if self._task and self._task.running:
            self._task.running.interrupt()

    def _take_turn(self, task: Task, entry: Entry) -> Result | None:
        try:
            return self._ask_monitors(task) if entry == "before" else self._process(task)
        except ScriptError as error:
            if self._environment.assumed:
                return Result(True)
            task.session.fail(str(error))
            return Result(None, str(error))

    def _task_for(self, step: Step) -> Task:
        job, task = step.job, self._task
        assert job
        if task:
            task.session.step = step
            if self._spec.node:
                is_over = self._environment.now() - task.last_used > self._spec.job.idle_timeout
            else:
                is_over = task.session.task_id != job.id
            if is_over:
                task.session.order = None
                self._end(task)
        if self._task is None:
            self._task = Task(Session(self._surroundings, self._spec.job, step), self._body, self._monitors)
            if not self._spec.node:
                triggers = {TRIGGER_FILES: job.path} if job.path else {}
                self._task.session.parameters._update({**triggers, **job.variables})
                self._task.session.parameters._changes()
        session = self._task.session
        session.order = Order(session, job) if self._spec.node else None
        self._file = OrderFile.of(session.order)
        return self._task

    def _ask_monitors(self, task: Task) -> Result | None:
        """None: go on."""
        session = task.session
        if not task.has_begun and (hook := task.begin()):
            session.is_ending = True
            return self._refused(session, hook)
        if task.before():
            return None
        if self._is_shell or not session.order:
            return self._refused(session, "spooler_process_before")
        return Result(False, f"{session.job.entry.path}: spooler_process_before returned false")

    def _refused(self, session: Session, hook: str) -> Result:
        if not session.order or session.order._assigned_state is not None or session.order._is_set_back:
            return Result(False, f"{hook} returned false")
        session.fail(
            cause := f"{session.job.entry.path}: SCHEDULER-226 {hook} returned false, so the order is not processed"
        )
        return Result(None, cause)

    def _process(self, task: Task) -> Result:
        session, run_time = task.session, self._spec.job.run_time
        result, calls = task.after(task.process()), 1
        while result.ok and not (session.order or self._is_shell or session.error or session.is_ending):
            if run_time and run_time.ends_task(task.started, self._environment.now()):
                session.is_ending = True
            elif self._environment.setup.rehearsal and calls >= _MOST_REHEARSED_CALLS:
                self._environment.assume(f"spooler_process was stopped after {calls:,} calls")
                session.is_ending = True
            elif session.process_delay is None and task.before():
                result, calls = task.after(task.process()), calls + 1
            else:
                break
        return result

    def _conclude(self, task: Task, result: Result) -> None:
        session = task.session
        step, order, delay = session.step, session.order, session.process_delay
        assert step.job
        finish_subprocesses(session)
        session.process_delay, task.last_used = None, self._environment.now()
        state = fates.state_for_exit_code(session, result)
        if state is not None and session.exit_code:  # a code that the node expects is no error
            session.error, session.is_ending = None, True
        elif session.exit_code:
            session.fail(f"{session.job.entry.path}: SCHEDULER-280 the exit code is {session.exit_code}")
        pauses = not order and result.ok and delay is not None and not session.is_ending
        if session.error or self._is_shell or session.is_ending or not (pauses or self._serves_on(task)):
            self._end(task)
        self._errors_in_a_row = self._errors_in_a_row + 1 if session.error else 0
        session.save_global_variables()
        step.keep_effects()
        if self._file and not self._body.leaves_file_as_it_is:
            self._file.accept_changes()
        if order:
            fates.settle_order(session, order, result, state, self._errors_in_a_row)
            return
        store_changes(session.parameters, step.job)
        if self._task:
            step.job.retry("delay_spooler_process", delay or 0)
        else:
            fates.settle_task(session, self._errors_in_a_row)

    def _serves_on(self, task: Task) -> bool:
        """Closing hooks and commands need a step to run in, so they do not wait for the idle timeout."""
        closes = task.has_closing_hooks or self._spec.job.commands
        return bool(task.session.order) and (self._environment.more_waiting or not closes)

    def _end(self, task: Task) -> None:
        session = task.session
        task.end()
        finish_subprocesses(session)
        self._task = None
        for commands in fates.commands_for(session.job, session.exit_code):
            try:
                session.execute(commands)
            except ValueError as error:
                session.fail(f"{session.job.entry.path}: <commands>: {error}")
        session.save_global_variables()
