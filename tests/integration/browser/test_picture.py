from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.builders import daemon_set, deployment, node, node_group, nodes, pod
from tests.cli.test_awkward_text import AWKWARD, served

EXAMPLES = Path(__file__).parents[3] / "examples"
SHOP = {"cluster": [EXAMPLES / "shop/cluster.yaml"], "apply": [EXAMPLES / "shop/change.yaml"]}
FINDING = ".chapter:not([hidden]) .finding"

# The contrast ratio of WCAG 2, between an element's text and the nearest background behind it.
CONTRAST = """(element) => {
  const linear = (c) => (c <= 0.03928 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  let behind = element;
  while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
  const pair = [light(getComputedStyle(element).color), light(getComputedStyle(behind).backgroundColor)];
  return Math.max(...pair) / Math.min(...pair);
}"""


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.id")


def test_nodes_stand_by_pool_and_zone_and_stuck_pods_wait_apart(show):
    page = show(**SHOP)
    expect(page.locator(".keel h2")).to_have_text(["edge", "general"])
    expect(page.get_by_label("Pool general").locator(".hold h3")).to_have_text([f"eu-west-1{z}" for z in "abc"])
    expect(page.locator("#bay [data-pod]:not(.departed)")).to_have_count(6)
    expect(page.locator("#quay .lot")).to_contain_text(["gateway 1 pending"])


def test_stepping_back_shows_the_cluster_before(show):
    page = show(**SHOP)
    page.locator("#steps button").first.click()
    expect(page.locator("#quay")).to_contain_text("No pod is stuck")
    expect(page.locator("#bay .arrived, #bay .departed")).to_have_count(0)
    expect(page.locator(FINDING)).to_have_count(0)


def test_a_pod_says_why_it_is_stuck_or_why_it_got_its_node(show):
    page = show(**SHOP)
    page.click("#quay [data-pod]")
    expect(page.locator("#inspector")).to_contain_text("host port 443 is held by deployment/default/gateway")
    page.click("#bay .arrived")
    expect(page.locator("#inspector table.scores")).to_contain_text("NodeResourcesFit")


def test_a_finding_lights_its_pods_and_shows_its_cure(show):
    page = show(scenario=EXAMPLES / "eks/max-pods.yaml")
    card = page.locator(FINDING, has_text="pod-without-ip")
    card.locator("summary").click()
    expect(page.locator("#bay .cell.lit")).to_have_count(5)
    expect(card.locator(".cure")).to_contain_text("Verified edit: set max-pods to 12")
    expect(page.locator("#bay").get_by_role("meter", name="Addresses")).to_have_attribute("aria-valuetext", "10 of 10")


def test_filters_narrow_the_pods_and_the_findings(show):
    other = deployment("huge", cpu="9", metadata={"namespace": "batch"})
    page = show(cluster=[*nodes(2), deployment("web", 3), deployment("api", 2), other])
    cells = page.locator("#bay [data-pod]")
    page.select_option("#namespace", "default")
    expect(cells).to_have_count(5)
    expect(page.locator(FINDING)).to_be_hidden()
    page.select_option("#workload", "deployment/default/api")
    expect(cells).to_have_count(2)
    page.click("#clear")
    expect(page.locator(FINDING)).to_be_visible()
    page.fill("#find", "web")
    expect(cells).to_have_count(3)


def test_the_keyboard_reaches_a_pod_its_why_and_the_other_step(show):
    page = show(**SHOP)
    for _ in range(10):
        if "pending" not in focused(page):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#inspector")).to_contain_text("Why it is stuck")
    page.keyboard.press("Escape")
    assert "pending" in focused(page)
    page.keyboard.press("Tab")
    assert "running on edge-1" in focused(page)
    page.keyboard.press("ArrowDown")
    assert focused(page) == "Node edge-1"
    page.keyboard.press("[")
    expect(page.locator("#steps [aria-current=step]")).to_contain_text("Before")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_in_both_themes(show, scheme):
    workloads = [deployment(f"app-{number}") for number in range(12)]
    page = show({"color_scheme": scheme}, cluster=[*nodes(2), *workloads, deployment("huge", cpu="9")])
    texts = page.locator("h1, .verdict p, .keel h2, .figure, .finding-object, footer span, #bay .cell.running").all()
    assert min(each.evaluate(CONTRAST) for each in texts) >= 4.5
    before = page.evaluate("getComputedStyle(document.body).color")
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).color") != before


def test_nothing_is_told_by_colour_alone(show):
    page = show(cluster=[*nodes(2), *(deployment(f"app-{number}") for number in range(20)), deployment("x", cpu="9")])
    assert len(set(page.locator("#bay [data-pod]").all_inner_texts())) == 20
    assert page.locator("#quay [data-pod]").evaluate("(cell) => getComputedStyle(cell, '::after').content") == '"?"'


def test_the_drawing_counts_as_the_plan_does_when_a_node_fails(show):
    page = show(cluster=[*nodes(3), daemon_set(), deployment("web", 3)], fail=["n1"])
    expect(page.locator(".verdict p")).to_contain_text("5 pods running on 3 nodes")
    expect(page.locator("#tally")).to_contain_text("5 pods running on 3 nodes")


def test_a_large_cluster_is_drawn_as_tiles_that_open(show):
    page = show(cluster=[node_group("big", 1500, zones=["a", "b"]), deployment("web", 6000)])
    expect(page.locator("#tally")).to_contain_text("6,000 pods running on 1,500 nodes")
    expect(page.locator("#bay [data-pod]")).to_have_count(0)
    page.click("#bay .tile")
    page.click("#inspector [data-pod]")
    expect(page.locator("#inspector")).to_contain_text("Why this node")
    page.click("[data-hold]")
    expect(page.locator("#bay [data-pod]").first).to_be_visible()


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show({"viewport": {"width": 390, "height": 800}}, **SHOP)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_without_scripts_the_findings_are_still_there(show):
    page = show({"java_script_enabled": False}, **SHOP)
    assert "host port 443 allows one per node" in page.inner_text("#side")


def test_text_from_the_input_stays_text(show):
    cluster = [served(node(AWKWARD, labels={"topology.kubernetes.io/zone": AWKWARD})), served(pod(AWKWARD, on=AWKWARD))]
    page = show(cluster=cluster)
    for subject in ("#bay [data-pod]", "#bay [data-node]"):
        page.click(subject)
        expect(page.locator("#inspector h2")).to_contain_text("</script><img src=x onerror=f()>")
    expect(page.locator("img, marquee")).to_have_count(0)
