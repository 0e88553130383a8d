import os

from stepwell import names
from stepwell.api.connection import Connection, filtered
from stepwell.api.job.fates import Fates
from stepwell.api.job.state import PendingSend
from stepwell.api.workspace import Sent
from stepwell.metadata.dataset import MODELS
from stepwell.protocol import LEVELS, Link, LinkType

# The kinds of connection that each form of send can live with. `plain` is what a bare `to:` makes.
_SINGLE: tuple[LinkType, ...] = ("plain", "move")
_TRAFFIC: tuple[LinkType, ...] = ("plain", "data", "log", "data_with_log")


class Connections(Fates):
    """Sends by kind of connection.

    Unlike `send`, they drop a unique prefix from the name, and delete a `path` in a write grant after the commit.
    """

    __slots__ = ()

    def send_to_null(self, path: str | None = None) -> None:
        """End the job here with no output. Its payload is deleted."""
        if not self._is_settled("send_to_null"):
            self._send_over([], path, None)
            self._fate = self._fate or "move"

    def send_to_single(self, path: str | None = None, name: str | None = None) -> None:
        """Send over the element's one move connection. With none the job fails."""
        if (links := self._links("send_to_single", _SINGLE, "success")) is not None:
            links = [link for link in links if link.levels != ("error",)]  # that one is for failures
            if len(links) > 1:
                self._misfit(f"send_to_single does nothing, because the element has {len(links)} connections")
            else:
                self._send_or_fail(links, path, name, "no outgoing connection")

    def send_to_data(self, level: int, path: str | None = None, name: str | None = None) -> None:
        """Send over every data connection of a level: 1 success, 2 warning, 3 error. With none the job fails."""
        word = _level(level)
        if (links := self._links("send_to_data", _TRAFFIC, word)) is not None:
            links = [link for link in links if link.type != "log" and word in link.levels]
            self._send_or_fail(links, path, name, f"no data connection for {word}", word)

    def send_to_log(
        self, level: int, path: str | None = None, name: str | None = None, model: str | None = None
    ) -> None:
        """Send a report over every log connection of a level, if there is any.

        Over a `data_with_log` connection it goes as a dataset of the data that this step sends with the same level.
        """
        word = _level(level)
        if (links := self._links("send_to_log", _TRAFFIC, "log")) is None:
            return
        links = [link for link in links if word in link.levels]
        self._send_over([link for link in links if link.type == "log"], path, name)
        if any(link.type == "data_with_log" for link in links):
            report = self._output(path, None)[0] or Sent(self._current_path())
            self._step._rare().logs[self, word] = report, model if model in MODELS else "Opaque"
        if self._step._element.script.waits:  # elsewhere the payload still goes on by itself
            self._fate = self._fate or "move"

    def send_to_filter(self, path: str | None = None, name: str | None = None) -> None:
        """Send over every filter connection that takes the output's name. With none the job fails."""
        self._send_filtered("send_to_filter", "filter", None, path, name)

    def send_to_folder_filter(self, folder_names: list[str], path: str | None = None, name: str | None = None) -> None:
        """As `send_to_filter`, for connections that also filter by these folder names."""
        self._send_filtered("send_to_folder_filter", "folder_filter", list(folder_names), path, name)

    def send_to(self, connection: Connection, path: str | None = None, name: str | None = None) -> None:
        """Send over one of `step.out_connections`, of whatever kind."""
        if not isinstance(connection, Connection) or connection not in self._step.out_connections:
            raise ValueError("send_to takes one of the step's outgoing connections")
        if not self._is_settled("send_to"):
            self._send_over([connection._link], path, name)
            self._fate = self._fate or "move"

    def _send_filtered(
        self, call: str, kind: LinkType, folders: list[str] | None, path: str | None, name: str | None
    ) -> None:
        if (links := self._links(call, (kind,), "filter")) is not None:
            output, given = self._output(path, name, strip_prefix=True)
            shown, source = names.readable(given or self._record.name), output.path if output else self._current_path()
            inner = [entry.name for entry in os.scandir(source) if entry.is_file()] if os.path.isdir(source) else []
            self._send_or_fail(filtered(links, shown, inner, folders), path, name, f"no filter that takes '{shown}'")

    def _links(self, call: str, fitting: tuple[LinkType, ...], open_route: str) -> list[Link] | None:
        """The element's connections, or None if this form of send is to do nothing."""
        if self._is_settled(call):
            return None
        element = self._step._element
        declared = element.script.connection_types
        if declared and not set(declared) & set(fitting):
            self._misfit(f"{call} does nothing, because the script is declared for {declared[0]} connections")
            return None
        if element.routes is None:
            return [Link("", open_route, "log" if open_route == "log" else fitting[0], levels=LEVELS)]
        if stray := next(
            (link for link in element.outgoing if link.type not in fitting and link.levels != ("error",)), None
        ):
            self._misfit(
                f"{call} does nothing, because the connection to '{stray.element}' is of type {Connection(stray).type}"
            )
            return None
        return [link for link in element.outgoing if link.type in fitting]

    def _misfit(self, message: str) -> None:
        self._step.logger.error(message)
        self._step._rare().misdirected.add(self)

    def _send_or_fail(self, links: list[Link], path: str | None, name: str | None, lack: str, level: str = "") -> None:
        if links:
            self._send_over(links, path, name, level)
            self._fate = self._fate or "move"
        else:
            self._step._rare().misdirected.add(self)
            self.fail(f"element '{self._step.element}' has {lack}")

    def _send_over(self, links: list[Link], path: str | None, name: str | None, level: str = "") -> None:
        if links:
            output, given = self._output(path, name, strip_prefix=True)
            ticket = self._ticket()
        for link in links:
            route = level if level in link.levels else link.route
            awaits_log = (level, link.dataset) if level and link.type == "data_with_log" else None
            self._queue(PendingSend(route, ticket, output, given, link.element or None, awaits_log))
        if path:
            self._step._remove_after_commit(path, self)
        if path and self._step._others and self._step._element.script.waits:
            self._step._rare().taken[self._step._workspace.resolve(path)] = self


def _level(level: int) -> str:
    if level not in (1, 2, 3):
        raise ValueError(f"a level is 1 (success), 2 (warning) or 3 (error), not {level}")
    return LEVELS[int(level) - 1]
