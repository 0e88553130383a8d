"""`HTTP`. A request runs to its end when it is started, so `waitForFinished` never has to wait."""

# ruff: noqa: N802

import os
import shutil
from base64 import b64encode
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING
from urllib.parse import quote, unquote, urlencode

from stepwell_plugins.switch.classes.disk import Disk
from stepwell_plugins.switch.classes.text import ByteArray, as_bytes, number, text

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, HTTPHeaderDict

_NO_AUTH, _BASIC, _DIGEST, _NTLM, _PROXY, _OAUTH = range(6)
_OK, _FAILED, _INTERRUPTED = "Ok", "Failed", "Interrupted"
_MOST_REDIRECTS = 10


class HTTP:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self.url = self.user = self.password = self.authorization = self.localFilePath = ""
        self.timeOut: object = 60
        self.authScheme = _NO_AUTH
        self.enableMime = False
        self.finishedStatus = self.lastError = self.statusDescription = ""
        self.statusCode = 0
        self._headers: list[tuple[str, str]] = []
        self._parameters: list[tuple[str, str]] = []
        self._attached: tuple[str, str] | None = None
        self._data: tuple[bytes, str] | None = None
        self._answer = b""
        self._answer_headers: dict[str, str] = {}

    def getUrl(self) -> str:
        return self.url

    def getStatusCode(self) -> int:
        return self.statusCode

    def addHeader(self, name: object, value: object) -> None:
        self._headers.append((text(name), text(value)))

    def resetHeaders(self) -> None:
        self._headers.clear()

    def addParameter(self, name: object, value: object) -> None:
        self._parameters.append((text(name), text(value)))

    def resetParameters(self) -> None:
        self._parameters.clear()

    def setAttachedFile(self, path: object, field: object = None) -> None:
        self._attached = (text(path), text(field) or "file") if path else None

    def setPostData(self, content: object, content_type: object = None) -> None:
        self._data = as_bytes(content), text(content_type)

    def get(self) -> None:
        self._perform("GET")

    def head(self) -> None:
        self._perform("HEAD")

    def post(self) -> None:
        self._perform("POST")

    def put(self) -> None:
        self._perform("PUT")

    def patch(self) -> None:
        self._perform("PATCH")

    def _delete(self) -> None:
        self._perform("DELETE")

    def waitForFinished(self, seconds: object = None) -> bool:
        return True

    def progress(self) -> int:
        return 100

    def interrupt(self) -> None:
        """There is never a request under way."""

    def getServerResponse(self) -> ByteArray:
        return ByteArray(self._answer)

    def getHeaderValue(self, name: object) -> str:
        return self._answer_headers.get(text(name).lower(), "")

    def _perform(self, method: str) -> None:
        if advice := self._disk.refusals.network():
            raise PermissionError(advice)
        import urllib3

        self.statusCode, self.statusDescription, self.lastError = 0, "", ""
        self._answer, self._answer_headers = b"", {}
        headers = urllib3.HTTPHeaderDict(self._headers)
        self._authorize(headers)
        with ExitStack() as stack:
            body = self._body(headers, stack) if method in ("POST", "PUT", "PATCH") else None
            url = text(self.url)
            if self._parameters and not (isinstance(body, str) or (body and self.enableMime)):
                url += "?&"["?" in url] + urlencode(self._parameters, quote_via=quote)
            try:
                response = stack.enter_context(urllib3.PoolManager()).request(
                    method,
                    url,
                    body=body,
                    headers=headers,
                    timeout=max(number(self.timeOut, "timeOut"), 0) or None,
                    retries=urllib3.Retry(None, 0, 0, _MOST_REDIRECTS, 0, 0, respect_retry_after_header=False),
                    preload_content=False,
                )
                self._receive(stack.enter_context(response))
                self.finishedStatus = _OK
            except urllib3.exceptions.HTTPError as error:
                self.finishedStatus, self.lastError = _FAILED, str(getattr(error, "reason", None) or error)

    def _authorize(self, headers: HTTPHeaderDict) -> None:
        if self.authScheme == _BASIC:
            headers["Authorization"] = "Basic " + b64encode(as_bytes(f"{self.user}:{self.password}")).decode()
        elif self.authScheme not in (_NO_AUTH, _OAUTH):
            raise ValueError("HTTP.DigestAuth, HTTP.NTLMAuth and HTTP.ProxyAuth are not supported")
        elif self.authorization:
            headers["Authorization"] = text(self.authorization)

    def _body(self, headers: HTTPHeaderDict, stack: ExitStack) -> IO[bytes] | bytes | str | None:
        """Text is a form, which has the parameters in it."""
        if self.enableMime:
            file = self._multipart(headers, stack)
        elif self._attached:
            file = stack.enter_context(self._disk.open(self._attached[0], "rb"))
            headers.setdefault("Content-Type", "application/octet-stream")
        elif self._data:
            headers.setdefault("Content-Type", self._data[1] or "application/octet-stream")
            return self._data[0]
        else:
            headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
            return urlencode(self._parameters)
        headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
        return file

    def _multipart(self, headers: HTTPHeaderDict, stack: ExitStack) -> IO[bytes]:
        """Put together on disk, because print files are large."""
        from tempfile import TemporaryFile

        from urllib3.fields import RequestField, guess_content_type
        from urllib3.filepost import choose_boundary

        boundary, body = choose_boundary(), stack.enter_context(TemporaryFile())  # noqa: SIM115
        headers["Content-Type"] = f"multipart/form-data; boundary={boundary}"

        def begin(name: str, filename: str | None = None) -> None:
            field = RequestField(name, b"", filename)
            field.make_multipart(content_type=filename and guess_content_type(filename))
            body.write(f"--{boundary}\r\n{field.render_headers()}".encode())

        for name, value in self._parameters:
            begin(name)
            body.write(f"{value}\r\n".encode())
        if self._attached:
            begin(self._attached[1], os.path.basename(self._disk.absolute(self._attached[0])))
            shutil.copyfileobj(stack.enter_context(self._disk.open(self._attached[0], "rb")), body)
            body.write(b"\r\n")
        body.write(f"--{boundary}--\r\n".encode())
        body.seek(0)
        return body

    def _receive(self, response: BaseHTTPResponse) -> None:
        self.statusCode, self.statusDescription = response.status, response.reason or ""
        self._answer_headers = {name.lower(): value for name, value in response.headers.itermerged()}
        if self.localFilePath:
            with self._disk.replacing(self.localFilePath) as partial, open(partial, "wb") as file:
                file.writelines(response.stream())
        else:
            self._answer = response.read()


setattr(HTTP, "del", HTTP._delete)


class HTTPClass:
    NoSSL, SSL = 0, 1  # the address decides
    NoneAuth, BasicAuth, DigestAuth, NTLMAuth, ProxyAuth, OauthAuth = _NO_AUTH, _BASIC, _DIGEST, _NTLM, _PROXY, _OAUTH
    Ok, Failed, Interrupted = _OK, _FAILED, _INTERRUPTED

    def __init__(self, disk: Disk) -> None:
        self._disk = disk

    def __call__(self, security: object = None) -> HTTP:
        return HTTP(self._disk)

    def encodeURI(self, value: object) -> str:
        return quote(text(value), safe=";,/?:@&=+$!*'()#")

    def encodeURIComponent(self, value: object) -> str:
        return quote(text(value), safe="!*'()")

    def decodeURIComponent(self, value: object) -> str:
        return unquote(text(value))
