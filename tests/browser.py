"""Fixtures for tests in a real Chromium and JupyterLab. To use `page`, import `browser` too."""

import json
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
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


@pytest.fixture
def lab(tmp_path):
    """A JupyterLab that keeps all its files in tmp_path. Call it with cells, or their sources:
    it writes them to n.ipynb there, and gives that notebook's address.
    """
    if not find_spec("jupyterlab"):
        unavailable("jupyterlab is not installed")
    import nbformat

    def address_of(sources):
        cells = [nbformat.v4.new_code_cell(x) if isinstance(x, str) else x for x in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "n.ipynb")
        return f"{info['url']}lab/tree/n.ipynb?token={info['token']}"

    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in homes}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser "
        "--LabApp.extension_manager=readonly --LabApp.news_url= "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    log = tmp_path / "log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "jupyterlab", *options.split()]
        server = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=output)
    try:
        deadline = time.monotonic() + 90
        while "is running at" not in log.read_text("utf-8"):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.2)
        [note] = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        info = json.loads(note.read_text("utf-8"))
        yield address_of
    finally:
        server.terminate()
        server.wait(30)
