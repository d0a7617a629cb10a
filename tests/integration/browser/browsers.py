"""Driving the machine's own Chromium and Firefox. Selenium is told where each program is, so it downloads none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

BROWSERS = ("chromium", "firefox")

# The page's policy forbids every request, so an attempt at one shows as a violation.
_WATCH = """() => {
  window.faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(`${event.violatedDirective} ${event.blockedURI}`));
}"""


class Page:
    """A browser's one tab. Elements are named by CSS selectors, and an action takes the first that matches."""

    def __init__(self, driver: WebDriver) -> None:
        self.driver, self.run = driver, driver.execute_script
        self._size = (0, 0)
        driver.script.pin(_WATCH)

    def visit(self, url: str, size: tuple[int, int] = (1440, 900), ready: str = "#tally span") -> None:
        if size != self._size:
            self._size, viewport = size, {"width": size[0], "height": size[1]}
            self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        if self.driver.current_url.partition("#")[0] == url.partition("#")[0]:
            self.driver.get("about:blank")  # or the page would not load anew
        self.driver.get(url)
        self.until(f"faults.length || document.querySelector('{ready}')")
        assert self.faults() == []

    def until(self, condition: str) -> None:
        WebDriverWait(self.driver, 60, poll_frequency=0.02).until(lambda _: self.run(f"return !!({condition})"))

    def painted(self) -> None:
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def faults(self) -> list[str]:
        return self.run("return faults.concat(performance.getEntriesByType('resource').map((each) => each.name))")

    def one(self, selector: str) -> WebElement:
        return self.driver.find_element("css selector", selector)

    def click(self, selector: str) -> None:
        self.one(selector).click()

    def press(self, *keys: str) -> None:
        ActionChains(self.driver).send_keys(*keys).perform()

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are shown, each on one line."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        return [" ".join(text.split()) for text in self.run(f"return {shown}.map((each) => each.innerText)", selector)]

    def text(self, selector: str) -> str:
        return " ".join(self.texts(selector))

    def screenshot(self, file: Path) -> None:
        file.write_bytes(self.driver.get_screenshot_as_png())


@contextmanager
def started(browser: str) -> Iterator[Page]:
    with _chromium() if browser == "chromium" else _firefox() as driver:
        yield Page(driver)


def _chromium() -> WebDriver:
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = _program("chromium"), True
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--hide-scrollbars"):
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox() -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = _program("firefox"), True
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def _program(name: str) -> str:
    variable = f"BAYPLAN_{name.upper()}"
    if path := os.environ.get(variable) or shutil.which(name):
        return path
    raise RuntimeError(f"{name} is not on PATH: install it, or set {variable} to its path")
