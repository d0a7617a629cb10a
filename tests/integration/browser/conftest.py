import pytest

import bayplan
from bayplan.planning.picture import picture
from bayplan.report import html
from tests.integration.browser.chromium import chromium, visit


@pytest.fixture(scope="package")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Draws a plan and opens it. A page that reports an error, opens a dialog or makes a request fails its test."""
    faults, contexts, file = [], [], tmp_path / "picture.html"

    def show(browser_options=None, **inputs):
        file.write_text(html.render(picture(bayplan.Inputs(**inputs))), "utf-8")
        contexts.append(browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | (browser_options or {})))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))
        if (browser_options or {}).get("java_script_enabled", True):
            visit(page, file)
        else:
            page.goto(file.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert faults == []
