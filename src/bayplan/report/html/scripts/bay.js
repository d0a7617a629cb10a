// The drawing. A pool is a hull, a zone one of its holds, a node a stack, and a pod a cell. Stuck pods wait on the quay.

// Past these, a node is one tile and a hold shows its totals.
const MOST_STACKS = 90;
const MOST_CELLS = 4000;
const STACKS_AT_ONCE = 24;
const TILES_AT_ONCE = 400;

function drawBay() {
  const { scene, filtering, matches } = view;
  const nodes = scene.nodes.filter(Boolean).sort((a, b) => byName(a.name, b.name));
  const pods = scene.pods.filter(matches);
  const fits = (these) => these.length <= MOST_STACKS && sum(these, (node) => node.pods.length) <= MOST_CELLS;
  const shown = filtering && !fits(nodes) ? nodes.filter(view.matchesNode) : nodes;
  const pools = [...groupBy(shown, (node) => node.pool)].sort(([a], [b]) => byName(a, b));
  const stacked = fits(shown);
  const empty = el("p.quiet", filtering ? "No node has such a pod." : "There are no nodes.");
  fill(byId("bay"), pools.length ? some(pools, 30, "pool", ([name, own]) => hull(name, own, stacked)) : empty);
  byId("bay").className = stacked ? "" : "aggregated";
  drawQuay(pods.filter(isStuck));
  drawTally(pods, shown, nodes);
  drawLegend(pods, shown, stacked);
}

function drawTally(pods, shown, nodes) {
  const present = (these) => sum(these, (node) => !!node.load && !node.unlisted);
  const placed = sum(pods, (pod) => pod.status === "running" || pod.status === "unready");
  const where = view.filtering ? shown.filter(view.matchesNode) : nodes;
  const of = view.filtering ? `${number(present(where))} of ` : "";
  const text = joined(`${count(placed, "pod")} running on ${of}${count(present(nodes), "node")}`, movesOf(pods));
  fill(byId("tally"), el("span", text), markCounts(nodes));
}

function drawQuay(stuck) {
  const groups = [...groupBy(inStowageOrder(stuck), (pod) => `${pod.workload.ref} ${pod.status}`).values()];
  const lot = (pods) =>
    el(
      "div.lot",
      el("div.cells", some(pods, groups.length > 4 ? 12 : 60, "pod", podCell)),
      el("span", el("b", pods[0].workload.name), ` ${number(pods.length)} ${STATUS_WORDS[pods[0].status]}`),
    );
  const none = el("span.quiet", view.filtering ? "None of these pods is stuck." : "No pod is stuck.");
  const title = el("h2", "Stuck", stuck.length && el("span.number", number(stuck.length)));
  fill(byId("quay"), title, stuck.length ? el("div.lots.roving", some(groups, 12, "workload", lot)) : none);
  byId("quay").className = stuck.length ? "occupied" : "";
}

function hull(name, nodes, stacked) {
  const zones = [...groupBy(nodes, (node) => node.zone)].sort(([a], [b]) => byName(a, b));
  const types = new Set(nodes.map((node) => node.instanceType).filter(Boolean));
  const facts = joined(census(nodes), types.size <= 2 && [...types]);
  const rows = GAUGES.filter(({ resource }) => total(nodes, resource)).length;
  const holds = zones.map(([zone, own]) => hold(zone || (zones.length > 1 ? "no zone" : ""), own, stacked));
  return el(
    "section.hull",
    { "aria-label": `Pool ${name}`, "--gauges": rows },
    el("div.holds.roving", holds),
    el("div.keel", el("h2", name), el("span", facts)),
  );
}

function census(nodes) {
  const pods = sum(nodes, (node) => sum(node.pods, (pod) => isThere(pod) && view.matches(pod)));
  return [count(sum(nodes, (node) => !!node.load), "node"), count(pods, "pod")];
}

function hold(zone, nodes, stacked) {
  const key = JSON.stringify([nodes[0].pool, zone]);
  const open = stacked || view.openHolds.has(key);
  // A long list is cut short, so what changed must lead it.
  const ordered = stacked ? nodes : [...nodes].sort((a, b) => urgency(b) - urgency(a));
  const content = open
    ? el("div.stacks", some(ordered, stacked ? MOST_STACKS : STACKS_AT_ONCE, "node", stack))
    : el("div.tiles", some(nodes.length > TILES_AT_ONCE ? ordered : nodes, TILES_AT_ONCE, "node", tile));
  const label = el("h3", zone);
  if (stacked) return el("div.hold", content, label);
  const toggle = { "data-hold": key, "aria-expanded": open, tabindex: -1 };
  const moves = movesOf(nodes.flatMap((node) => node.pods.filter(view.matches)));
  const totals = el(
    "div.totals",
    el("p", el("span", joined(census(nodes), moves)), el("button.link", toggle, open ? "Hide pods" : "Show pods")),
    el("div.tags", markCounts(nodes)),
    gauges(nodes),
  );
  return el(`div.hold${open ? ".open" : ""}`, totals, content, label);
}

const isTroubled = (node) => node.pods.some((pod) => pod.status !== "running" && isThere(pod));
const hasMoves = (node) => node.pods.some((pod) => pod.arrived || !isThere(pod));
const urgency = (node) => (node.urgency ??= 4 * !!node.marks.length + 2 * isTroubled(node) + hasMoves(node));

function stack(node) {
  const cells = el("div.cells", some(inStowageOrder(node.pods), 300, "pod", podCell));
  const label = { "data-node": node.id, title: node.name, "aria-label": `Node ${joined(node.name, node.marks)}` };
  const name = el("button.node-name", { ...label, tabindex: -1 }, el("span", node.name));
  const tags = el("div.tags", node.marks.map((mark) => markTag(mark)));
  const columns = node.pods.length > 80 ? 10 : node.pods.length > 30 ? 6 : 4;
  const classes = node.marks.map(markClass).join("");
  return el(`div.stack${classes}`, { "--columns": columns }, tags, cells, name, gauges([node]));
}

/** A whole node as one square, filled as far as its fullest gauge. */
function tile(node) {
  const filled = Math.max(0, ...GAUGES.map(({ resource }) => share(node.load?.[resource] ?? [0, 0])));
  const [mark, troubled] = [node.marks[0], isTroubled(node)];
  const title = joined(
    `${node.name}: ${count(sum(node.pods, isThere), "pod")}, ${percent(filled)} full`,
    movesOf(node.pods),
    node.marks,
    troubled && "not all pods are ready",
  );
  const classes = mark ? markClass(mark) : troubled ? ".not-ready" : hasMoves(node) ? ".moved" : "";
  const attributes = { "data-node": node.id, title, "aria-label": title, tabindex: -1, "--filled": percent(filled) };
  return el(`button.tile${classes}`, attributes, mark ? MARK_GLYPHS[mark] : troubled && "!");
}

function drawLegend(pods, nodes, stacked) {
  const sizes = [...groupBy(pods, (pod) => pod.workload)].map(([workload, own]) => [workload, sum(own, isThere)]);
  const chip = ([workload, size]) =>
    el(
      "button.chip",
      { "data-workload": workload.ref, title: workload.ref, "aria-pressed": view.workload === workload.ref },
      swatch(workload),
      workload.name,
      el("small", number(size)),
    );
  sizes.sort(([a, aSize], [b, bSize]) => (stacked ? 0 : bSize - aSize) || a.rank - b.rank);
  const statuses = new Set(pods.map((pod) => pod.status));
  const key = (sample, text, glyph) => el("span.key", el(`span${sample}`, { "aria-hidden": "true" }, glyph), text);
  const keys = [
    pods.some((pod) => pod.arrived) && key(".cell.arrived", "arrived in this step"),
    Object.entries(STATUS_WORDS).map(([status, words]) => statuses.has(status) && key(`.cell.${status}`, words)),
    !stacked && key(".tile", "a node, filled as far as its fullest gauge"),
    !stacked && nodes.some(hasMoves) && key(".tile.moved", "its pods changed"),
    !stacked && nodes.some(isTroubled) && key(".tile.not-ready", "not all is ready", "!"),
  ];
  fill(byId("legend"), el("div.chips.roving", some(sizes, stacked ? 40 : 12, "workload", chip)), el("div.keys", keys));
}
