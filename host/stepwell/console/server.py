"""Serves the console for as long as the engine runs."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from stepwell import calls
from stepwell.console import api
from stepwell.console.guard import Guard
from stepwell.console.metrics import Metrics
from stepwell.console.pages import Pages
from stepwell.desk import Desk
from stepwell.engine.engine import Engine
from stepwell.errors import StepwellError
from stepwell.store.folder import StateFolder

_LOOPBACK = "127.0.0.1"
_SHORTEST_TOKEN = 16
_STALLED_SECONDS = 60


class Console:
    """A service for the engine. It takes its port at once, so that a clash is known before any job runs."""

    def __init__(
        self, folder: StateFolder, port: int, announce: Callable[[Console], None], origins: Sequence[str] = ()
    ) -> None:
        self.token_file = os.path.join(folder.path, "console.token")
        self.token = _token(self.token_file)
        try:
            self._socket = socket.create_server((_LOOPBACK, port), backlog=1024)
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise StepwellError(f"the console cannot use port {port}: {cause}; choose another with --port") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits for a delayed ACK
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/"
        self._announce = announce
        self._origins = origins
        self._last_beat = time.monotonic()

    @property
    def link(self) -> str:
        """Signs a browser in. It does not send the part after `#`."""
        return f"{self.url}#token={self.token}"

    def close(self) -> None:
        self._socket.close()

    async def __call__(self, engine: Engine) -> None:
        desk = Desk(engine.database.folder, lambda: engine.flows.copy(), engine.clock)
        config = uvicorn.Config(
            Guard(self._application(desk, engine), self.token, self._origins),
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([self._socket],), name="console", daemon=True)
        thread.start()
        self._announce(self)
        try:
            while True:
                self._last_beat = time.monotonic()
                await asyncio.sleep(1)
        finally:
            server.should_exit = True
            await asyncio.to_thread(thread.join, 5)
            desk.close()

    def _application(self, desk: Desk, engine: Engine) -> Starlette:
        metrics = Metrics(desk)
        engine.plugins.register("console-metrics", lambda: metrics)

        def health(request: Request) -> Response:
            state = "stalled" if time.monotonic() - self._last_beat > _STALLED_SECONDS else "ok"
            if state == "ok" and request.url.path == "/health" and desk.status(calls.GetStatus()).problems:
                state = "degraded"
            return api.as_json({"status": state}, 200 if state == "ok" else 503)

        routes = [
            *api.Api(desk).routes(),
            Route("/health", health),
            Route("/health/live", health),
            Route("/metrics", metrics.serve),
            *Pages(desk, engine, metrics).routes(),
        ]
        return Starlette(routes=routes, exception_handlers=api.REFUSALS)


def _token(file: str) -> str:
    """It outlasts the host, so that other programs need it only once."""
    try:
        with suppress(FileExistsError), open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as new:
            new.write(secrets.token_urlsafe(32))
            new.flush()
            os.fsync(new.fileno())
        token = Path(file).read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise StepwellError(f"{file}: {error.strerror}") from None
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise StepwellError(
            f"{file}: a token has {_SHORTEST_TOKEN} ASCII characters or more; delete it to get a new one"
        )
    return token
