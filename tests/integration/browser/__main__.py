"""Take the manual's screenshot."""

import tempfile
from pathlib import Path

from bayplan import Inputs
from bayplan.planning.picture import picture
from bayplan.report import html
from tests.integration.browser.browsers import started

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "mixed"

with tempfile.TemporaryDirectory() as folder, started("chromium") as page:
    file, inputs = (
        Path(folder, "plan.html"),
        Inputs(cluster=[EXAMPLE / "cluster.yaml"], apply=[EXAMPLE / "change.yaml"]),
    )
    file.write_text(html.render(picture(inputs)), "utf-8")
    page.visit(file.as_uri(), (1440, 860))
    page.click("#quay [data-pod]")
    page.painted()
    page.screenshot(ROOT / "docs" / "picture.png")
