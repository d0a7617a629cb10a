// The small pieces that the drawing, the inspector and the findings share.

const STATUS_WORDS = {
  running: "running",
  unready: "not ready",
  terminating: "terminating",
  "no-address": "without an address",
  pending: "pending",
  "not-created": "not created",
  left: "left",
};
const MARK_GLYPHS = { removed: "−", failed: "×", "not ready": "!", cordoned: "‖", added: "+" };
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
const swatch = (workload) => el(`span.cell.hue-${workload.hue}`, { "aria-hidden": "true" }, workload.code);
const markClass = (mark) => `.${mark.replace(" ", "-")}`;
const markTag = (mark, text = mark) => el(`span.tag${markClass(mark)}`, `${MARK_GLYPHS[mark]} ${text}`);

function podWords(pod) {
  const where = pod.node ? (isThere(pod) ? ` on ${pod.node.name}` : ` ${pod.node.name}`) : "";
  return joined(STATUS_WORDS[pod.status] + where, pod.arrived && "arrived in this step");
}

const podClasses = (pod) => `.cell.hue-${pod.workload.hue}.${pod.status}${pod.arrived ? ".arrived" : ""}`;

function podCell(pod) {
  const title = `${podName(pod)} (${pod.workload.ref}), ${podWords(pod)}`;
  const classes = podClasses(pod) + (view.matches(pod) ? "" : ".filtered-out");
  return el(`button${classes}`, { "data-pod": pod.id, title, "aria-label": title, tabindex: -1 }, pod.workload.code);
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
    return el(`div.gauge${filled >= NEARLY_FULL ? ".full" : ""}`, meter, el("span", spelt ? title : label), bar, figure);
  });
  return el("div.gauges", rows);
}

function movesOf(pods) {
  const [arrived, left] = [sum(pods, (pod) => pod.arrived), sum(pods, (pod) => !isThere(pod))];
  return [arrived && `${number(arrived)} arrived`, left && `${number(left)} left`];
}

function markCounts(nodes) {
  const amounts = Object.keys(MARK_GLYPHS).map((mark) => [mark, sum(nodes, (node) => node.marks.includes(mark))]);
  return amounts.filter(([, amount]) => amount).map(([mark, amount]) => markTag(mark, `${number(amount)} ${mark}`));
}
