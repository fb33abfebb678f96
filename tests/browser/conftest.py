import shutil
import threading

import pytest
from playwright.sync_api import sync_playwright

from gpucost.publish.server import open_server

ONLY_THIS_MACHINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the shell is twice as quick
    if not chromium:
        pytest.skip("the browser tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[ONLY_THIS_MACHINE])


@pytest.fixture
def page(browser):
    """A page that cannot leave this machine. `page.faults` lists its script errors and its attempts."""
    context = browser.new_context(viewport={"width": 390, "height": 800})
    tab = context.new_page()
    tab.faults = []

    def note_if_it_leaves(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:")):
            tab.faults.append(request.url)

    context.on("request", note_if_it_leaves)
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    yield tab
    context.close()


@pytest.fixture(scope="module")
def site(browser, default_book):
    """The default book, served under a sub-path."""
    (default_book.parent / "index.html").touch()
    with open_server(default_book.parent, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/out/html"
        server.shutdown()
