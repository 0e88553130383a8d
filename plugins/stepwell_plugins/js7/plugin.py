from pathlib import Path

from stepwell.extensions import Dialect
from stepwell.hookspecs import hookimpl


class JavaJobs(Dialect):
    runtime = "java"
    library = Path(__file__).parent / "java"


@hookimpl
def stepwell_dialects() -> list[Dialect]:
    return [JavaJobs()]
