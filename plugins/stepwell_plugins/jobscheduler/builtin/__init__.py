"""The vendor's own jobs and monitors that we have a stand-in for, by class name."""

_FILES = "sos.scheduler.file.JobScheduler"

NOTHING = f"{__name__}.nodes:Nothing"
SINK = f"{__name__}.transfer:Sink"
NODE_PARAMETERS = f"{__name__}.nodes:NodeParameters"

READERS = {
    f"{_FILES}ExistsFile": f"{__name__}.files:ExistsFile",
    f"{_FILES}NotExistsFile": f"{__name__}.files:NotExistsFile",
}
WRITERS = {f"{_FILES}{name}": f"{__name__}.transfer:{name}" for name in ("RemoveFile", "CopyFile", "RenameFile")}


def stand_in_for(class_name: str) -> str | None:
    """As "module:class"."""
    if class_name.startswith(("sos.", "com.sos.")):
        short_name = class_name.rpartition(".")[2]
        if short_name in ("ConfigurationOrderMonitor", "JobchainNodeSubstituteMonitor"):
            return NODE_PARAMETERS
        if short_name in ("JobChainStart", "JobChainEnd"):
            return NOTHING
    return READERS.get(class_name) or WRITERS.get(class_name)
