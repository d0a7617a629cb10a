// What is being looked at, and the events that change it.

const data = await readData();
const workloads = makeWorkloads(data.workloads);
const workloadsByRef = new Map(workloads.map((workload) => [workload.ref, workload]));

const view = {
  data,
  gauges: makeGauges(data.frames),
  shortNames: shortNames(data.nodes.map((node) => node.name)),
  step: 0,
  scene: undefined,
  namespace: "",
  workload: "", // a reference
  find: "",
  finder: makeFinder(""),
  sort: "", // a resource, or `fullest`; by name otherwise
  selected: undefined, // {kind: "pod" or "node", id}
  opener: undefined, // the element that gets the focus back when the inspector closes
  finding: undefined, // the open finding's element
  openHolds: new Set(),

  get filtering() {
    return !!(view.namespace || view.workload || view.find);
  },
  matchesWorkload: ({ namespace, ref }) =>
    (!view.namespace || namespace === view.namespace) && (!view.workload || ref === view.workload),
  matches: (pod) => view.matchesWorkload(pod.workload) && (!view.find || view.finder.pod(pod)),
  matchesNode: (node) => node.pods.some(view.matches) || (!!view.find && view.finder.node(node)),
  // What is about no one workload may bear on any.
  matchesObject: (ref) => !workloadsByRef.has(ref) || view.matchesWorkload(workloadsByRef.get(ref)),
};

function draw() {
  keepingFocus(() => {
    drawStep();
    drawBay();
    drawInspector();
    drawHighlights();
  });
  placeTabStops();
  writeLink();
}

function showStep(step) {
  openFinding();
  Object.assign(view, { step, scene: makeScene(data, workloads, step) });
  draw();
  stepButtons[step]?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Show a pod or node in the inspector; or with none, close it. */
function select(subject, opener) {
  const panel = byId("inspector");
  if (opener && !panel.contains(opener)) view.opener = opener;
  const focusWasInside = panel.contains(document.activeElement);
  const drawn = view.selected && byId("drawing").querySelector(`[data-${view.selected.kind}="${view.selected.id}"]`);
  view.selected = subject;
  drawInspector();
  drawHighlights();
  placeTabStops();
  writeLink();
  if (subject) {
    byId("side").scrollTop = panel.scrollTop = 0;
    panel.focus({ preventScroll: true });
  } else if (focusWasInside) {
    ((view.opener && standIn(view.opener, byId("drawing"))) ?? drawn ?? home()).focus();
  }
}

function filter(changes) {
  Object.assign(view, changes);
  view.finder = makeFinder(view.find);
  drawFilters();
  draw();
}

function drawFilters() {
  const option = (value, text = value) => el("option", { value }, text);
  const namespaces = [...new Set(workloads.map((workload) => workload.namespace))].sort(byName);
  const offered = workloads.filter((workload) => !view.namespace || workload.namespace === view.namespace);
  const label = (each) => option(each.ref, `${each.name} (${joined(each.kind, !view.namespace && each.namespace)})`);
  if (!byId("namespace").length) fill(byId("namespace"), option("", "all"), namespaces.map((name) => option(name)));
  if (byId("workload").dataset.of !== view.namespace) {
    fill(byId("workload"), option("", "all"), offered.sort((a, b) => a.rank - b.rank).map(label));
    byId("workload").dataset.of = view.namespace;
  }
  if (!byId("sort").length) {
    const offers = view.gauges.filter(({ resource }) => resource !== "addresses" || hasAddresses(data));
    const resources = offers.map(({ resource, title }) => option(resource, title));
    fill(byId("sort"), option("", "by name"), option("fullest", "fullest first"), resources);
  }
  byId("namespace").value = view.namespace;
  byId("workload").value = view.workload;
  byId("clear").hidden = !view.filtering;
}

function onClick(event) {
  const target = event.target.closest("button, summary");
  if (!target) return;
  const { pod, node, workload, hold } = target.dataset;
  if (pod || node) {
    select(subjectOf(target), target);
  } else if (workload) {
    const namespace = workloadsByRef.get(workload).namespace === view.namespace ? view.namespace : "";
    filter({ namespace, workload: workload === view.workload ? "" : workload });
  } else if (hold) {
    if (!view.openHolds.delete(hold)) view.openHolds.add(hold);
    draw();
  } else if (target.matches(".finding > summary")) {
    event.preventDefault();
    openFinding(view.finding === target.parentElement ? undefined : target.parentElement);
  } else if (target.matches(".more")) {
    drawHighlights();
    placeTabStops();
  }
}

function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const other = () => ((root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => (byId("theme").textContent = other() === "dark" ? "Dark" : "Light");
  byId("theme").onclick = () => {
    root.dataset.theme = other();
    label();
  };
  system.onchange = label;
  label();
}

function listen() {
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  document.addEventListener("focusin", followFocus);
  stepButtons.forEach((button, step) => (button.onclick = () => showStep(step)));
  byId("namespace").onchange = ({ target }) => filter({ namespace: target.value, workload: "" });
  byId("workload").onchange = ({ target }) => filter({ workload: target.value });
  byId("sort").onchange = ({ target }) => filter({ sort: target.value });
  byId("copy").onclick = copyLink;
  addEventListener("hashchange", () => followLink(location.hash));
  let typing;
  byId("find").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => filter({ find: target.value.trim().toLowerCase() }), 150);
  };
  byId("clear").onclick = () => {
    byId("find").value = "";
    filter({ namespace: "", workload: "", find: "" });
    byId("namespace").focus();
  };
}

document.documentElement.classList.add("drawn");
followTheme();
listen();
drawFilters();
const opened = location.hash; // drawing rewrites it
showStep(+document.body.dataset.opening);
followLink(opened);
