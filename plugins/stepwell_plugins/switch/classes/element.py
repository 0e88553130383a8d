"""`s`: the flow element, with its properties, connections, jobs and timer."""

# ruff: noqa: N802

from collections.abc import Callable

from stepwell import Job, Step, values
from stepwell.api import backstage
from stepwell.api.connection import Connection
from stepwell.api.job.fates import PROCESS_RETRY_SECONDS
from stepwell.api.logger import filled_in
from stepwell.protocol import ElementSetup
from stepwell.worker import Environment
from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.environment import SwitchEnvironment
from stepwell_plugins.switch.classes.text import number, text
from stepwell_plugins.switch.declaration import Declaration
from stepwell_plugins.switch.properties import Properties, Setting

type Evaluator = Callable[[str, Job | None], object]
SLEEPS = "switch.sleeps"  # a note: the visit, and how many of its sleeps are over
_SHORTEST_HOLD = 1.0


class PropertyReader:
    """The property functions, which `s` and each connection have."""

    def __init__(self, properties: Properties, resolve: Callable[[Setting, Job | None], list[str]]) -> None:
        self._properties = properties
        self._resolve = resolve

    def hasProperty(self, tag: str) -> bool:
        return tag in self._properties.settings

    def getPropertyValue(self, tag: str, job: Job | None = None) -> str | None:
        listed = self.getPropertyValueList(tag, job)
        return None if listed is None else next(iter(listed), "")

    def getPropertyValueList(self, tag: str, job: Job | None = None) -> list[str] | None:
        setting = self._properties.settings.get(tag)
        return setting and self._resolve(setting, job)

    def getPropertyEditor(self, tag: str) -> str | None:
        setting = self._properties.settings.get(tag)
        return setting and setting.editor

    def isPropertyValueStatic(self, tag: str) -> bool | None:
        setting = self._properties.settings.get(tag)
        return setting and setting.is_static

    def isPropertyValueActual(self, tag: str) -> bool | None:
        return self.hasProperty(tag) or None


class Switch(SwitchEnvironment, PropertyReader):
    def __init__(
        self,
        environment: Environment,
        disk: Disk,
        element: ElementSetup,
        declaration: Declaration,
        default_interval: float,
        evaluate: Evaluator,
    ) -> None:
        self._element = element
        self._declaration = declaration
        self._evaluate = evaluate
        self._unset_interval: float | None = default_interval
        self._connection_readers: dict[bytes, PropertyReader] = {}
        secrets = environment.setup.secrets
        given = values.decode_object(element.arguments)
        given |= {tag: {"text": secrets[tag]} for tag in secrets if tag in (declaration.properties or secrets)}
        SwitchEnvironment.__init__(self, environment, disk)
        PropertyReader.__init__(self, Properties(declaration.properties, given), self._values_of)
        for tag, declared in (declaration.properties or {}).items():
            if declared.type == "password" and self._properties.settings[tag].is_static:
                for password in self._properties.settings[tag].values:
                    environment.hide(password)
        self._begin(None)

    def _begin(self, step: Step | None) -> None:
        self._step = step
        self._has_seen_jobs = False
        self._sleeps = 0
        self._wakes_after: float | None = None

    def _reader_of(self, connection: Connection) -> PropertyReader:
        if (key := backstage.link_of(connection).arguments) not in self._connection_readers:
            properties = Properties(self._declaration.connection_properties, connection.arguments)
            self._connection_readers[key] = PropertyReader(properties, self._values_of)
        return self._connection_readers[key]

    def _values_of(self, setting: Setting, job: Job | None) -> list[str]:
        if setting.is_static or self._step is None:
            return setting.values
        job = job or self._step.job
        if setting.is_expression:
            result = self._evaluate(setting.values[0], job)
            return [text(each) for each in (result if isinstance(result, list) else [result])]
        return [self._step.expand(each, job) for each in setting.values]

    def getFlowName(self) -> str:
        return self._environment.setup.flow

    def getElementName(self) -> str:
        return self._element.name

    def getElementID(self) -> str:
        return f"{self.getFlowName()}.{self.getElementName()}"

    def getScriptName(self) -> str:
        return self._declaration.name

    def getOutConnections(self) -> list[Connection]:
        return self._step.out_connections if self._step else [Connection(link) for link in self._element.outgoing]

    def getInConnections(self) -> list[Connection]:
        return [Connection(link) for link in self._element.incoming]

    def getOutgoingName(self) -> list[str]:
        return sorted(filter(None, (each.name or each.element for each in self.getOutConnections())))

    def getJobs(self) -> list[Job]:
        if self._step is None:
            return []
        self._has_seen_jobs = True
        return [job for job in (*self._step.held_jobs(), self._step.job) if job]

    def getJobsForConnection(self, connection: Connection) -> list[Job]:
        if len(self._element.incoming) < 2:
            return self.getJobs()
        return [job for job in self.getJobs() if _came_from(job, self._element.name) == connection.element]

    def createNewJob(self, origin: object = None) -> Job:
        self._disk.newest_job = job = self._running_step().create_job(origin=text(origin) or None)
        return job

    def failProcess(self, message: object, extra: object = None) -> None:
        step, reason = self._running_step(), filled_in(text(message), extra)
        if step.job:
            step.job.fail_process(reason)
        else:
            step.logger.error(reason)
            step.halt(reason, PROCESS_RETRY_SECONDS)

    def getTimerInterval(self) -> float:
        """0 until it has been set, because scripts set it only then."""
        interval = self._step.timer_interval if self._step else 0
        return 0 if interval == self._unset_interval else interval

    def setTimerInterval(self, seconds: object = None) -> None:
        if (interval := number(seconds or 0, "the timer's interval")) > 0:
            self._running_step().timer_interval = interval
            self._unset_interval = None

    def isDeactivating(self) -> bool:
        return False

    def sleep(self, seconds: object) -> None:
        """A script that looks at the waiting jobs and then sleeps wants another job to arrive and find this one.

        So the job is held instead, and the script is run again later, with the sleeps that are over left out.
        That cannot be told from sleeping as long as the script has no reach outside.
        """
        step, delay = self._step, number(seconds, "the time to sleep")
        can_run_again = self._declaration.mode != "persistent" and not self._environment.setup.grants.reach_outside
        if not (step and step.job and self._has_seen_jobs and can_run_again and delay >= _SHORTEST_HOLD):
            return super().sleep(delay)
        if self._wakes_after is None:
            self._sleeps += 1
            visit, slept = step.job.get_note(SLEEPS, ["", 0])
            if visit == step.key and slept >= self._sleeps:
                return None
            self._wakes_after = delay
        raise InterruptedError("the job waits")


def _came_from(job: Job, here: str) -> str | None:
    return next((each.element for each in reversed(job.get_occurrences()) if each.element != here), None)
