// The steps and findings are in the page already. This shows one step's, and ties them to the drawing.

const LINES_AT_ONCE = 8;

const stepPanels = [...document.querySelectorAll(".step-panel")];
const stepButtons = [...document.querySelectorAll("#steps button")];
const findingCards = () => [...stepPanels[view.step].querySelectorAll(".finding")];
const concernOf = (card) => view.scene.concerns[card.dataset.finding];

function drawStep() {
  stepPanels.forEach((panel, step) => (panel.hidden = step !== view.step));
  stepButtons.forEach((button, step) => button.setAttribute("aria-current", step === view.step && "step"));
  for (const listing of document.querySelectorAll("#side .listing")) shorten(listing, LINES_AT_ONCE);
}

/** Hide the lines that the filters rule out, and all but the first few of the rest. */
function shorten(listing, most) {
  const lines = [...listing.children];
  const wanted = lines.filter((line) => view.matchesObject(line.dataset.object));
  const shown = new Set(wanted.filter((line, index) => index < most || line === view.finding));
  for (const line of lines) line.hidden = !shown.has(line);
  listing.hidden = !shown.size;
  const onclick = () => {
    shorten(listing, Infinity);
    const first = wanted[most].querySelector("summary") ?? Object.assign(wanted[most], { tabIndex: -1 });
    first.focus();
  };
  const filtered = lines.length - wanted.length;
  listing.parentElement.querySelector(".shortened")?.remove();
  listing.after(
    el(
      "p.shortened",
      wanted.length > shown.size && el("button.more", { onclick }, `${number(wanted.length - shown.size)} more`),
      filtered && el("span.quiet", `${number(filtered)} hidden by the filters`),
    ),
  );
}

/** Open one finding and light up what it is about; or with none, close it. */
function openFinding(card) {
  if (view.finding?.contains(document.activeElement)) view.finding.querySelector("summary").focus();
  if (view.finding) view.finding.open = false;
  view.finding = card;
  if (card) {
    const { pods, nodes } = concernOf(card);
    const list = (kind, ids, container, draw) => {
      const found = ids.map((id) => view.scene[`${kind}s`][id]).filter(Boolean);
      return found.length && [el("h3", count(found.length, kind)), el(container, some(found, 5, kind, draw))];
    };
    const lists = [list("node", nodes, "div.links", nodeLink), list("pod", pods, "div.rows", podRow)];
    fill(card.querySelector(".concerned"), lists);
    card.open = true;
  }
  writeLink();
  drawHighlights();
}

function jumpToFinding(card) {
  select();
  card.hidden = card.parentElement.hidden = false;
  openFinding(card);
  card.querySelector("summary").focus();
}

function drawHighlights() {
  const concern = view.finding ? concernOf(view.finding) : { pods: [], nodes: [] };
  const lit = { pod: new Set(concern.pods), node: new Set(concern.nodes) };
  const hosts = new Set(concern.pods.map((id) => view.scene.pods[id]?.node?.id));
  const { kind: selectedKind, id: selectedId } = view.selected ?? {};
  const selectedHost = selectedKind === "pod" ? view.scene.pods[selectedId]?.node?.id : undefined;
  byId("drawing").classList.toggle("spotlit", lit.pod.size > 0);
  for (const element of byId("drawing").querySelectorAll("[data-pod], [data-node]")) {
    const { kind, id } = subjectOf(element);
    const isTile = element.classList.contains("tile");
    element.classList.toggle("lit", lit[kind].has(id) || (isTile && hosts.has(id)));
    const selected = (kind === selectedKind && id === selectedId) || (isTile && id === selectedHost);
    element.classList.toggle("selected", selected);
  }
}

function subjectOf({ dataset }) {
  return "pod" in dataset ? { kind: "pod", id: +dataset.pod } : { kind: "node", id: +dataset.node };
}
