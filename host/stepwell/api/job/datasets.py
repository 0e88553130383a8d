import os

from msgspec.structs import replace

from stepwell import values
from stepwell.api.job.payload import Payload
from stepwell.metadata.dataset import MODELS, Dataset
from stepwell.protocol import Ticket

_NOTE = "datasets"  # by tag: the model and the attachment
_EXTENSIONS = {"XML": "xml", "JDF": "jdf", "XMP": "xmp", "Opaque": "dat"}


class Datasets(Payload):
    """Metadata beside the payload and in it, and the payload's fonts."""

    __slots__ = ()

    def create_dataset(self, model: str) -> Dataset | None:
        """A new `XML`, `JDF`, `XMP` or `Opaque` dataset, whose file is yours to write.

        Null for another model, and once the job has been sent or failed.
        """
        self._require_live()
        if model not in MODELS or self._is_decided():
            return None
        return self._dataset(self.create_path_with_extension(_EXTENSIONS[model]), model)

    def set_dataset(self, tag: str, dataset: Dataset) -> None:
        """Attach a dataset, which may be another job's. Its file is taken when the step ends."""
        self._require_live()
        if not isinstance(dataset, Dataset) or dataset.is_embedded():
            raise ValueError("set_dataset takes a dataset from create_dataset or get_dataset")
        if self._is_decided():
            raise ValueError("set_dataset must come before the job is sent or failed")
        self._step._storable("the dataset's tag", values.text(tag, "a tag"))
        self._attach(tag, dataset)

    def get_dataset(self, tag: str) -> Dataset | None:
        """The dataset with this tag, or null."""
        self._require_live()
        if (entry := self._open_notes().get(_NOTE, {}).get(tag)) is None:
            return None
        model, attachment = entry
        known = self._step._rare().datasets
        if attachment not in known:
            known[attachment] = self._dataset(self._step._workspace.stored(attachment), model)
        return known[attachment]

    @property
    def dataset_tags(self) -> list[str]:
        """The tags of the job's datasets."""
        self._require_live()
        return list(self._open_notes().get(_NOTE, ()))

    def get_embedded_dataset(self, writable: bool = False) -> Dataset:
        """The metadata in the payload, as XMP. The first call in a step decides whether it can be written."""
        self._require_live()
        rare = self._step._rare()
        if self not in rare.embedded:
            dataset = rare.embedded[self] = Dataset.embedded(
                self._current_path(), self.writable_path if writable else None
            )
            if dataset.is_writable():
                rare.finishers.append(dataset.finish_writing)
        return rare.embedded[self]

    def activate_fonts(self, target_path: str | None = None) -> None:
        """Copy the fonts of a job folder to a writable folder until the step ends. By default that is `~/.fonts`."""
        from stepwell.metadata import fonts

        self._require_live()
        if not self.is_folder():
            return
        workspace, rare = self._step._workspace, self._step._rare()
        target = workspace.locate(target_path) if target_path else os.path.expanduser("~/.fonts")
        if advice := workspace.refusals.file(target, writing=True):
            raise PermissionError(advice)
        rare.finishers.append(self.deactivate_fonts)
        rare.fonts.setdefault(self, []).extend(fonts.activate(self._current_path(), target))

    def deactivate_fonts(self) -> None:
        """Remove the fonts that `activate_fonts` has copied."""
        from stepwell.metadata import fonts

        self._require_live()
        fonts.deactivate(self._step._rare().fonts.pop(self, []))

    def _dataset(self, path: str, model: str) -> Dataset:
        return Dataset(path, model, self._step._element.synonyms)

    def _is_decided(self) -> bool:
        return self._fate in ("move", "fail", "retry", "stay") or bool(self._sends)

    def _attach(self, tag: str, dataset: Dataset) -> None:
        attachment = self._step._attachment_for(dataset.path)
        self._step._rare().datasets[attachment] = dataset
        datasets = self._open_notes().setdefault(_NOTE, {})
        datasets[tag] = [dataset.model, attachment]
        self._attachments = _attachments_of(datasets)

    def _ticket(self) -> Ticket:
        if self._attachments and self._step._workspace.has_copies:
            for tag in self.dataset_tags:  # a stored dataset that the script has written to
                dataset = self.get_dataset(tag)
                if dataset and (changed := self._step._workspace.copy_of(dataset.path)):
                    self._attach(tag, self._dataset(changed, dataset.model))
        return super()._ticket()


def with_dataset(ticket: Ticket, tag: str, model: str, attachment: str) -> Ticket:
    notes = values.decode_object(ticket.notes)
    notes.setdefault(_NOTE, {})[tag] = [model, attachment]
    return replace(ticket, notes=values.pack(notes), attachments=_attachments_of(notes[_NOTE]))


def _attachments_of(datasets: dict[str, list[str]]) -> str:
    return " ".join(sorted({attachment for _, attachment in datasets.values()}))
