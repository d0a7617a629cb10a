"""Starting the machine's own Chromium. No browser is ever downloaded."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

VARIABLE = "BAYPLAN_CHROMIUM"


@contextmanager
def chromium() -> Iterator[Browser]:
    path = os.environ.get(VARIABLE) or shutil.which("chromium")
    if not path:
        raise RuntimeError(f"chromium is not on PATH: install it, or set {VARIABLE} to a Chromium or Chrome binary")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


def visit(page: Page, file: Path) -> None:
    """Open a picture, and wait until it is drawn and painted."""
    page.goto(file.resolve().as_uri())
    page.wait_for_selector("#tally span")
    painted(page)


def painted(page: Page) -> None:
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
