import math

from stepwell import values
from stepwell.api.job.state import JobState
from stepwell.protocol import MAX_PRIORITY
from stepwell.values import Json


class TicketInfo(JobState):
    """What travels with the job. Each send takes it as it is at that moment."""

    __slots__ = ()

    @property
    def variables(self) -> dict[str, Json]:
        """A copy of all the job's variables."""
        copy: dict[str, Json] = values.copy(self._open_variables())
        return copy

    def get(self, name: str, default: Json = None) -> Json:
        """A copy of a variable's value, or `default` if it is not set."""
        variables = self._open_variables()
        return values.copy(variables[name]) if name in variables else default

    def set(self, name: str, value: Json) -> None:
        """Set a variable to a JSON value. Earlier sends keep the value that they saw."""
        self._require_live()
        self._open_variables()[values.text(name, "a variable's name")] = self._step._storable(name, value)

    def unset(self, name: str) -> None:
        """Remove a variable, if it is set."""
        self._require_live()
        self._open_variables().pop(name, None)

    def get_note(self, name: str, default: Json = None) -> Json:
        """A value that travels with the job like a variable, but is not listed among them."""
        return values.plain(self._open_notes().get(name, default))

    def set_note(self, name: str, value: Json) -> None:
        """Set such a value, or remove it with null."""
        self._require_live()
        if value is None:
            self._open_notes().pop(name, None)
        else:
            self._open_notes()[values.text(name, "a note's name")] = self._step._storable(name, value)

    @property
    def priority(self) -> int:
        """Jobs with a higher priority go first. It starts at 0."""
        return self._priority

    @priority.setter
    def priority(self, priority: float) -> None:
        self._require_live()
        self._priority = math.floor(max(-MAX_PRIORITY, min(values.plain(priority), MAX_PRIORITY)) + 0.5)

    @property
    def arrival_stamp(self) -> int:
        """When the job entered the flow, in milliseconds since 1970. Of equal priorities, the earlier goes first."""
        return round(self._arrival * 1000)

    def refresh_arrival_stamp(self) -> None:
        """Put the job behind those that are in the flow now."""
        self._require_live()
        self._arrival = self._step._context.now()

    def get_private_data(self, tag: str) -> str:
        """A variable as text, which is empty if it is not set."""
        value = self.get(tag)
        return "" if value is None else values.as_text(value)

    def set_private_data(self, tag: str, value: Json) -> None:
        """Set a variable to a value's text."""
        self.set(tag, "" if value is None else values.as_text(value))

    @property
    def private_data_tags(self) -> list[str]:
        """The names of the variables that are not empty."""
        return [name for name, value in self._open_variables().items() if value not in (None, "")]

    @property
    def hierarchy_path(self) -> list[str]:
        """Where the job belongs in a tree of folders, top first."""
        return list(self.get_note("hierarchy_path", []))

    @hierarchy_path.setter
    def hierarchy_path(self, segments: list[str]) -> None:
        self._set_field("hierarchy_path", _texts(segments, "a hierarchy"))

    def add_bottom_hierarchy_segment(self, segment: str) -> None:
        """Add a segment at the end of the hierarchy."""
        self.hierarchy_path = [*self.hierarchy_path, segment]

    def add_top_hierarchy_segment(self, segment: str) -> None:
        """Add a segment at the start of the hierarchy."""
        self.hierarchy_path = [segment, *self.hierarchy_path]

    @property
    def email_addresses(self) -> list[str]:
        """Who is to hear about the job."""
        return list(self.get_note("email_addresses", []))

    @email_addresses.setter
    def email_addresses(self, addresses: list[str]) -> None:
        self._set_field("email_addresses", _texts(addresses, "the addresses"))

    def add_email_address(self, address: str) -> None:
        """Add an address at the end."""
        self.email_addresses = [*self.email_addresses, address]

    @property
    def email_body(self) -> str:
        """What they are to hear."""
        return self._text_field("email_body")

    @email_body.setter
    def email_body(self, text: str) -> None:
        self._set_field("email_body", values.text(text, "email_body"))

    def append_email_body(self, text: str) -> None:
        """Add to the body, on a new line."""
        self.email_body = f"{self.email_body}\n{text}" if self.email_body else text

    @property
    def job_state(self) -> str:
        """A label of your own for how far the job has come."""
        return self._text_field("job_state")

    @job_state.setter
    def job_state(self, text: str) -> None:
        self._set_field("job_state", values.text(text, "job_state"))

    @property
    def user_name(self) -> str:
        """The user that the job belongs to. If the flow lists `users`, another name is set with a warning."""
        return self._text_field("user_name")

    @user_name.setter
    def user_name(self, text: str) -> None:
        self._set_field("user_name", values.text(text, "user_name"))
        users = self._step._context.setup.users
        if text and users is not None and text not in users:
            self._step.logger.warn(f"'{text}' is not among the flow's users")

    @property
    def user_full_name(self) -> str:
        """That user's full name."""
        return self._text_field("user_full_name")

    @user_full_name.setter
    def user_full_name(self, text: str) -> None:
        self._set_field("user_full_name", values.text(text, "user_full_name"))

    @property
    def user_email(self) -> str:
        """That user's address."""
        return self._text_field("user_email")

    @user_email.setter
    def user_email(self, text: str) -> None:
        self._set_field("user_email", values.text(text, "user_email"))

    def _text_field(self, name: str) -> str:
        text: str = self.get_note(name, "")
        return text

    def _set_field(self, name: str, value: str | list[str]) -> None:
        self.set_note(name, value or None)


def _texts(items: list[str], role: str) -> list[str]:
    if isinstance(items, str):
        raise TypeError(f"{role} must be a list of texts, not one text")
    return [values.text(item, f"each part of {role}") for item in items]
