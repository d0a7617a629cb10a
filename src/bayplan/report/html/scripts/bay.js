// The drawing. A pool is a hull, a zone one of its holds, a node a stack and a pod a cell. Stuck pods wait on the quay.

const FEW_STACKS = 6; // they get larger cells
const MANY_STACKS = 16; // and more than these smaller ones
// Past either of these, a hold shows its totals and a node is one tile.
const MOST_STACKS = 90;
const MOST_CELLS = 4000;
const MOST_TILES = 1000; // shared among the holds
const FEWEST_TILES_PER_HOLD = 40;
const STACKS_AT_ONCE = 24;
const FULLEST_NAMED = 5;

function drawBay() {
  const { scene, filtering, matches } = view;
  const pods = scene.pods.filter(matches);
  const nodes = scene.nodes.filter(Boolean).sort((a, b) => byName(a.name, b.name));
  for (const node of nodes) node.fullest = fullestGauge(node);
  if (view.sort) nodes.sort(byFullness);
  for (const node of nodes) node.tally = tally(filtering ? node.pods.filter(matches) : node.pods);
  const fit = (these) => these.length <= MOST_STACKS && sum(these, (node) => node.pods.length) <= MOST_CELLS;
  const matching = filtering ? nodes.filter(view.matchesNode) : nodes;
  const shown = nodes.length <= STACKS_AT_ONCE && fit(nodes) ? nodes : matching;
  const stacked = fit(shown);
  const tiles = shown.length <= MOST_TILES ? Infinity : MOST_TILES / groupBy(shown, holdKey).size;
  const layout = { stacked, tiles: Math.max(Math.floor(tiles), FEWEST_TILES_PER_HOLD) };
  const hulls = some(sortedGroups(shown, "pool"), 30, "pool", ([name, own]) => hull(name, own, layout));
  fill(byId("bay"), shown.length ? hulls : el("p.quiet", filtering ? "No node matches." : "There are no nodes."));
  byId("bay").className = !stacked ? "aggregated" : cellSize(shown.length);
  drawQuay(pods.filter(isStuck));
  drawTally(matching, nodes);
  drawFullest(stacked && !view.sort ? [] : matching);
  drawLegend(pods, shown, stacked);
}

const cellSize = (stacks) => (stacks <= FEW_STACKS ? "roomy" : stacks > MANY_STACKS ? "dense" : "");
const sortedGroups = (nodes, field) => [...groupBy(nodes, (node) => node[field])].sort(([a], [b]) => byName(a, b));
const holdKey = (node) => JSON.stringify([node.pool, node.zone]);
const countOf = (nodes, what) => sum(nodes, (node) => node.tally[what]);
const moves = (nodes) => moveWords({ arrived: countOf(nodes, "arrived"), departed: countOf(nodes, "departed") });
const census = (nodes) => [count(sum(nodes, (node) => !!node.load), "node"), count(countOf(nodes, "there"), "pod")];
const hasMoves = ({ tally }) => tally.arrived + tally.departed > 0;
const isTroubled = ({ tally }) => tally.troubled > 0;
const fullness = (node) => node.fullest?.filled ?? 0;
const byFullness = (a, b) => fullness(b) - fullness(a);
const sortingGauge = () => view.gauges.find(({ resource }) => resource === view.sort);

/** The gauge that nodes are sorted by, or else this node's fullest. */
function fullestGauge(node) {
  const own = (sortingGauge() ? [sortingGauge()] : view.gauges).filter(({ resource }) => node.gauges[resource]);
  const readings = own.map(({ resource, label }) => ({ label, filled: share(node.gauges[resource]) }));
  return readings.sort((a, b) => b.filled - a.filled)[0];
}

function drawFullest(nodes) {
  const first = nodes.filter(fullness).sort(byFullness).slice(0, FULLEST_NAMED);
  const entry = (node) => el("span", nodeLink(node), ` ${node.fullest.label} ${percent(fullness(node))}`);
  fill(byId("fullest"), first.length && [el("b", "Fullest"), first.map(entry)]);
}

function drawTally(matching, nodes) {
  const present = (these) => sum(these, (node) => !!node.load && !node.unlisted);
  const where = `${view.filtering ? `${number(present(matching))} of ` : ""}${count(present(nodes), "node")}`;
  const pods = joined(`${count(countOf(nodes, "running"), "pod")} running`, moves(nodes));
  fill(byId("tally"), el("span", `${pods}; ${where}`), markCounts(matching));
}

function drawQuay(stuck) {
  const groups = [...groupBy(inStowageOrder(stuck), (pod) => `${pod.workload.ref} ${pod.status}`).values()];
  const lot = (pods) =>
    el(
      "div.lot",
      el("span", el("b", pods[0].workload.name), ` ${number(pods.length)} ${STATUS_WORDS[pods[0].status]}`),
      el("div.cells", some(pods, groups.length > 3 ? 2 : 12, "pod", podCell)),
    );
  const none = el("span.quiet", view.filtering ? "None of these pods is stuck." : "No pod is stuck.");
  const title = el("h2", "Stuck ", stuck.length && el("span.number", number(stuck.length)));
  fill(byId("quay"), title, stuck.length ? el("div.lots.roving", some(groups, 8, "workload", lot)) : none);
  byId("quay").className = stuck.length ? "occupied" : "";
}

function hull(name, nodes, layout) {
  const zones = sortedGroups(nodes, "zone");
  const types = new Set(nodes.map((node) => node.instanceType).filter(Boolean));
  const gaugeCount = view.gauges.filter(({ resource }) => total(nodes, resource)).length;
  const highest = nodes.reduce((most, node) => Math.max(most, node.pods.length), 0);
  const columns = highest > 60 ? 10 : highest > 24 ? 6 : 4;
  const hold = ([zone, own]) => {
    const content = layout.stacked ? el("div.stacks", own.map(stack)) : aggregate(own, layout.tiles);
    return el("div.hold", content, el("h3", zone || (zones.length > 1 && "no zone")));
  };
  return el(
    "section.hull",
    { "aria-label": `Pool ${name}`, "--gauges": gaugeCount, "--nodes": nodes.length, "--columns": columns },
    el("div.holds.roving", zones.map(hold)),
    el("div.keel", el("h2", name), el("span", joined(census(nodes), types.size <= 2 && [...types]))),
  );
}

/** A hold's totals, and its nodes as tiles or, once opened, as stacks. */
function aggregate(nodes, tiles) {
  const key = holdKey(nodes[0]);
  const open = view.openHolds.has(key);
  const toggle = el("button.link", { "data-hold": key, "aria-expanded": open }, open ? "Hide pods" : "Show pods");
  const totals = el(
    "div.totals",
    el("p", el("b", joined(census(nodes))), toggle),
    gauges(nodes),
    el("div.tags", joined(moves(nodes)), markCounts(nodes)),
  );
  if (open) return [totals, el("div.stacks", some(byUrgency(nodes), STACKS_AT_ONCE, "node", stack))];
  return [totals, el("div.tiles", some(nodes.length > tiles ? byUrgency(nodes) : nodes, tiles, "node", tile))];
}

/** For a list that is cut short: those in trouble, then those that change, then the fullest. A chosen order stays. */
function byUrgency(nodes) {
  if (view.sort) return nodes;
  const urgency = (node) => 8 * !!node.marks.length + 4 * isTroubled(node) + 2 * hasMoves(node) + fullness(node);
  const ranked = nodes.map((node) => [urgency(node), node]).sort(([a], [b]) => b - a);
  return ranked.map(([, node]) => node);
}

function stack(node) {
  const pods = inStowageOrder(node.pods);
  const others = pods.filter((pod) => isThere(pod) && !view.matches(pod));
  const blanks = others.slice(0, 300).map(() => el("span.cell.blank"));
  const cells = el("div.cells", some(pods.filter(view.matches), 300, "pod", podCell), blanks);
  const label = { "data-node": node.id, title: node.name, "aria-label": `Node ${joined(node.name, node.marks)}` };
  return el(
    `div.stack${node.marks.map(markClass).join("")}`,
    el("div.berth", markTags(node), taintTags(node), cells),
    el("button.node-name", label, shortName(node.name)),
    gauges([node]),
  );
}

/** Those that Kubernetes adds for a cordon or a failure have a mark already. */
function taintTags({ taints }) {
  const own = taints.filter((taint) => !/^node\.kubernetes\.io\/(unschedulable|unreachable|not-ready)/.test(taint));
  const tag = (taint) => el("span.taint", { title: taint }, `taint ${taint.replace(/^[^=]*\/|:\w+$/g, "")}`);
  return el("div.tags", own.map(tag));
}

/** A whole node as one square, filled as far as its fullest gauge. */
function tile(node) {
  const [mark, troubled, filled] = [node.marks[0], isTroubled(node), percent(fullness(node))];
  const title = joined(
    `${node.name}: ${count(node.tally.there, "pod")}`,
    node.fullest && `${node.fullest.label} ${filled} full`,
    moveWords(node.tally),
    node.marks,
    troubled && "not all pods are ready",
  );
  const classes = mark ? `.marked${markClass(mark)}` : troubled ? ".marked.not-ready" : hasMoves(node) ? ".moved" : "";
  const attributes = { "data-node": node.id, title, "aria-label": title, "--filled": filled };
  return el(`button.tile${classes}${fullness(node) >= NEARLY_FULL ? ".full" : ""}`, attributes, mark ? MARK_GLYPHS[mark] : troubled && "!");
}

function drawLegend(pods, nodes, stacked) {
  const sizes = [...groupBy(pods, (pod) => pod.workload)].map(([workload, own]) => [workload, sum(own, isThere)]);
  sizes.sort(([a, aSize], [b, bSize]) => (stacked ? 0 : bSize - aSize) || a.rank - b.rank);
  const chip = ([workload, size]) =>
    el(
      "button.chip",
      { "data-workload": workload.ref, title: workload.ref, "aria-pressed": view.workload === workload.ref },
      el(`span.cell.hue-${workload.hue}`, { "aria-hidden": "true" }, workload.code),
      workload.name,
      el("small", number(size)),
    );
  const statuses = new Set();
  for (const pod of pods) statuses.add(pod.status);
  const key = (sample, text, glyph) => el("span.key", el(`span${sample}`, { "aria-hidden": "true" }, glyph), text);
  const keys = [
    !stacked && key(".tile", `a node, filled to its ${sortingGauge()?.label ?? "fullest"} gauge`),
    !stacked && key(".tile.full", `${percent(NEARLY_FULL)} or more`),
    !stacked && nodes.some(hasMoves) && key(".tile.moved", "its pods changed"),
    !stacked && nodes.some(isTroubled) && key(".tile.marked.not-ready", "not all ready", "!"),
    Object.entries(STATUS_WORDS).map(([status, words]) => statuses.has(status) && key(`.cell.${status}`, words)),
    countOf(nodes, "arrived") && key(".cell.arrived", "arrived"),
    view.filtering && key(".cell.blank", "filtered out"),
  ];
  fill(byId("keys"), keys);
  fill(byId("legend"), some(sizes, stacked ? 24 : 12, "workload", chip));
}
