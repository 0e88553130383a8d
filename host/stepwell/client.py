"""Submits and queries jobs from Python."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import msgspec

from stepwell import calls, values
from stepwell.errors import ConfigurationError, StepwellError

type Json = dict[str, Any]


class Client:
    """`Client("http://127.0.0.1:8780", token)` talks to a host's console; the token defaults to $STEPWELL_TOKEN.

    `Client("path/to/flows")` works on the state folder itself, as the commands do, whether a host runs or not.
    Threads may share a client. Refusals are raised as `stepwell.errors.StepwellError`.
    """

    def __init__(
        self, where: str | os.PathLike[str], token: str | None = None, *, state: str | os.PathLike[str] | None = None
    ) -> None:
        self._line: _Remote | _Local
        if isinstance(where, str) and where.startswith(("http://", "https://")):
            self._line = _Remote(where, token or os.environ.get("STEPWELL_TOKEN", ""))
        else:
            self._line = _Local(Path(where), state)

    def submit(
        self,
        variables: Mapping[str, Any] | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        flow: str | None = None,
        order: str | None = None,
        priority: int = 0,
    ) -> int:
        """Add a job, with a copy of `file`. Return its id once it is on disk."""
        where, given = {"flow": flow, "order": order, "priority": priority}, _plain(variables or {})
        if file is None:
            return int(self._call(calls.Submit, variables=given, **where)["id"])
        call = _checked(calls.SubmitFile, name=Path(file).name, variables=values.encode(given).decode(), **where)
        return int(self._line.upload(call, Path(file))["id"])

    def submit_many(self, jobs: Iterable[Mapping[str, Any]], **where: Any) -> list[int]:
        """Add a job for each map of variables: all, or none. `where` is `flow`, `order` and `priority`."""
        return list(self._call(calls.SubmitMany, jobs=list(map(_plain, jobs)), **where)["ids"])

    def job(self, job_id: int) -> Json:
        """With its trail, log and list of files."""
        return self._call(calls.GetJob, id=job_id)

    def jobs(self, **filters: str) -> Iterator[Json]:
        """The newest first. The filters are `flow`, `element`, `status`, `since`, `until` and `search`."""
        before = None
        while True:
            page = self._call(calls.ListJobs, before=before, limit=200, **filters)
            yield from page["jobs"]
            if (before := page["next"]) is None:
                return

    def wait(self, job_id: int, timeout: float | None = None) -> Json:
        """Return the job, with an `outcome` of `success` or `failed`, once it has ended. Raises TimeoutError."""
        started = time.monotonic()
        while (outcome := self._call(calls.GetEnding, id=job_id)["outcome"]) is None:
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"job {job_id} has not ended after {timeout:g} s")
            time.sleep(min(0.002 + waited / 10, 0.25))
        return self.job(job_id) | {"outcome": outcome}

    def download(self, job_id: int, target: str | os.PathLike[str], name: str | None = None) -> None:
        """Save one of the job's files, by default its payload, as a new file."""
        with self._line.open(_checked(calls.GetFile, id=job_id, name=name)) as source, open(target, "xb") as copy:
            shutil.copyfileobj(source, copy)

    def retry(self, *ids: int, at: str | None = None, **filters: str) -> int:
        """These jobs, or those that match the filters. Return how many."""
        return int(self._call(calls.Retry, ids=list(ids) or None, at=at, **filters)["changed"])

    def cancel(self, *ids: int, **filters: str) -> int:
        """Like `retry`. With `status="failed"` it gives failed jobs up, so that they will be pruned."""
        return int(self._call(calls.Cancel, ids=list(ids) or None, **filters)["changed"])

    def pause(self, flow: str | None = None, element: str | None = None) -> list[str]:
        return list(self._call(calls.Pause, flow=flow, element=element)["elements"])

    def resume(self, flow: str | None = None, element: str | None = None) -> list[str]:
        return list(self._call(calls.Resume, flow=flow, element=element)["elements"])

    def status(self) -> Json:
        return self._call(calls.GetStatus)

    def close(self) -> None:
        self._line.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, kind: type[calls.Call], **fields: Any) -> Json:
        answer: Json = self._line.call(_checked(kind, **fields))
        return answer


def _checked[Kind: calls.Call](kind: type[Kind], **fields: Any) -> Kind:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise StepwellError(str(error)) from None


def _plain(variables: Mapping[str, Any]) -> Any:
    """JSON would quietly turn some values into others, such as NaN into null."""
    try:
        return values.plain(variables, depth=-1)
    except (TypeError, ValueError) as error:
        raise StepwellError(f"variables: {error}") from None


class _Local:
    def __init__(self, path: Path, state: str | os.PathLike[str] | None) -> None:
        import warnings

        from stepwell.clock import Clock
        from stepwell.desk import Desk
        from stepwell.flow.loading import load_project
        from stepwell.locating import usual_state
        from stepwell.plugins import Plugins
        from stepwell.store.folder import StateFolder

        project = load_project(path, Plugins(warnings.warn))
        if not project.flows:
            raise ConfigurationError(*project.problems)
        flows = {flow.name: flow for flow in project.flows}
        self._errors = [problem for problem in project.problems if not problem.warning]
        folder = StateFolder(state or usual_state(path, warnings.warn))
        self._desk = Desk(folder, lambda: flows, Clock())
        self.close = self._desk.close

    def call(self, call: calls.Call) -> Any:
        self._require_flow(call)
        return msgspec.to_builtins(self._desk.answer(call))

    def upload(self, call: calls.SubmitFile, file: Path) -> Any:
        self._require_flow(call)
        return self._desk.submit_file(call, file)

    def open(self, call: calls.GetFile) -> Any:
        return self._desk.open_file(call)[1]

    def _require_flow(self, call: calls.Call) -> None:
        """The only flow that loads need not be the one that is meant."""
        if self._errors and isinstance(call, calls.Submission) and call.flow is None:
            raise ConfigurationError(*self._errors)


class _Remote:
    def __init__(self, url: str, token: str) -> None:
        import urllib3

        self._url = url.partition("#")[0].rstrip("/")
        headers = {"Authorization": f"Bearer {token.strip()}"}
        # No request is repeated: a submit whose answer was lost may have been committed.
        self._pool = urllib3.PoolManager(
            headers=headers, retries=False, maxsize=8, timeout=urllib3.Timeout(connect=10, read=600)
        )
        self._failure = urllib3.exceptions.HTTPError
        self.close = self._pool.clear

    def call(self, call: calls.Call) -> Any:
        body = values.encode(call) if call.route[0] == "POST" else None
        return self._request(call, in_query=body is None, body=body).json()

    def upload(self, call: calls.SubmitFile, file: Path) -> Any:
        try:
            with file.open("rb") as content:
                return self._request(call, in_query=True, body=content).json()
        except OSError as error:
            raise StepwellError(f"{file}: {error.strerror}") from None

    def open(self, call: calls.GetFile) -> Any:
        return self._request(call, in_query=True, preload_content=False)

    def _request(self, call: calls.Call, in_query: bool, **options: Any) -> Any:
        method, path = call.route
        fields = {key: value for key, value in msgspec.structs.asdict(call).items() if value is not None}
        path = path.format(id=fields.pop("id", None)) + (f"?{urlencode(fields)}" if in_query else "")
        try:
            response = self._pool.request(method, self._url + path, **options)
        except self._failure as error:
            raise StepwellError(f"no answer from {self._url}: {error}") from error
        if response.status >= 300:
            is_ours = response.headers.get("Content-Type") == "application/json"
            raise StepwellError(response.json().get("error") if is_ours else f"{self._url}: HTTP {response.status}")
        return response
