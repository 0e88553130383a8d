"""The calls of the JSON API over HTTP."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO
from urllib.parse import quote

import msgspec
from anyio import from_thread, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from stepwell import calls, values
from stepwell.desk import Desk
from stepwell.errors import StepwellError
from stepwell.operations import NotApplicable, NotFound, Upload
from stepwell.store.database import StoreError

_PLAIN_CALLS = (
    *(calls.Submit, calls.SubmitMany, calls.GetStatus, calls.ListJobs, calls.GetJob, calls.GetEnding),
    *(calls.Retry, calls.Cancel, calls.Pause, calls.Resume),
)
_LINK_SECONDS = 60


def as_json(answer: object, status: int = 200) -> Response:
    return Response(values.encode(answer), status, media_type="application/json")


def _refusing_with(status: int) -> Callable[[Request, Any], Response]:
    return lambda _, error: as_json({"error": values.as_text(str(error))}, status)


REFUSALS: Mapping[Any, Callable[[Request, Any], Response]] = {
    HTTPException: lambda _, error: as_json({"error": error.detail}, error.status_code),
    ClientDisconnect: _refusing_with(400),
    StepwellError: _refusing_with(400),
    msgspec.DecodeError: _refusing_with(400),
    NotFound: _refusing_with(404),
    NotApplicable: _refusing_with(409),
    StoreError: _refusing_with(503),
}


def from_address[Kind: calls.Call](kind: type[Kind], request: Request) -> Kind:
    fields = {key: value for key, value in request.query_params.items() if value}
    return msgspec.convert(fields | request.path_params, kind, strict=False, str_keys=True)


async def _from_body[Kind: calls.Call](kind: type[Kind], request: Request) -> Kind:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > calls.MAX_REQUEST_BYTES:
            raise HTTPException(413, f"the request is larger than {calls.MAX_REQUEST_BYTES >> 20} MiB")
    if request.url.query:
        raise StepwellError("the fields of this call go in its body")
    try:
        return msgspec.json.decode(body.decode("utf-8-sig") or "{}", type=kind)
    except UnicodeError:
        raise StepwellError("the request is not UTF-8") from None
    except RecursionError:
        raise StepwellError("the request is nested too deep") from None


class Api:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._links: dict[str, tuple[float, calls.GetFile]] = {}

    def routes(self) -> list[Route]:
        handlers: dict[type[calls.Call], Callable[..., Any]] = {
            each: partial(self._call, each) for each in _PLAIN_CALLS
        }
        handlers |= {calls.SubmitFile: self._upload, calls.GetFile: self._download}
        return [
            *(Route(kind.route[1], handler, methods=[kind.route[0]]) for kind, handler in handlers.items()),
            Route("/api/links", self._make_link, methods=["POST"]),
            Route("/downloads/{key}", self._follow_link),
        ]

    async def _call(self, kind: type[calls.Call], request: Request) -> Response:
        call = await _from_body(kind, request) if request.method == "POST" else from_address(kind, request)
        answer = await to_thread.run_sync(self._desk.answer, call)
        return as_json(answer, 201 if isinstance(call, calls.Submission) else 200)

    def _upload(self, request: Request) -> Response:
        call, stream = from_address(calls.SubmitFile, request), request.stream()

        async def next_chunk() -> bytes:
            return await anext(stream, b"")

        content = iter(partial(from_thread.run, next_chunk), b"")
        return as_json(self._desk.submit_file(call, Upload(call.name.encode(), content)), 201)

    def _download(self, request: Request) -> Response:
        return self._attachment(from_address(calls.GetFile, request))

    async def _make_link(self, request: Request) -> Response:
        """A browser cannot add the token to a download, so it gets an address that works once."""
        call, key, now = await _from_body(calls.GetFile, request), secrets.token_urlsafe(32), time.monotonic()
        self._links = {each: link for each, link in self._links.items() if link[0] > now}
        self._links[key] = now + _LINK_SECONDS, call
        return as_json({"url": f"downloads/{key}"})

    async def _follow_link(self, request: Request) -> Response:
        expires, call = self._links.pop(request.path_params["key"], (0, None))
        if call is None or expires < time.monotonic():
            raise NotFound("this address has been used, or has expired")
        return await to_thread.run_sync(self._attachment, call)

    def _attachment(self, call: calls.GetFile) -> Response:
        name, file = self._desk.open_file(call)
        headers = {
            "content-disposition": f"attachment; filename*=UTF-8''{quote(os.path.basename(name), safe='')}",
            "content-length": str(os.fstat(file.fileno()).st_size),
        }
        return StreamingResponse(_chunks(file), headers=headers, media_type="application/octet-stream")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 1 << 20), b"")
