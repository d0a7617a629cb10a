from pathlib import Path

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from bayplan.planning.picture import reasons
from tests.builders import ZONE, daemon_set, deployment, node, node_group, nodes, pod, stateful_set
from tests.cli.test_awkward_text import AWKWARD, served
from tests.engine.test_starting import reads, secret

EXAMPLES = Path(__file__).parents[3] / "examples"
SHOP = {"cluster": [EXAMPLES / "shop/cluster.yaml"], "apply": [EXAMPLES / "shop/change.yaml"]}
DRAIN = {"cluster": [*nodes(2), stateful_set("db", 2)], "drain": ["n1"]}
FINDING = ".step-panel:not([hidden]) .finding"
CELLS = "#bay [data-pod]"

# The least contrast ratio of WCAG 2, between an element's text and the nearest background behind it.
CONTRAST = """
const linear = (c) => (c <= 0.03928 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
const light = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => linear(c / 255));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
return Math.min(...[...document.querySelectorAll(arguments[0])].map((element) => {
  let behind = element;
  while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
  const pair = [light(getComputedStyle(element).color), light(getComputedStyle(behind).backgroundColor)];
  return Math.max(...pair) / Math.min(...pair);
}));"""


def focused(page):
    return page.run("const it = document.activeElement; return it.ariaLabel ?? (it.id || it.innerText)")


def choose(page, selector, value):
    Select(page.one(selector)).select_by_value(value)


def find(page, text):
    """The letters of the pods that it leaves."""
    if page.texts("#clear"):
        page.click("#clear")
    page.one("#find").send_keys(text)
    page.until("!document.getElementById('clear').hidden")
    return sorted(page.texts(CELLS))


def reopen(page):
    page.visit(page.driver.current_url)


def test_nodes_stand_by_pool_and_zone_and_stuck_pods_wait_apart(show):
    page = show(**SHOP)
    assert page.texts(".keel h2") == ["edge", "general"]
    assert page.texts("[aria-label='Pool general'] .hold h3") == [f"eu-west-1{zone}" for zone in "abc"]
    assert len(page.texts(f"{CELLS}:not(.departed)")) == 6
    assert "gateway 1 pending" in page.text("#quay .lot")
    page.click("#steps button")
    assert "No pod is stuck" in page.text("#quay")
    assert page.texts(f"#bay .arrived, #bay .departed, {FINDING}") == []


def test_a_pod_says_why_it_is_stuck_or_why_it_got_its_node(show):
    page = show(**SHOP)
    page.click("#quay [data-pod]")
    assert "host port 443 is held by deployment/default/gateway" in page.text("#inspector")
    page.click("#bay .arrived")
    assert "NodeResourcesFit" in page.text("#inspector table.scores")


def test_a_pod_that_has_gone_says_why_and_leads_to_its_replacement(show):
    page = show(**DRAIN)
    page.click("#bay .departed")
    name = page.text("#inspector h2")
    assert "The drain of its node evicts it." in page.text("#inspector")
    assert page.text("#inspector [data-pod]").endswith(f"{name} running on n2, arrived")
    assert "2 nodes, of which 1 cordoned" in page.text(".verdict p")
    assert "1 node drained" in page.text("#tally")


def test_a_bound_pod_says_why_it_cannot_start(show):
    page = show(cluster=[node("n1"), secret(), reads(key="token")])
    assert "api 1 unable to start" in page.text("#quay")
    page.click("#quay [data-pod]")
    assert "It is bound, but cannot start." in page.text("#inspector")
    assert "token" in page.text("#inspector")


def test_a_finding_lights_its_pods_and_shows_its_cure(show):
    page = show(scenario=EXAMPLES / "eks/max-pods.yaml")
    page.click(f"{FINDING}[data-code=pod-without-ip] summary")
    assert len(page.texts("#bay .cell.lit")) == 5
    assert "Verified edit: set max-pods to 12" in page.text(".cure")
    assert page.one("#bay [role=meter][aria-label=Addresses]").get_attribute("aria-valuetext") == "10 of 10"


def test_a_node_shows_its_gpus_taints_and_labels_and_the_part_of_its_name_that_differs(show):
    names = [f"ip-10-120-133-{last}.eu-west-1.compute.internal" for last in (101, 102)]
    taint = {"key": "example.com/only", "value": "ml", "effect": "NoSchedule"}
    gpu = node(names[0], labels={"team": "ml"}, taints=[taint], **{"nvidia.com/gpu": 4})
    page = show(cluster=[gpu, node(names[1])])
    assert page.texts(".node-name") == ["ip-10-120-133-101", "ip-10-120-133-102"]
    assert page.run("return [...document.querySelectorAll('.node-name')].every((e) => e.scrollWidth <= e.clientWidth)")
    assert page.texts(".taint") == ["taint only=ml"]
    assert page.text("#bay").count("GPU 0/4") == 1
    page.click(".node-name")
    page.click("#inspector summary")
    for said in (names[0], "team=ml", "example.com/only=ml:NoSchedule", "nvidia.com/gpu 0 of 4"):
        assert said in page.text("#inspector")


def test_drifted_nodes_are_marked_and_priced(show):
    page = show(cluster=[EXAMPLES / "karpenter/cluster.yaml"], apply=[EXAMPLES / "karpenter/nodepool.yaml"])
    assert page.texts("#bay .tag") == ["↻ to be replaced", *["↻ replaced"] * 2, *["+ added"] * 2]
    assert "replaces 2 nodes, 1 at a time; moves 4 pods; cannot replace 1 node" in page.text("#side")
    assert "a month" in page.text(".verdict p")
    page.click(".to-be-replaced .node-name")
    assert "do-not-disrupt" in page.text("#inspector")


def test_filters_narrow_the_pods_and_the_findings(show):
    other = deployment("huge", cpu="9", metadata={"namespace": "batch"})
    page = show(cluster=[*nodes(2), deployment("web", 3), deployment("api", 2), other])
    choose(page, "#namespace", "default")
    assert (len(page.texts(CELLS)), page.texts(FINDING)) == (5, [])
    choose(page, "#workload", "deployment/default/api")
    assert len(page.texts(CELLS)) == 2
    page.click("#clear")
    assert page.texts(FINDING)


def test_find_matches_names_references_zones_and_labels(show):
    db = stateful_set("db", nodeSelector={ZONE: "north"})
    web = deployment("web", 2, nodeSelector={ZONE: "south"})
    page = show(cluster=[node("n1", zone="north", labels={"disk": "ssd"}), node("n2", zone="south"), db, web])
    for text in ("web", "deploy/web", "deployment/default/web", "South", "node/n2"):
        assert find(page, text) == ["We", "We"], text
    for text in ("sts/db", "pod/default/db-0", "disk=ssd"):
        assert find(page, text) == ["Db"], text
    assert find(page, "sts/web") == []


def test_the_keyboard_reaches_a_pod_its_why_and_the_other_step(show):
    page = show(**SHOP)
    page.press("/", Keys.TAB, Keys.TAB, Keys.ENTER)
    assert "Why it is stuck" in page.text("#inspector")
    page.press(Keys.ESCAPE)
    assert "pending" in focused(page)
    page.press(Keys.TAB)
    assert "running on edge-1" in focused(page)
    page.press(Keys.ARROW_DOWN)
    assert focused(page) == "Node edge-1"
    page.press("[")
    assert page.text("#steps [aria-current=step]").startswith("Before")
    assert focused(page) == "Node edge-1"


def test_the_focus_outlasts_stepping_with_details_open(show):
    page = show(**SHOP)
    page.click(".node-name")
    page.press("[", Keys.ESCAPE)
    assert focused(page) == "Node edge-1"
    page.press("]")
    page.click("#quay [data-pod]")
    page.press("[")  # the pod is not there yet
    assert focused(page).startswith("Before")
    page.click("#steps button:last-child")
    page.press(Keys.ESCAPE)
    page.click(f"{FINDING} summary")
    page.press(Keys.TAB, Keys.ESCAPE)
    assert page.run("return document.activeElement.matches('.finding:not([open]) > summary')")


def test_the_address_points_at_a_step_or_a_finding(show):
    page = show(**SHOP)
    page.click(f"{FINDING} summary")
    opened = page.text(".finding[open]")
    reopen(page)
    assert page.text(".finding[open]") == opened != ""
    page.click("#steps button")
    reopen(page)
    assert page.text("#steps [aria-current=step]").startswith("Before")


def test_a_link_tells_a_pod_from_its_namesake_and_says_when_it_leads_nowhere(show):
    page = show(**DRAIN)
    for cell, status in (("#bay .departed", "departed"), ("#bay .arrived", "running, arrived")):
        page.click(cell)
        reopen(page)
        assert page.texts("#inspector dd")[0] == status
    assert page.texts("#lost") == []
    page.run("location.hash = 'step=1&pod=pod/default/none'")
    page.until("!document.getElementById('lost').hidden")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_stands_out_in_both_themes(show, theme):
    page = show(cluster=[*nodes(2), *(deployment(f"app-{n}") for n in range(12)), deployment("huge", cpu="9")])
    if page.text("#theme").lower() == theme:
        page.click("#theme")
    ink = {"light": "rgb(22, 32, 46)", "dark": "rgb(230, 235, 242)"}[theme]
    assert page.run("return getComputedStyle(document.body).color") == ink
    assert page.run(CONTRAST, "h1, .verdict p, .keel h2, .figure, .finding-object, footer span, #bay .running") >= 4.5


def test_nothing_is_told_by_colour_alone(show):
    page = show(cluster=[*nodes(2), *(deployment(f"app-{number}") for number in range(20)), deployment("x", cpu="9")])
    assert len(set(page.texts(CELLS))) == 20
    assert page.run("return getComputedStyle(arguments[0], '::after').content", page.one("#quay [data-pod]")) == '"?"'


def test_the_drawing_counts_as_the_plan_does_when_a_node_fails(show):
    page = show(cluster=[*nodes(3), daemon_set(), deployment("web", 3)], fail=["n1"])
    assert "5 pods running, none stuck; 3 nodes, of which 1 down" in page.text(".verdict p")
    assert page.text("#tally").startswith("5 pods running")


def test_the_fullest_of_many_nodes_stands_out_and_sorts_first(show):
    crowd = [pod(f"small-{number}", on="n90") for number in range(3)]
    page = show(cluster=[*nodes(100), pod("large", on="n77", cpu="3800m"), *crowd])
    assert page.text("#fullest").startswith("Fullest n77 CPU 95% n90 CPU 7%")
    assert page.one("#bay .tile.full").get_attribute("title").startswith("n77:")
    for resource, first in (("", "n1:"), ("cpu", "n77:"), ("pods", "n90:")):
        choose(page, "#sort", resource)
        assert page.one("#bay .tile").get_attribute("title").startswith(first)


def test_a_large_cluster_is_drawn_as_tiles_that_open(show, monkeypatch):
    monkeypatch.setattr(reasons, "MOST_EXPLAINED", 0)
    page = show(cluster=[node_group("big", 1500, zones=["a", "b"]), deployment("web", 3000)])
    assert page.text("#tally") == "3,000 pods running; 1,500 nodes"
    assert page.one("#data").get_attribute("type") == "application/gzip"
    assert page.texts(CELLS) == []
    page.click("#bay .tile")
    page.click("#inspector [data-pod]")
    assert f"bayplan why pod/default/{page.text('#inspector h2')}" in page.text("#inspector")
    page.click("[data-hold]")
    assert page.texts(CELLS)


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show((390, 800), **SHOP)
    assert page.run("return document.documentElement.scrollWidth") <= 390


def test_without_scripts_the_findings_are_still_there(show):
    page = show(scripts=False, **SHOP)
    assert "host port 443 allows one per node" in page.text("#side")
    assert page.texts("#drawing") == []


def test_text_from_the_input_stays_text_in_the_page_and_its_links(show):
    awkward = node(AWKWARD, labels={ZONE: AWKWARD, AWKWARD: "x"}, **{f"gpu/{AWKWARD}": 1})
    page = show(cluster=[served(awkward), served(pod(AWKWARD, on=AWKWARD))])
    for subject in (CELLS, "#bay [data-node]"):
        page.click(subject)
        reopen(page)
        assert "</script><img src=x onerror=f()>" in page.text("#inspector h2")
        assert page.run("return document.querySelectorAll('img, marquee').length") == 0
