"""A script's globals, with `spooler` and `spooler_task`."""

import os

from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.spec import Chain, look_up
from stepwell_plugins.jobscheduler.spooler.job import SchedulerJob, job_at
from stepwell_plugins.jobscheduler.spooler.log import Log, kept
from stepwell_plugins.jobscheduler.spooler.order import JobChain, Order
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.subprocess import Subprocess
from stepwell_plugins.jobscheduler.spooler.variables import Scripted, VariableSet, text

TRIGGER_FILES = "scheduler_trigger_files"


def globals_of(session: Session) -> dict[str, Scripted]:
    return {
        "spooler": Spooler(session),
        "spooler_task": Task(session),
        "spooler_job": SchedulerJob(session, session.job.entry),
        "spooler_log": Log(session, of_task=True),
    }


def _constant(value: object) -> property:
    return property(lambda _: value)


class Spooler(Scripted):
    def __init__(self, session: Session) -> None:
        self._session = session

    id, param, is_service = _constant("stepwell"), _constant(""), _constant(False)
    tcp_port = udp_port = _constant(0)

    @property
    def hostname(self) -> str:
        return os.uname().nodename

    @property
    def directory(self) -> str:
        return os.path.join(os.getcwd(), "")

    @property
    def configuration_directory(self) -> str:
        return self._session.catalog.root

    include_path = configuration_directory

    @property
    def ini_path(self) -> str:
        """Where the vendor keeps it, beside the live folder."""
        return os.path.join(os.path.dirname(self.configuration_directory), "factory.ini")

    @property
    def log(self) -> Log:
        return Log(self._session)

    @property
    def variables(self) -> VariableSet:
        return self._session.global_variables()

    def var(self, name: str) -> str | None:
        return self.variables.value(name)

    def set_var(self, name: str, value: object) -> None:
        self.variables.set_var(name, value)

    def create_variable_set(self) -> VariableSet:
        return VariableSet()

    def create_order(self) -> Order:
        return Order(self._session)

    def job(self, path: str) -> SchedulerJob:
        return job_at(self._session, text(path))

    def job_chain(self, path: str) -> JobChain:
        session = self._session
        if session.surroundings.is_native:  # the host knows whether there is such a flow
            return JobChain(session, Chain(text(path).strip("/"), "", []))
        return JobChain(session, look_up(session.catalog.chains, "job chain", text(path), session.folder))

    def job_chain_exists(self, path: str) -> bool:
        if self._session.surroundings.is_native:
            raise ValueError("job_chain_exists works in a live folder only")
        try:
            return bool(self.job_chain(path))
        except LookupError:
            return False

    def execute_xml(self, xml: str) -> str:
        """A command that cannot be carried out throws. An answer that says so is too easily overlooked."""
        self._session.execute(text(xml))
        return f'<spooler><answer time="{self._session.now.isoformat(timespec="seconds")}"><ok/></answer></spooler>'


class TaskError(Scripted):
    def __init__(self, message: str | None) -> None:
        self._message = message or ""

    @property
    def is_error(self) -> bool:
        return bool(self._message)

    @property
    def code(self) -> str:
        return self._message.split()[0] if self._message.startswith("SCHEDULER-") else ""

    @property
    def text(self) -> str:
        return self._message

    def __str__(self) -> str:
        return self._message


class Task(Scripted):
    def __init__(self, session: Session) -> None:
        self._session = session

    result, agent_url = kept("result"), _constant("")

    @property
    def id(self) -> int:
        return self._session.task_id

    @property
    def order(self) -> Order | None:
        return self._session.order

    @property
    def params(self) -> VariableSet:
        return self._session.parameters

    @property
    def job(self) -> SchedulerJob:
        return SchedulerJob(self._session, self._session.job.entry)

    @property
    def exit_code(self) -> int:
        return self._session.exit_code

    @exit_code.setter
    def exit_code(self, code: int) -> None:
        self._session.exit_code = int(code)

    @property
    def error(self) -> TaskError:
        return TaskError(self._session.error)

    @error.setter
    def error(self, message: object) -> None:
        self._session.fail(text(message) or "the script set spooler_task.error")

    def end(self) -> None:
        self._session.is_ending = True

    @property
    def repeat(self) -> float | None:
        return self._session.repeat

    @repeat.setter
    def repeat(self, seconds: object) -> None:
        self._session.repeat = times.duration(text(seconds))

    @property
    def delay_spooler_process(self) -> float | None:
        return self._session.process_delay

    @delay_spooler_process.setter
    def delay_spooler_process(self, seconds: object) -> None:
        self._session.process_delay = times.duration(text(seconds))

    @property
    def stdout_text(self) -> str:
        return self._session.output[0]

    @property
    def stderr_text(self) -> str:
        return self._session.output[1]

    @property
    def stdout_path(self) -> str:
        return self._as_file("stdout", self.stdout_text)

    @property
    def stderr_path(self) -> str:
        return self._as_file("stderr", self.stderr_text)

    def _as_file(self, name: str, content: str) -> str:
        self._session.step.write_text(path := self._session.step.create_path_with_name(name), content)
        return path

    @property
    def trigger_files(self) -> str:
        return self.params.value(TRIGGER_FILES) or ""

    @property
    def changed_directories(self) -> str:
        return os.path.dirname(self.trigger_files)

    def set_history_field(self, name: str, value: object) -> None:
        Log(self._session).info(f"{text(name)}: {text(value)}")

    def create_subprocess(self, command: str | list[str] | None = None) -> Subprocess:
        process = Subprocess(self._session)
        if command:
            process.start(command)
        return process
