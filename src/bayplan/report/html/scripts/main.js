// What is being looked at, and the events that change it.

const data = await readData();
const workloads = makeWorkloads(data.workloads);
const workloadsByRef = new Map(workloads.map((workload) => [workload.ref, workload]));

const view = {
  data,
  step: 0,
  scene: undefined,
  namespace: "",
  workload: "", // a reference
  find: "",
  selected: undefined, // {kind: "pod" or "node", id}
  opener: undefined, // the element that gets the focus back when the inspector closes
  finding: undefined, // the open finding's element
  openHolds: new Set(),

  get filtering() {
    return !!(view.namespace || view.workload || view.find);
  },
  matchesWorkload: ({ namespace, ref }) =>
    (!view.namespace || namespace === view.namespace) && (!view.workload || ref === view.workload),
  matches: (pod) =>
    view.matchesWorkload(pod.workload) &&
    (!view.find || [pod.name, pod.workload.name, pod.node?.name].some((name) => name?.includes(view.find))),
  matchesNode: (node) => node.pods.some(view.matches) || (!!view.find && node.name.includes(view.find)),
  // What is about no one workload may bear on any.
  matchesObject: (ref) => !workloadsByRef.has(ref) || view.matchesWorkload(workloadsByRef.get(ref)),
};

function draw() {
  drawStory();
  drawBay();
  drawInspector();
  drawHighlights();
  placeTabStops();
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
  view.selected = subject;
  drawInspector();
  drawHighlights();
  placeTabStops();
  if (subject) {
    byId("side").scrollTop = panel.scrollTop = 0;
    panel.focus({ preventScroll: true });
  } else if (focusWasInside) {
    view.opener?.focus();
  }
}

function filter(changes) {
  Object.assign(view, changes);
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
  byId("namespace").value = view.namespace;
  byId("workload").value = view.workload;
  byId("clear").hidden = !view.filtering;
}

/** Drawing makes new elements, so the focus must find the one that stands for the same thing. */
function refocus(name, value) {
  [...document.querySelectorAll(`#drawing [data-${name}]`)].find((each) => each.dataset[name] === value)?.focus();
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
    refocus("workload", workload);
  } else if (hold) {
    if (!view.openHolds.delete(hold)) view.openHolds.add(hold);
    draw();
    refocus("hold", hold);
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
showStep(+document.body.dataset.opening);
