import pytest

import bayplan
from bayplan.planning.picture import picture
from bayplan.report import html
from tests.integration.browser.browsers import BROWSERS, started


@pytest.fixture(scope="package", params=BROWSERS)
def page(request):
    with started(request.param) as tab:
        yield tab


@pytest.fixture
def show(page, tmp_path):
    """Draws a plan and opens it. A page that reports an error, opens a dialog or tries a request fails its test."""

    def show(size=(1440, 900), *, scripts=True, **inputs):
        file, text = tmp_path / "picture.html", html.render(picture(bayplan.Inputs(**inputs)))
        file.write_text(text if scripts else text.replace('type="module"', 'type="text/plain"'), "utf-8")
        page.visit(file.as_uri(), size, "#tally span" if scripts else "footer")
        return page

    yield show
    assert page.faults() == []
