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
const MARK_GLYPHS = { removed: "−", failed: "×", "not ready": "!", cordoned: "⊘", added: "+" };
const GAUGES = [
  { resource: "cpu", label: "CPU", title: "CPU", format: cores },
  { resource: "memory", label: "Mem", title: "Memory", format: bytes },
  { resource: "pods", label: "Pods", title: "Pod slots", format: number },
  { resource: "addresses", label: "IPs", title: "Addresses", format: number },
];
const NEARLY_FULL = 0.9;

const podName = (pod) => pod.name || `a pod of ${pod.workload.name}`;
const share = ([taken, available]) => (available ? Math.min(taken / available, 1) : +(taken > 0));
const percent = (fraction) => `${Math.floor(fraction * 100 + 1e-9)}%`;
const markClass = (mark) => `.${mark.replace(" ", "-")}`;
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

const nodeLink = (node) => el("button.link", { "data-node": node.id }, node.name);

/** Bars for these nodes together. `spelt` gives amounts in place of shares. */
function gauges(nodes, spelt = false) {
  const rows = GAUGES.map(({ resource, label, title, format }) => {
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
