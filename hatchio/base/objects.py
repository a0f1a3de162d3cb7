"""Classes and objects that cost little to make."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Generic, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def light_dataclass(*, kw_only: bool = False) -> Callable[[type[_T]], type[_T]]:
    """As ``dataclass(eq=False, repr=False)``, with an ``__init__`` that needs no compiling.

    Compiling those of the classes that a read loads would take as long as reading a profile.
    """

    def decorate(kind: Any) -> Any:
        own = fields(dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(kind))
        names = {each.name for each in own}
        positional = [each.name for each in own if not each.kw_only]
        defaults = {each.name: each.default for each in own if each.default is not MISSING}
        makers = {f.name: f.default_factory for f in own if f.default_factory is not MISSING}
        finish = getattr(kind, "__post_init__", None)

        def init(self: object, *arguments: object, **keywords: object) -> None:
            values = vars(self)
            values.update(defaults)
            for name, make in makers.items():
                values[name] = make()
            values.update(zip(positional, arguments), **keywords)
            if values.keys() != names or len(arguments) > len(positional):
                raise TypeError(f"{kind.__name__} has the fields {', '.join(sorted(names))}")
            if finish:
                finish(self)

        kind.__init__ = init
        return kind

    return decorate


class cached(Generic[_T]):
    """As ``functools.cached_property``, without the lock that it holds before Python 3.12.

    A child that is forked while another thread holds that lock would wait for it forever.
    """

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


@contextlib.contextmanager
def many_objects() -> Iterator[None]:
    """Hold off the collector, which would otherwise scan the new objects again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
