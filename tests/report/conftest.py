"""Pages in Debian's Chromium, which Playwright drives."""

import shutil
from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that open a page, and give them to one worker, so they share a browser."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
            item.add_marker(pytest.mark.xdist_group("browser"))


# Playwright holds the thread's event loop, which tests in other folders need.
@pytest.fixture(scope="package")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """A function that opens an HTML file and returns Playwright's page once the explorer is drawn.

    The test fails if the page logs an error, throws, opens a dialog or asks for another file.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 1600}, offline=True)
    context.set_default_timeout(20_000)
    faults = []

    def open_file(path):
        address = Path(path).resolve().as_uri()

        def check_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                faults.append(f"asked for {request.url}")

        def check_message(message):
            if message.type == "error":
                faults.append(message.text)

        def check_dialog(dialog):
            faults.append(f"opened a dialog: {dialog.message}")
            dialog.dismiss()

        page = context.new_page()
        page.on("request", check_request)
        page.on("console", check_message)
        page.on("dialog", check_dialog)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.goto(address)
        assert not faults
        page.wait_for_selector("#explorer[data-ready]", state="attached")
        return page

    yield open_file
    context.close()
    assert not faults
