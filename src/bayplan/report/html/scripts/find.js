// What the Find box matches: a name, a reference, a zone, pool or instance type, or a node's label or taint.

const KIND_ALIASES = { po: "pod", no: "node", ds: "daemonset", sts: "statefulset", rs: "replicaset", cj: "cronjob" };

/** Tests for a pod and for a node. The text is in lower case. */
function makeFinder(text) {
  const within = (...terms) => terms.some((term) => term.toLowerCase().includes(text));
  const [typed, ...rest] = text.split("/");
  const kind = Object.hasOwn(KIND_ALIASES, typed) ? KIND_ALIASES[typed] : typed;
  // As in kubectl, the kind may be cut short and the namespace left out. A bare word is never taken for a kind.
  const refersTo = (ref) => {
    if (!rest.length) return false;
    const [ownKind, ...path] = ref.toLowerCase().split("/");
    const tail = path.slice(-rest.length).join("/");
    return within(ref) || (ownKind.startsWith(kind) && tail.startsWith(rest.join("/")));
  };
  const verdicts = new Map(); // a node is asked about once for each of its pods
  const node = (it) => {
    if (!verdicts.has(it)) {
      const labelled = /[=/:]/.test(text) && within(...it.labels, ...it.taints);
      verdicts.set(it, within(it.name, it.zone, it.pool, it.instanceType) || refersTo(`node/${it.name}`) || labelled);
    }
    return verdicts.get(it);
  };
  const pod = (it) =>
    within(it.name, it.workload.name) || refersTo(it.workload.ref) || refersTo(podRef(it)) || (!!it.node && node(it.node));
  return { pod, node };
}
