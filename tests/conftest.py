import gc
import os
import signal

import matplotlib
import pytest

matplotlib.use("agg")
# A shell starts a background job deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "libasan" in os.environ.get("LD_PRELOAD", ""):
    import hatchio._core

    assert "sanitized" in hatchio._core.__file__, "this is not the build with the sanitizers"


def pytest_collection_finish():
    """The collector would scan pandas, matplotlib and all tests again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(params=["vector", "portable"])
def either_path(request, monkeypatch):
    monkeypatch.setenv("HATCHIO_SIMD", "off" if request.param == "portable" else "on")


def _fail_if_skipped(report):
    """CI installs every peer, so there a skip would hide a test that never runs."""
    if report.skipped and os.environ.get("HATCHIO_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
