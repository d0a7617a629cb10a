"""Take the manual's screenshot."""

import tempfile
from pathlib import Path

from bayplan import Inputs
from bayplan.planning.picture import picture
from bayplan.report import html
from tests.integration.browser.chromium import chromium, painted, visit

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "mixed"

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    file, inputs = (
        Path(folder, "plan.html"),
        Inputs(cluster=[EXAMPLE / "cluster.yaml"], apply=[EXAMPLE / "change.yaml"]),
    )
    file.write_text(html.render(picture(inputs)), "utf-8")
    page = browser.new_page(viewport={"width": 1440, "height": 860})
    visit(page, file)
    page.click("#quay [data-pod]")
    painted(page)
    page.screenshot(path=ROOT / "docs" / "picture.png")
