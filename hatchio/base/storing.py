"""Pickles that outlast a move: they name a public class, and hold a version and plain data."""

from __future__ import annotations

import dataclasses
import functools
import typing
from types import UnionType
from typing import Any, Self

from . import released

State = dict[str, Any]
VERSION = 1
NOT_STORED = {"key": None}  # as the metadata of a field; {"key": NAME} stores it under that name


def _keys(kind: Any) -> dict[str, str]:
    """The stored key of each field, which by default is its name without a leading underscore."""
    keys = {f.name: f.metadata.get("key", f.name.lstrip("_")) for f in dataclasses.fields(kind)}
    return {name: key for name, key in keys.items() if key is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Storable):
        return value.state()
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


def _typed(hint: Any, value: Any) -> Any:
    """Undo `_plain` for a field of this type."""
    outer, inner = typing.get_origin(hint), typing.get_args(hint)
    if value is None:
        return None
    if outer is UnionType:
        return _typed(inner[0], value)
    if outer is dict:
        return {key: _typed(inner[1], each) for key, each in value.items()}
    if outer is list or (outer is tuple and inner[-1] is ...):
        return outer(_typed(inner[0], each) for each in value)
    is_storable = isinstance(hint, type) and issubclass(hint, Storable)
    return hint.from_state(value) if is_storable else value


def state_of(instance: Any) -> State:
    """The fields of a dataclass as plain data. Its keys are a stored format, so change none."""
    return {key: _plain(getattr(instance, name)) for name, key in _keys(instance).items()}


def fields_in(state: State, kind: type) -> State:
    """The fields of a dataclass from its state. One that a release did not store is left out."""
    hints, keys = _hints(kind), _keys(kind)
    return {name: _typed(hints[name], state[key]) for name, key in keys.items() if key in state}


_hints = functools.cache(typing.get_type_hints)


class Storable:
    """A private dataclass that a pickle holds as plain data. A migration extends `from_state`."""

    def state(self) -> State:
        return state_of(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**fields_in(state, cls))


class _PublicClass:
    """Loads as ``hatchio.NAME``. The class itself would be pickled by its private module."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        import pkgutil

        return pkgutil.resolve_name, (f"hatchio:{self._name}",)


# One object for each name, which a pickle of many nodes then holds and resolves only once.
_public_class = functools.cache(_PublicClass)


class Stored:
    """The base of each class that users may pickle. ``hatchio`` must have it under its own name.

    A dataclass needs neither of the two methods below.
    """

    __slots__ = ()

    def _state(self) -> State:
        """All that the object holds, as builtins, arrays, DataFrames and other `Stored` objects."""
        return state_of(self)

    def _restore(self, state: State) -> None:
        """Fill an empty object. A key that an earlier release did not write needs a default."""
        vars(self).update(fields_in(state, type(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        named = _public_class(kind.__name__) if kind.__module__.startswith("hatchio.") else kind
        empty = list.__new__ if isinstance(self, list) else object.__new__
        return empty, (named,), {"pickle version": VERSION, **self._state()}

    def __setstate__(self, state: Any) -> None:
        if not isinstance(state, dict) or "pickle version" not in state:
            state = released.upgrade(state)
        elif state["pickle version"] > VERSION:
            raise ValueError("a later release of hatchio wrote this pickle: upgrade to load it")
        # Results of the first release also held an empty cache.
        self._restore({key: state[key] for key in state if key not in ("pickle version", "cache")})

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin._restore(self._state())
        return twin
