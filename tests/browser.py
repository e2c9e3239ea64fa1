"""Headless Chromium on the console, and the steps that its tests share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, expect, sync_playwright

TIMEOUT_MS = 60_000  # Only a failing test waits this long.

# The browser logs each reply with such a status, although the page expects and explains it.
REFUSALS = tuple(f"status of {status}" for status in (400, 401, 404, 409))


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "the tests of the console need chromium on the PATH"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        yield browser
        browser.close()


class Console:
    """A tab. `faults` gathers its errors, its breaches of policy and its calls to other origins."""

    def __init__(self, page: Page, url: str) -> None:
        self.page = page
        self.url = url
        self.faults: list[str] = []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: self.faults.append(f"{error}\n{error.stack}"))
        page.on("console", self._note_message)
        page.on("request", lambda request: self._note_request(request.url))

    def sign_in(self, token: str) -> None:
        self.page.goto(f"{self.url}/")
        self.page.get_by_label("Access token").fill(token)
        self.click("Sign in")
        expect(self.button("Sign out")).to_be_visible()

    def go(self, address: str) -> None:
        self.page.goto(f"{self.url}/#/{address}")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name: str) -> None:
        self.button(name).click()

    def link(self, name: str) -> Locator:
        return self.page.get_by_role("link", name=name, exact=True)

    def open_tab(self, name: str) -> None:
        self.page.get_by_role("tab", name=name).click()

    def rows(self, table: str) -> Locator:
        return self.page.get_by_role("table", name=table).locator("tbody tr")

    def cells(self, table: str, column: int | None = None) -> Locator:
        """All cells, row by row, or those of one column, counted from 1."""
        return self.rows(table).locator("td" if column is None else f"td:nth-child({column})")

    def sql(self) -> str:
        return self.page.locator(".CodeMirror").evaluate("editor => editor.CodeMirror.getValue()")

    def write_sql(self, sql: str) -> None:
        """Replaces the editor's text, as a paste would."""
        self.page.locator(".CodeMirror").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(sql)

    def _note_message(self, message: ConsoleMessage) -> None:
        is_refusal = any(refusal in message.text for refusal in REFUSALS)
        if message.type in ("error", "warning") and not is_refusal:
            self.faults.append(message.text)

    def _note_request(self, url: str) -> None:
        if not url.startswith(f"{self.url}/"):
            self.faults.append(f"a request to {url}")
