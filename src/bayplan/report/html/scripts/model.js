// The data of results/picture.py, as objects that refer to each other.

const NOWHERE = -1;
const HUES = 12;
const STUCK = ["pending", "no-address", "not-started", "not-created"];

async function readData() {
  const { type, textContent } = byId("data");
  if (type === "application/json") return JSON.parse(textContent);
  const binary = atob(textContent);
  const packed = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) packed[index] = binary.charCodeAt(index);
  return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Each gets a colour, and letters that no other has. */
function makeWorkloads(refs) {
  const workloads = refs.map((ref) => {
    const [kind, namespace, ...name] = ref.split("/");
    return { ref, kind, namespace, name: name.join("/") || namespace };
  });
  const taken = new Set();
  let spare = parseInt("AA", 36);
  const nextSpare = () => {
    const code = (spare++).toString(36).toUpperCase();
    return taken.has(code) ? nextSpare() : code;
  };
  [...workloads].sort((a, b) => byName(a.name, b.name) || byName(a.ref, b.ref)).forEach((workload, rank) => {
    const words = workload.name.toLowerCase().match(/[a-z0-9]+/g) ?? ["x"];
    const seconds = [...words.slice(1).map((word) => word[0]), ...words.join("").slice(1), ..."123456789"];
    const free = seconds.map((second) => words[0][0].toUpperCase() + second).find((code) => !taken.has(code));
    Object.assign(workload, { rank, hue: rank % HUES, code: free ?? nextSpare() });
    taken.add(workload.code);
  });
  return workloads;
}

/** Cloud names share a long domain, as in `ip-10-0-1-7.ec2.internal`. It is left off where the rest is unique. */
function shortNames(names) {
  const hosts = groupBy(new Set(names), (name) => name.match(/^[^.]*[a-z][^.]*/i)?.[0] ?? name);
  return new Map([...hosts].flatMap(([host, own]) => own.map((name) => [name, own.length > 1 ? name : host])));
}

/** A frame holds only what changed, so play them up to this one. */
function replay(data, step) {
  const [loads, batchOf, nodeOf] = [[], new Array(data.pods.length), new Int32Array(data.pods.length)];
  for (const frame of data.frames.slice(0, step + 1)) {
    for (const load of frame.loads) loads[load.node] = load;
    for (const node of frame.removed) loads[node] = undefined;
    for (const pod of frame.gone) batchOf[pod] = undefined;
    for (const batch of frame.batches) {
      batch.pods.forEach((pod, index) => {
        batchOf[pod] = batch;
        nodeOf[pod] = batch.nodes[index];
      });
    }
  }
  return { loads, batchOf, nodeOf };
}

/** The nodes and pods after a step, with those that the step took away. Both lists are by number, with holes. */
function makeScene(data, workloads, step) {
  const now = replay(data, step);
  const before = step ? replay(data, step - 1) : now;
  const { fates, departures, concerns } = data.frames[step];
  const fateOf = new Map(fates.map((fate) => [fate.node, fate]));
  const nodes = [];
  data.nodes.forEach((berth, id) => {
    const [load, was] = [now.loads[id], before.loads[id]];
    if (!load && !was) return;
    const [fate, { taints, labels }] = [fateOf.get(id), load ?? was];
    const gauges = berth.unlisted || !load ? {} : gaugesOf(load);
    nodes[id] = { id, ...berth, load, gauges, taints, labels, fate, marks: marksOf(load, was, fate), pods: [] };
  });
  const pods = new Array(data.pods.length);
  data.pods.forEach((name, id) => {
    const left = !now.batchOf[id];
    const { batchOf, nodeOf } = left ? before : now;
    const batch = batchOf[id];
    if (!batch || (left && nodeOf[id] === NOWHERE)) return;
    const node = nodes[nodeOf[id]];
    const arrived = !left && !!node && (!before.batchOf[id] || before.nodeOf[id] !== nodeOf[id]);
    const status = left ? "departed" : batch.status;
    pods[id] = { id, name, batch, node, status, arrived, workload: workloads[batch.workload] };
    node?.pods.push(pods[id]);
  });
  for (const departure of departures) {
    for (const id of departure.pods) if (pods[id]) pods[id].departure = departure;
  }
  return { nodes, pods, concerns };
}

/** `[taken, available]` by resource. */
function gaugesOf({ cpu, memory, pods, addresses, extended }) {
  return { cpu, memory, pods, addresses, ...Object.fromEntries(extended.map(([name, ...gauge]) => [name, gauge])) };
}

/** The worst first. */
function marksOf(load, was, fate) {
  if (!load) return [fate?.mark ?? "removed"];
  const marks = {
    failed: load.readiness === "Unknown",
    "not ready": load.readiness === "False",
    ...(fate && { [fate.mark]: true }),
    cordoned: load.cordoned && !fate?.mark.startsWith("drain"),
    added: !was,
  };
  return Object.keys(marks).filter((mark) => marks[mark]);
}

const hasAddresses = ({ frames }) => frames.some(({ loads }) => loads.some((load) => load.addresses));
const isStuck = (pod) => STUCK.includes(pod.status);
const isThere = (pod) => pod.status !== "departed";
const inStowageOrder = (pods) =>
  [...pods].sort((a, b) => isThere(b) - isThere(a) || a.workload.rank - b.workload.rank || a.id - b.id);

function tally(pods) {
  const counts = { there: 0, running: 0, troubled: 0, arrived: 0, departed: 0 };
  for (const { status, arrived, workload, node } of pods) {
    if (status === "departed") counts.departed++;
    else counts.there++;
    const goneWithNode = workload.kind === "daemonset" && node?.marks.includes("failed"); // as the plan counts
    if ((status === "running" || status === "unready") && !goneWithNode) counts.running++;
    if (status !== "running" && status !== "departed") counts.troubled++;
    if (arrived) counts.arrived++;
  }
  return counts;
}

/** `[taken, available]` over those of these nodes that have the gauge, or null if none has. */
function total(nodes, resource) {
  const gauges = nodes.map((node) => node.gauges[resource]).filter(Boolean);
  return gauges.length ? [sum(gauges, ([taken]) => taken), sum(gauges, ([, available]) => available)] : null;
}
