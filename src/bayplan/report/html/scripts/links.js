// The address names the step and what is open in it, as in `#step=1&pod=pod/shop/web-0`. Names are only ever compared.

const nameOf = { pod: podRef, node: (node) => node.name };
// A new pod or node may take the name of one that goes in the same step.
const isGone = { pod: (pod) => !isThere(pod), node: (node) => !node.load };

function writeLink() {
  const link = new URLSearchParams({ step: view.step });
  if (view.finding) {
    link.set("finding", view.finding.dataset.code);
    link.set("object", view.finding.dataset.object);
  }
  const { kind, id } = view.selected ?? {};
  const subject = kind && view.scene[`${kind}s`][id];
  if (subject) link.set(kind, nameOf[kind](subject));
  if (subject && isGone[kind](subject)) link.set("gone", "1");
  const hash = `#${link}`.replaceAll("%2F", "/");
  if (hash !== location.hash) history.replaceState(null, "", hash);
  byId("copy").textContent = "Copy link";
  byId("lost").hidden = true;
}

function followLink(hash) {
  const link = new URLSearchParams(hash.slice(1));
  if (!link.has("step")) return; // an ordinary anchor, or none
  const found = show(link);
  writeLink();
  byId("lost").hidden = found;
}

/** Returns whether the page has all that the link names. */
function show(link) {
  const step = stepPanels.findIndex((panel) => panel.dataset.step === link.get("step"));
  if (step < 0) return false;
  view.selected = view.opener = undefined;
  showStep(step);
  if (link.has("finding")) {
    const named = ({ dataset }) => dataset.code === link.get("finding") && dataset.object === link.get("object");
    const card = findingCards().find(named);
    if (!card) return false;
    jumpToFinding(card);
  }
  const kind = ["pod", "node"].find((each) => link.has(each));
  if (!kind) return true;
  const alike = view.scene[`${kind}s`].filter((each) => nameOf[kind](each) === link.get(kind));
  const subject = alike.find((each) => isGone[kind](each) === link.has("gone")) ?? alike[0];
  if (subject) select({ kind, id: subject.id });
  return !!subject;
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Copy it from the address bar";
  }
}
