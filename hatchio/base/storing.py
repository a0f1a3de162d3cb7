"""Pickles that outlast a move: they name a public class, and hold a version and plain data."""

from __future__ import annotations

import functools
import pkgutil
from typing import Any, Self

from . import released

State = dict[str, Any]
VERSION = 1


class _PublicClass:
    """Loads as ``hatchio.NAME``. The class itself would be pickled by its private module."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"hatchio:{self._name}",)


# One object for each name, which a pickle of many nodes then holds and resolves only once.
_public_class = functools.cache(_PublicClass)


class Stored:
    """The base of each class that users may pickle. ``hatchio`` must have it under its own name."""

    __slots__ = ()

    def _state(self) -> State:
        """All that the object holds, as builtins, arrays, DataFrames and other `Stored` objects."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Fill an empty object. A key that an earlier release did not write needs a default."""
        raise NotImplementedError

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
