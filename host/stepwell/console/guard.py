"""Turns away requests from other sites and without the token, and tells browsers to trust nothing in an answer."""

import re
from collections.abc import Sequence
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepwell.console.api import as_json

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for the sake of tunnels
# The empty page and its files, one word on health, and downloads, whose address is a secret of its own.
_OPEN = re.compile(r"/|/health|/health/live|/(static|downloads)/[\w-][\w.-]*")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    def __init__(self, application: ASGIApp, token: str, origins: Sequence[str]) -> None:
        self._application = application
        self._token = token.encode()
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._hosts = {origin.partition("://")[2] for origin in self._origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._refusal(scope) or self._application)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not (_LOCAL_HOST.fullmatch(host) or host in self._hosts):
            return as_json({"error": "the console does not go by this host name; see --console-origin"}, 403)
        if origin is not None and origin.lower() not in (f"http://{host}", *self._origins):
            return as_json({"error": "requests from other sites are refused"}, 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if _OPEN.fullmatch(scope["path"]) or (
            scheme.lower() == "bearer" and compare_digest(token.encode(), self._token)
        ):
            return None
        refusal = as_json({"error": "the token is missing or wrong; it is in console.token in the state folder"}, 401)
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal
