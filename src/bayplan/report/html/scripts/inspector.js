// The panel that says why a pod is where it is, or what a node holds.

const STATUS_NOTES = {
  unready: "It is bound, but not ready.",
  terminating: "It is being deleted, and holds its place until its node lets it go.",
};

function drawInspector() {
  const [panel, { kind, id } = {}] = [byId("inspector"), view.selected];
  const subject = kind && view.scene[`${kind}s`][id];
  panel.hidden = !subject;
  if (!subject) return;
  const close = el("button.close", { "aria-label": "Close", onclick: () => select() }, "×");
  fill(panel, close, kind === "pod" ? aboutPod(subject) : aboutNode(subject));
}

function aboutPod(pod) {
  const { workload, batch, node } = pod;
  const requests = joined(batch.cpu && `${cores(batch.cpu)} CPU`, batch.memory && `${bytes(batch.memory)} memory`);
  const status = joined(STATUS_WORDS[pod.status], pod.arrived && "arrived", batch.outdated && "of an older template");
  const note = node?.marks.includes("failed") && isThere(pod) ? "Its node has failed." : "";
  return [
    el("header", el(`span${podClasses(pod)}`, { "aria-hidden": "true" }, workload.code), el("h2", podName(pod))),
    facts({
      Status: el(isStuck(pod) ? "strong.trouble" : "span", status),
      Workload: el("button.link", { "data-workload": workload.ref }, workload.ref),
      Node: node && nodeLink(node),
      Requests: pod.name && (requests || "no CPU or memory"),
    }),
    pod.status in STATUS_NOTES && el("p", `${note} ${STATUS_NOTES[pod.status]}`),
    pod.departure || !isThere(pod) ? whyItGoes(pod) : reasonFor(pod, view.data.reasons[batch.why]),
    findingsAbout((concern) => concern.pods.includes(pod.id)),
  ];
}

function whyItGoes({ departure }) {
  if (!departure) return [el("h3", "Why it goes"), el("p", "It was terminating already, and its node lets it go.")];
  const successors = departure.successors.map((id) => view.scene.pods[id]);
  const several = `Its workload's pods are interchangeable, and ${number(successors.length)} are new in this step.`;
  return [
    el("h3", "Why it goes"),
    el("p", departure.why),
    el("h3", "What replaces it"),
    successors.length !== 1 && el("p", successors.length ? several : "Nothing does."),
    successors.length && el("div.rows.roving", some(successors, 8, "pod", podRow)),
  ];
}

function reasonFor(pod, { summary, message, refusals = [], ranking }) {
  const refusal = ({ nodes, details }) => el("li", el("b", nodes), details.map((detail) => el("small", detail)));
  const leftOut = ["Too many pods to explain each. With the same inputs, run ", el("code", `bayplan why ${podRef(pod)}`)];
  return [
    el("h3", isStuck(pod) ? "Why it is stuck" : "Why this node"),
    el("p", summary || leftOut),
    ranking && scoreTable(ranking),
    refusals.length && [ranking && el("h3", "Nodes that did not fit"), el("ul.refusals", refusals.map(refusal))],
    message && el("p.event", el("b", "Predicted event "), message),
  ];
}

function scoreTable({ plugins, candidates, ties }) {
  const row = (name, values, classes = new Set(values).size > 1 ? "" : ".quiet") =>
    el(`tr${classes}`, el("th", { scope: "row" }, name), values.map((value) => el("td", String(value))));
  const heading = ({ node, role }) => el("th", { scope: "col", title: node }, shortName(node), el("small", role));
  const wrappable = (plugin) => plugin.split(/(?=[A-Z])/).map((word) => [word, el("wbr")]);
  const rows = plugins.map((plugin, index) => row(wrappable(plugin), candidates.map(({ scores }) => scores[index])));
  return [
    el(
      "table.scores",
      el("thead", el("tr", el("th", { scope: "col" }, "Score"), candidates.map(heading))),
      el("tbody", rows, row("Total", candidates.map(({ scores }) => sum(scores, Number)), ".total")),
    ),
    ties > 1 && el("p.quiet", `${number(ties)} nodes tie for the best score; chance decides among them.`),
  ];
}

function aboutNode(node) {
  const { load, pods } = node;
  const line = (text) => el("div", text);
  return [
    el("header", el("h2", node.name)),
    markTags(node),
    node.fate?.causes.length && el("ul.bullets", node.fate.causes.map((cause) => el("li", cause))),
    node.unlisted && el("p", "Pods name this node, but the input lacks it."),
    facts({
      Pool: node.pool,
      Zone: node.zone,
      Type: node.instanceType,
      Taints: node.taints.length && node.taints.map(line),
      Addresses: load && !load.addresses && "no limit is known",
    }),
    gauges([node], true),
    node.labels.length && el("details.labels", el("summary", count(node.labels.length, "label")), node.labels.map(line)),
    findingsAbout((concern) => concern.nodes.includes(node.id)),
    el("h3", joined(count(sum(pods, isThere), "pod"), moveWords(tally(pods)))),
    el("div.rows.roving", some(inStowageOrder(pods), 120, "pod", podRow)),
  ];
}

function facts(values) {
  return el("dl", Object.entries(values).map(([name, value]) => value && [el("dt", name), el("dd", value)]));
}

function findingsAbout(applies) {
  const cards = findingCards().filter((card) => applies(view.scene.concerns[card.dataset.finding]));
  const link = (card) => {
    const head = card.querySelector(".finding-head").cloneNode(true);
    return el("button.row", { onclick: () => jumpToFinding(card) }, head);
  };
  return cards.length && [el("h3", "Findings"), el("div.rows", cards.map(link))];
}
