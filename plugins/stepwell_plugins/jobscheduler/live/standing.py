"""Reads and changes an order in its job's record, in the host."""

import msgspec

from stepwell import values
from stepwell.protocol import JobRecord
from stepwell_plugins.jobscheduler.spec import ORDER_NOTE, Command, Standing
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet


def standing_of(job: JobRecord) -> Standing:
    try:
        return msgspec.convert(values.decode_object(job.notes).get(ORDER_NOTE, {}), Standing)
    except msgspec.ValidationError:  # a script may have written anything there
        return Standing()


def keep(job: JobRecord, standing: Standing) -> None:
    notes = {**values.decode_object(job.notes), ORDER_NOTE: msgspec.to_builtins(standing)}
    job.notes = values.encode({name: note for name, note in notes.items() if name != ORDER_NOTE or note})


def apply(job: JobRecord, command: Command) -> None:
    variables = values.decode_object(job.variables)
    parameters = VariableSet(variables)
    parameters._update(command.parameters)
    job.variables = values.encode(variables | parameters._changes())
    job.priority = job.priority if command.priority is None else command.priority
    given = {
        name: getattr(command, name) for name in ("id", "title", "end_state", "suspended", "payload", "xml_payload")
    }
    changes = {name: value for name, value in {**given, "start": command.state}.items() if value is not None}
    keep(job, msgspec.structs.replace(standing_of(job), **changes))
