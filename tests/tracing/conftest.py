"""A recording that the machine stalled proves nothing, so its test gets another go."""

import inspect
import shutil

import pytest

import hatchio

from ..support import quietly

STALL = 0.04  # seconds between two ticks that should be a few milliseconds apart
ATTEMPTS = 3


def has_stalled(folder):
    for path in folder.rglob("*.samples"):
        times = quietly(hatchio.read_stacks, path).columns["time"]
        if times.max(initial=0) > STALL:
            return True
    return False


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if (folder := pyfuncitem.funcargs.get("tmp_path")) is None:
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
            break
        except Exception:
            if not attempts_left or not has_stalled(folder):
                raise
        for each in folder.iterdir():
            shutil.rmtree(each) if each.is_dir() else each.unlink()
    return True
