// The small pieces that the drawing, the inspector and the findings share.

const STATUS_WORDS = {
  running: "running",
  unready: "not ready",
  terminating: "terminating",
  "no-address": "without an address",
  "not-started": "unable to start",
  pending: "pending",
  "not-created": "not created",
  departed: "departed",
};
const MARK_GLYPHS = {
  removed: "−",
  replaced: "↻",
  failed: "×",
  "not ready": "!",
  "drain blocked": "!",
  "to be replaced": "↻",
  "to be removed": "−",
  drained: "⊘",
  cordoned: "⊘",
  added: "+",
};
const COMMON_GAUGES = [
  { resource: "cpu", label: "CPU", title: "CPU", format: cores },
  { resource: "memory", label: "Mem", title: "Memory", format: bytes },
  { resource: "pods", label: "Pods", title: "Pod slots", format: number },
  { resource: "addresses", label: "IPs", title: "Addresses", format: number },
];
const NEARLY_FULL = 0.9;

/** The common gauges, and one for each extended resource that a node ever has. */
function makeGauges(frames) {
  const names = new Set(frames.flatMap(({ loads }) => loads.flatMap(({ extended }) => extended.map(([name]) => name))));
  const extended = (resource) => {
    const label = resource.endsWith("/gpu") ? "GPU" : resource.split("/").pop();
    return { resource, label, title: resource, format: number };
  };
  return [...COMMON_GAUGES, ...[...names].sort().map(extended)];
}

const shortName = (name) => view.shortNames.get(name) ?? name;
const podRef = (pod) => (pod.name ? `pod/${pod.workload.namespace}/${pod.name}` : pod.workload.ref);
const podName = (pod) => pod.name || `a pod of ${pod.workload.name}`;
const share = ([taken, available]) => (available ? Math.min(taken / available, 1) : +(taken > 0));
const percent = (fraction) => `${Math.floor(fraction * 100 + 1e-9)}%`;
const markClass = (mark) => `.${mark.replaceAll(" ", "-")}`;
const markTag = (mark, text = mark) => el(`span.tag${markClass(mark)}`, `${MARK_GLYPHS[mark]} ${text}`);
const markTags = (node) => el("div.tags", node.marks.map((mark) => markTag(mark)));

function podWords(pod) {
  const where = pod.node ? ` ${isThere(pod) ? "on" : "from"} ${pod.node.name}` : "";
  return joined(STATUS_WORDS[pod.status] + where, pod.arrived && "arrived");
}

const podClasses = (pod) => `.cell.hue-${pod.workload.hue}.${pod.status}${pod.arrived ? ".arrived" : ""}`;

function podCell(pod) {
  const title = `${podName(pod)} (${pod.workload.ref}), ${podWords(pod)}`;
  return el(`button${podClasses(pod)}`, { "data-pod": pod.id, title, "aria-label": title }, pod.workload.code);
}

/** A line of a list, which names the pod in full. */
function podRow(pod) {
  const cell = el(`span${podClasses(pod)}`, { "aria-hidden": "true" }, pod.workload.code);
  return el("button.row", { "data-pod": pod.id }, cell, el("span", podName(pod), el("small", podWords(pod))));
}

const nodeLink = (node) => el("button.link", { "data-node": node.id, title: node.name }, shortName(node.name));

/** Bars for these nodes together. `spelt` gives amounts in place of shares. */
function gauges(nodes, spelt = false) {
  const rows = view.gauges.map(({ resource, label, title, format }) => {
    const gauge = total(nodes, resource);
    if (!gauge) return null;
    const [filled, amounts] = [share(gauge), gauge.map(format)];
    const brief = format === number && nodes.length === 1 ? amounts.join("/") : percent(filled);
    const meter = {
      role: "meter",
      "aria-label": title,
      "aria-valuenow": Math.round(filled * 100),
      "aria-valuetext": amounts.join(" of "),
      title: `${title}: ${amounts.join(" of ")}`,
    };
    const bar = el("span.bar", { "--filled": percent(filled) });
    const figure = el("span.figure", spelt ? amounts.join(" of ") : brief);
    const name = el("span", spelt ? title : label);
    return el(`div.gauge${filled >= NEARLY_FULL ? ".full" : ""}`, meter, name, bar, figure);
  });
  return el("div.gauges", rows);
}

const moveWords = ({ arrived, departed }) => [
  arrived && `${number(arrived)} arrived`,
  departed && `${number(departed)} departed`,
];

function markCounts(nodes) {
  const amounts = Object.keys(MARK_GLYPHS).map((mark) => [mark, sum(nodes, (node) => node.marks.includes(mark))]);
  return amounts.filter(([, amount]) => amount).map(([mark, amount]) => markTag(mark, `${count(amount, "node")} ${mark}`));
}
