"""The migration of pickles without a version, which name private classes by their old modules.

Importing ``hatchio`` puts stand-ins for those modules into ``sys.modules``. Such a pickle then
builds each private object as a bag of attributes, and `upgrade` turns the bags into plain data.
"""

import sys
from importlib import import_module
from types import ModuleType

# These still exist: where each is now.
_MOVED = {
    "Job": "hatchio",
    "Findings": "hatchio",
    "_Unbound": "hatchio.tracing.decorating",
    "decorate": "hatchio.tracing.decorating",
}
_BAGS = ("Labels", "Storage", "Recording")
_MODULES = (
    "_decorating",
    "analysis.findings",
    "sources.job",
    "sources.labels",
    "sources.regiontrace",
    "sources.result",
    "sources.storage",
)


class _Bag:
    """The attributes of an object whose class is gone."""


def _table(columns: object, labels: object) -> _Bag:
    bag = _Bag()
    vars(bag).update(columns=columns, labels=labels)
    return bag


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name in _MOVED:
            return getattr(import_module(_MOVED[name]), name)
        if name in _BAGS:
            return _Bag
        if name == "Table":
            return _table
        raise AttributeError(name)


def install_stand_ins() -> None:
    for name in _MODULES:
        sys.modules[f"hatchio.{name}"] = _StandIn(f"hatchio.{name}")


def _plain(value: object) -> object:
    if isinstance(value, _Bag):
        return _plain(vars(value))
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if type(value) is list:
        return [_plain(each) for each in value]
    return value


def upgrade(attributes: dict[str, object]) -> dict[str, object]:
    """The state of version 1, whose keys are the old attributes without their underscores."""
    return {name.removeprefix("_"): _plain(value) for name, value in attributes.items()}
