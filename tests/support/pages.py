"""Ways to use the pages: a client that fills in forms, and a real browser."""

import re
from contextlib import contextmanager
from html import unescape

import httpx
from playwright.sync_api import sync_playwright

from tests.support.servers import find_program

HOSTILE = "<script>alert(1)</script>"
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


def text_of(html):
    """The words of a page, as a reader sees them."""
    html = re.sub(r"(?s)<(style|head)\b.*?</\1>", "", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


class Visitor(httpx.Client):
    """A browser with no scripts, inside the test's process."""

    def __init__(self, service, key=None):
        super().__init__(
            transport=httpx.WSGITransport(service.app),
            base_url="http://localhost",
            headers={"Accept": "text/html,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"},
            follow_redirects=True,
        )
        if key:
            assert self.submit("/sign-in", key=key).url.path == "/"

    def submit(self, path, files=None, **fields):
        token = re.search(r'name="csrf_token" value="([^"]+)"', self.get("/sign-in").text)[1]
        return self.post(path, data={"csrf_token": token, **fields}, files=files)

    def upload(self, files, **fields):
        """Both steps, with the same fields."""
        return self.submit(self.submit("/upload", files, **fields).url.path, action="start", **fields)

    def read(self, path, **params):
        response = self.get(path, params=params or None)
        assert response.status_code == 200, text_of(response.text)
        return text_of(response.text)


@contextmanager
def chromium():
    program = find_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET.split())
        yield browser
        browser.close()
