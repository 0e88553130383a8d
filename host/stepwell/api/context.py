"""What the API objects need from the worker around them."""

from typing import Protocol

from stepwell.api.workspace import Workspace
from stepwell.protocol import Answer, LogEntry, Question, Setup


class Context(Protocol):
    setup: Setup
    workspace: Workspace

    def now(self) -> float: ...

    def ask(self, kind: Question, key: str) -> Answer: ...

    def mask(self, text: str) -> str: ...

    def note(self, entry: LogEntry) -> None: ...
