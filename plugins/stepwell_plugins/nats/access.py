"""Where the server is, and how we prove who we are. The names are those of NATS's own command line."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import click

from stepwell.errors import StepwellError

_FILES = {
    "creds": ("NATS_CREDS", "A NATS credentials file."),
    "nkey": ("NATS_NKEY", "A file with an NKey seed."),
    "tlsca": ("NATS_CA", "The certificate authority of the server."),
    "tlscert": ("NATS_CERT", "Our TLS certificate."),
    "tlskey": ("NATS_KEY", "The key of that certificate."),
}


def options(required: bool) -> list[click.Option]:
    server = (
        "The NATS server of the pools; commas part those of a cluster. "
        "NATS_USER and NATS_PASSWORD, or NATS_TOKEN, log in."
    )
    files = (
        click.Option([f"--nats-{name}"], metavar="FILE", envvar=variable, show_envvar=True, help=purpose)
        for name, (variable, purpose) in _FILES.items()
    )
    return [click.Option(["--nats"], metavar="URL", required=required, help=server), *files]


@dataclass(frozen=True)
class Access:
    servers: list[str]  # without passwords, so they can be shown
    is_local: bool
    private_files: list[str]
    login: dict[str, Any] = field(repr=False)  # for the client's `connect`

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Access:
        if not find_spec("nats"):
            raise StepwellError("pools need the NATS client: pip install 'stepwell[nats]'")
        urls = [_parse(each.strip()) for each in given["nats"].split(",")]
        servers = [f"{url.scheme}://{url.netloc.rpartition('@')[2]}" for url in urls]
        creds, nkey, authority, certificate, key = (_file(given[f"nats_{name}"], name) for name in _FILES)
        login: dict[str, Any] = {
            **_password(urls[0]),
            "user_credentials": creds,
            "nkeys_seed_str": nkey and _seed(nkey),
        }
        has_credentials = any(login.values()) or certificate
        if key and not certificate:
            raise StepwellError("--nats-tlskey needs --nats-tlscert")
        if authority or certificate or any(url.scheme == "tls" for url in urls):
            login["tls"] = _tls(authority, certificate, key)
        far = [server for server, url in zip(servers, urls, strict=True) if not is_loopback(url.hostname or "")]
        lacking = [
            *([] if "tls" in login else ["TLS (a tls:// address, or --nats-tlsca)"]),
            *([] if has_credentials else ["credentials (NATS_USER and NATS_PASSWORD, or --nats-creds, for example)"]),
        ]
        if far and lacking:
            raise StepwellError(
                f"{far[0]} is not a loopback address, so it needs {' and '.join(lacking)}: "
                "whoever reaches the server can read jobs and run steps"
            )
        return cls(servers, not far, [file for file in (creds, nkey, key or certificate) if file], login)

    def __str__(self) -> str:
        return ", ".join(self.servers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse(text: str) -> SplitResult:
    try:
        url = urlsplit(text if "://" in text else f"nats://{text}")
        if url.scheme in ("nats", "tls") and url.hostname and url.port != 0 and not any(url[3:]) and url.path in "/":
            return url
    except ValueError:
        pass
    # The text is not repeated, because it may hold a password.
    raise StepwellError("--nats takes an address like nats://127.0.0.1:4222 or tls://nats.example.com:4222")


def _password(url: SplitResult) -> dict[str, str | None]:
    if url.password is not None:
        return {"user": unquote(url.username or ""), "password": unquote(url.password)}
    user, password, token = (os.environ.get(f"NATS_{name}") for name in ("USER", "PASSWORD", "TOKEN"))
    if password and not url.username:
        if not user:
            raise StepwellError("NATS_PASSWORD is set, but NATS_USER is not")
        return {"user": user, "password": password}
    return {"token": unquote(url.username or "") or token or user}  # a name alone is a token, as NATS has it


def _file(path: str | None, option: str) -> str | None:
    if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise StepwellError(f"--nats-{option}: there is no readable file {path}")
    return os.path.realpath(path) if path else None


def _seed(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        seeds = [word for word in file.read(1 << 16).split() if word.startswith("SU")]
    if not seeds:
        raise StepwellError(f"{path}: it holds no user's seed, which starts with SU")
    return seeds[0]


def _tls(authority: str | None, certificate: str | None, key: str | None) -> object:
    import ssl

    file = authority
    try:
        context = ssl.create_default_context(cafile=authority)
        if file := certificate:
            context.load_cert_chain(file, key, password="")
    except OSError as error:
        raise StepwellError(f"{file}: not a certificate in PEM form, or not with its own open key ({error})") from None
    return context
