"""`[Metadata...]` for any field of any dataset, `[Stats...]`, and the groups that name embedded fields."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from stepwell.files.trees import fingerprint
from stepwell.metadata.dataset import Dataset
from stepwell.metadata.statistics import TYPES, Statistics
from stepwell.variables.definitions import Arguments, Definition, Kind, Scope
from stepwell.variables.fields import FIELDS
from stepwell.variables.syntax import VariableError

_METADATA = {kind.name.title(): kind for kind in Kind if kind is not Kind.LIST} | {"TextIndexed": Kind.LIST}
_KINDS = {str: Kind.TEXT, list: Kind.LIST, bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.RATIONAL}


def _metadata(kind: Kind, scope: Scope, arguments: Arguments) -> object:
    dataset = scope.job.get_dataset(tag) if (tag := arguments.get("Dataset")) else _embedded(scope)
    if dataset is None:
        return None
    model = arguments.get("Model", "").upper() or dataset.model
    if model not in ("XML", "JDF", "XMP") or (model == "XMP") != (dataset.model == "XMP") or dataset.model == "Opaque":
        raise VariableError(f"a dataset of the model {dataset.model} cannot be queried as {model}")
    dataset.create_default_map()  # a damaged file raises here, and is not mistaken for a wrong variable
    try:
        return _query(dataset, model, arguments["Path"], kind)
    except ValueError as error:
        raise VariableError(str(error)) from None


def _query(dataset: Dataset, model: str, path: str, kind: Kind) -> object:
    if kind is not Kind.LIST:
        if model == "XMP":
            return dataset.get_string(path)
        text = dataset.eval_to_string(path)
        return text.strip() if model == "JDF" or kind is not Kind.TEXT else text
    if model == "XMP":
        found = dataset._find(path, None)
        return found and [item.as_text() or "" for item in (found.items if found.is_array else [found])]
    try:
        texts = [node.value for node in dataset.eval_to_nodes(path)]
    except ValueError:  # an expression that gives one value
        texts = [dataset.eval_to_string(path)]
    return [text.strip() for text in texts] if model == "JDF" else texts


def _embedded(scope: Scope) -> Dataset:
    """Not through get_embedded_dataset, whose first call decides whether the script may write."""
    return scope.job._embedded or _view(scope, _read_only)


def _read_only(path: str) -> Dataset:
    return Dataset.embedded(path, None)


def _view[View](scope: Scope, make: Callable[[str], View]) -> View:
    path = scope.job._current_path()
    view: View = _cached(make, path, path and fingerprint(path))
    return view


@lru_cache(maxsize=2)
def _cached(make: Callable[[str], Any], path: str, version: str) -> Any:
    """Several variables in one text read the file once."""
    return make(path)


def _field(kind: Kind, path: str) -> Definition:
    return Definition(kind, lambda scope, _: _query(_embedded(scope), "XMP", path, kind))


def _statistic(name: str) -> Definition:
    return Definition(_KINDS[TYPES[name]], lambda scope, _: _view(scope, Statistics).get(name))


DEFINITIONS = {
    **{
        f"Metadata.{name}": Definition(kind, partial(_metadata, kind), ("Path",), ("Dataset", "Model"))
        for name, kind in _METADATA.items()
    },
    **{f"Stats.{name}": _statistic(name) for name in TYPES},
    **{name: _field(kind, path) for name, (kind, path) in FIELDS.items()},
}
