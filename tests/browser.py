"""Fixtures for tests in a real Chromium. Import both `browser` and `page` into a test module."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


def unavailable(reason):
    """Skip the test; or fail it, where the environment says that a browser must be there."""
    if os.environ.get("MICROGRAD_CN_REQUIRE_BROWSER") == "1":
        pytest.fail(f"MICROGRAD_CN_REQUIRE_BROWSER=1, but {reason}", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        unavailable("there is no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A tab that reaches only files and loopback. It lists its `errors`, and what it `refused`."""
    tab = browser.new_page(viewport={"width": 1100, "height": 800})
    tab.set_default_timeout(20_000)
    tab.errors, tab.refused = [], []
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))

    def refuse(route):
        tab.refused.append(route.request.url)
        route.abort()

    tab.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
    yield tab
    tab.close()
