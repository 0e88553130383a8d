"""The chains and jobs of a live folder, as scripts see them. The host is asked, because they come and go."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from stepwell.protocol import MAX_MESSAGE_LENGTH, Answer, Glance
from stepwell_plugins.jobscheduler.spec import Chain, JobEntry, Settled


def facts_about(items: Iterable[Chain | JobEntry]) -> dict[str, tuple[bytes, ...]]:
    """For `Flow.facts`. A job has one entry for each place where it runs."""
    facts: defaultdict[str, list[bytes]] = defaultdict(list)
    for item in items:
        kind, key = type(item).__name__, item.path.lower()
        facts[kind].append(msgspec.json.encode(key))
        facts[f"{kind} {key}"].append(msgspec.json.encode(item))
    return {key: tuple(each) for key, each in facts.items()}


class Listed[Item: (Chain, JobEntry)](Mapping[str, Item]):
    """By their paths in lower case."""

    def __init__(self, kind: type[Item], glance: Callable[[Glance], Answer], own: Item | None = None) -> None:
        self._kind: type[Item] = kind
        self._glance = glance
        self._own: dict[str, Item] = {own.path.lower(): own} if own else {}

    def every(self, key: str) -> list[Item]:
        return [msgspec.convert(each, self._kind) for each in self._ask(f"{self._kind.__name__} {key}")]

    def __getitem__(self, key: str) -> Item:
        if found := self._own.get(key) or next(iter(self.every(key)), None):
            return found
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._ask(self._kind.__name__)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _ask(self, key: str) -> list[Any]:
        found: list[Any] = msgspec.json.decode(self._glance(Glance("facts", key[:MAX_MESSAGE_LENGTH])).value or b"[]")
        return found


class Catalog:
    def __init__(self, settled: bytes | None, glance: Callable[[Glance], Answer]) -> None:
        known = msgspec.msgpack.decode(settled, type=Settled) if settled else Settled()
        self.root, self.variables = known.root, known.variables
        self.chains = Listed(Chain, glance, known.chain)
        self.jobs = Listed(JobEntry, glance)
