"""Fixtures that open a report in a real browser."""

import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)):
        pytest.skip("needs chromium or google-chrome on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Open a folder's report in a new tab, as a file or `served` as by `python -m http.server`.

    It must log no error, and ask nothing of another host.
    """
    faults, own = [], ["file:", "data:", "blob:"]

    def open_tab(folder, served=False):
        address, page = (folder / "report.html").as_uri(), window.new_page()
        if served:
            handler = partial(SimpleHTTPRequestHandler, directory=folder)
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            own.append(f"http://127.0.0.1:{server.server_port}/")
            address = f"{own[-1]}report.html"
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: line.type in ("error", "warning") and note(line.text))
        page.on("request", lambda r: r.url.startswith(tuple(own)) or faults.append(r.url))
        page.goto(address)
        return page

    def note(text):
        if not text.startswith("Failed to load resource"):  # A video has moved.
            faults.append(text)

    with (
        browser.new_context(viewport={"width": 1366, "height": 650}) as window,
        ExitStack() as stack,
    ):
        yield open_tab
    assert faults == []
