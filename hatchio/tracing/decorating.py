"""What ``region`` does to a function. The extension calls these, off the hot path."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from types import FrameType
from typing import Any

from .. import _recorder

Function = Callable[..., Any]


WRAPPER_PREFIX = "region "


def name_wrapper(wrapper: Function, name: str) -> None:
    """A profile or a traceback would otherwise show one shared function for all regions."""
    label = WRAPPER_PREFIX + name
    wrapper.__code__ = wrapper.__code__.replace(co_name=label, co_qualname=label)


def _generator(function: Function, name: str) -> Function:
    """Each resumption is a span, since the consumer runs between them."""
    marked = _recorder.region(name)

    def traced(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        generator = function(*args, **kwargs)
        resume, value = generator.send, None
        while True:
            try:
                with marked:
                    item = resume(value)
            except StopIteration as stop:
                return stop.value
            try:
                resume, value = generator.send, (yield item)
            except GeneratorExit:
                with marked:
                    generator.close()
                raise
            except BaseException as error:
                resume, value = generator.throw, error

    name_wrapper(traced, name)
    return traced


def _async_generator(function: Function, name: str) -> Function:
    marked = _recorder.region(name)

    async def traced(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        resume, value = generator.asend, None
        while True:
            try:
                with marked:
                    item = await resume(value)
            except StopAsyncIteration:
                return
            try:
                resume, value = generator.asend, (yield item)
            except GeneratorExit:
                with marked:
                    await generator.aclose()
                raise
            except BaseException as error:
                resume, value = generator.athrow, error

    name_wrapper(traced, name)
    return traced


def _coroutine(function: Function, name: str) -> Function:
    async def traced(*args: Any, **kwargs: Any) -> Any:
        with _recorder.region(name):
            return await function(*args, **kwargs)

    name_wrapper(traced, name)
    return traced


class _Unbound(functools.partial):
    """A traced callable that does not bind as a method, as the one that it wraps does not."""

    def __get__(self, instance: object, owner: type | None = None) -> _Unbound:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        return reduce(self, vars(self).get("_region_name"))


def decorate(function: Any, name: str | None) -> Any:
    if isinstance(function, staticmethod | classmethod):
        inner = decorate(function.__func__, name)
        return inner if isinstance(inner, classmethod) else type(function)(inner)
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"region takes a name, or decorates a function; not {function!r}")
    name = name or str(getattr(function, "__qualname__", type(function).__qualname__))
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(function.__call__):
        traced = _coroutine(function, name)
    elif inspect.isasyncgenfunction(function):
        traced = _async_generator(function, name)
    elif inspect.isgeneratorfunction(function):
        traced = _generator(function, name)
        if (
            hasattr(function, "__code__")
            and function.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE
        ):
            traced = types.coroutine(traced)
    else:
        traced = _recorder.Traced(function, name)
    traced = functools.update_wrapper(traced, function)
    if getattr(function, "__name__", "") in ("__init_subclass__", "__class_getitem__"):
        return classmethod(traced)  # Python does this by itself, but only for plain functions
    if not hasattr(type(function), "__get__"):  # then it must not bind as a method either
        unbound = functools.update_wrapper(_Unbound(traced), function)
        vars(unbound)["_region_name"] = name
        return unbound
    return traced


def reduce(traced: Any, name: str | None) -> str | tuple[Any, ...]:
    """By name if that finds it again, as for a function; else as the function that it wraps."""
    path = getattr(traced, "__qualname__", "")
    found: Any = sys.modules.get(getattr(traced, "__module__", ""))
    for part in path.split("."):
        found = getattr(found, part, None)
    return path if found is traced else (_recorder.region(name), (traced.__wrapped__,))


def place_of(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
