"""Keeps secrets out of logs and messages, in the host as in a worker."""

import json
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from stepwell import values

MASK = "********"


class Masker:
    """Masks each secret as it is, escaped, quoted for a URL, and line by line."""

    def __init__(self, secrets: Iterable[str], spelled: Iterable[str] = ()) -> None:
        spellings = {*spelled, *(each for secret in secrets for each in _spellings(secret) if each.strip())}
        self._spellings = sorted(spellings, key=len, reverse=True)  # a long one may hold a short one

    def including(self, secret: str) -> Masker:
        return Masker([secret], self._spellings)

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text


def _spellings(secret: str) -> tuple[str, ...]:
    return (
        secret,
        values.encode(secret).decode()[1:-1],
        json.dumps(secret)[1:-1],
        repr(secret)[1:-1],
        repr(secret.encode())[2:-1],
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        *secret.splitlines(),
    )
