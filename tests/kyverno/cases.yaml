# Rules that both the real kyverno CLI and bayplan run: pytest conformance/kyverno
pod:
  apiVersion: v1
  kind: Pod
  metadata:
    labels: {app: web, tier: front, example.com/team: shop, rank: "7"}
    annotations: {note: hello}
  spec:
    nodeSelector: {disk: ssd}
    tolerations: [{key: old, operator: Exists}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 60, preference: {matchExpressions: [{key: site, operator: In, values: [own]}]}}
          - {weight: 20, preference: {matchExpressions: [{key: buy, operator: Exists}]}}
    containers:
      - {name: main, image: "example.com/web:1", resources: {requests: {cpu: 250m, memory: 1Gi}}}
      - {name: side, image: "other.example/proxy:latest"}
    volumes: [{name: scratch, emptyDir: {medium: Memory}}, {name: host, hostPath: {path: /tmp}}]

# Each is written into an annotation. `o` is request.object.
expressions:
  - o.metadata.labels.app
  - o.metadata.labels."example.com/team"
  - o.metadata.labels.absent
  - o.metadata.absent.deeper
  - o.absent[0]
  - o.spec.containers[5].name
  - o.metadata.name.deeper
  - o.metadata.labels.absent || 'fallback'
  - o.metadata.labels.absent == 'a'
  - o.metadata.labels | absent
  - "!(o.absent)"
  - length(o.absent)
  - not_null(o.absent, 'x')
  - o.spec.containers[].name
  - o.spec.containers[?name == 'side'].image | [0]
  - o.metadata.labels
  - contains(['front', 'back'], o.metadata.labels.tier)
  - contains(keys(o.metadata.labels), 'tier')
  - contains(['a'], o.metadata.labels.absent)
  - o.metadata.labels.absent != `null`
  - to_number(o.metadata.labels.rank) > `5`
  - to_number(o.metadata.labels.absent || '') > `5`
  - to_number(o.metadata.labels.app || 'x') < `5`
  - o.metadata.labels.app > 'a'
  - (o.metadata.labels.tier == 'front' && `60`) || `0`
  - sum([(o.metadata.labels.tier == 'front' && `60`) || `0`, (o.metadata.labels.buy && `20`) || `0`])
  - sum(o.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].weight)
  - sum(`[]`)
  - sum(['250m', '1'])
  - to_string(add(`60`, `20`))
  - to_string(`0`)
  - add('1Gi', '512Mi')
  - add('1', `1`)
  - subtract(`10`, `2.5`)
  - subtract('1', '100m')
  - multiply('250m', `2`)
  - multiply('1Gi', `1.5`)
  - multiply(`3`, `4`)
  - divide('1Gi', `2`)
  - divide('500m', `2`)
  - divide('1', `2`)
  - divide('7', `4`)
  - divide('1000m', `3`)
  - divide('2000m', `4`)
  - divide('100Mi', `3`)
  - divide('1G', `3`)
  - multiply('100Mi', `1.1`)
  - multiply('100m', `0.333`)
  - divide('1Gi', '256Mi')
  - divide(`7`, `2`)
  - divide(`7`, `0`)
  - modulo(`7`, `4`)
  - round(`2.345`, `1`)
  - to_upper(o.metadata.labels.app)
  - to_lower('WeB')
  - to_upper(`1`)
  - split(o.spec.containers[0].image, ':')[1]
  - replace('a-b-c', '-', '+', `1`)
  - replace_all('a-b-c', '-', '+')
  - trim('--a-', '-')
  - trim_prefix('pool-a', 'pool-')
  - truncate('abcdef', `3`)
  - compare('a', 'b')
  - equal_fold('Web', 'wEB')
  - regex_match('^-?[0-9]+$', o.metadata.labels.rank)
  - regex_replace_all('^([a-z]+)-(.*)$', 'pool-a', '${2}.$1')
  - regex_replace_all_literal('[0-9]', 'a1b2', '$1')
  - pattern_match('example.com/*', o.spec.containers[0].image)
  - label_match(o.spec.nodeSelector, o.spec.nodeSelector)
  - label_match(o.spec.nodeSelector, o.metadata.labels)
  - lookup(o.metadata.labels, 'example.com/team')
  - lookup(o.metadata.labels, 'absent')
  - lookup(['a', 'b'], `1`)
  - items(o.spec.nodeSelector, 'k', 'v')
  - object_from_lists(['a', 'b'], ['c'])
  - parse_json('[1, "a"]')[1]
  - base64_decode(base64_encode('web'))
  - sha256('web')
  - to_boolean('True')
  - join('-', sort(keys(o.metadata.annotations)))
  - max_by(o.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution, &weight).weight
  - request.operation

# Each guards a patch: [key, operator, value].
conditions:
  - [web, Equals, web]
  - [web, Equals, "w*"]
  - ["w*", Equals, web]
  - [1Gi, Equals, 1024Mi]
  - ["7", Equals, 7]
  - [7, Equals, "7"]
  - [true, Equals, "true"]
  - [true, Equals, true]
  - ["", Equals, ""]
  - [[a], Equals, [a]]
  - [web, NotEquals, api]
  - ["7", NotEquals, ""]
  - ["{{ request.object.absent || `null` }}", NotEquals, a]
  - ["{{ request.object.absent }}", NotEquals, a]
  - [web, AnyIn, [api, "w*"]]
  - [web, AnyIn, '["api", "web"]']
  - [[a, b], AnyIn, [b, c]]
  - [[a, b], AllIn, [b, c]]
  - [[a, b], AnyNotIn, [b, c]]
  - [[a, b], AllNotIn, [b, c]]
  - [[], AllIn, [a]]
  - [a, AllNotIn, [b]]
  - [7, AnyIn, 5-9]
  - [a, In, [a]]
  - [[a, b], NotIn, [a]]
  - [7, GreaterThan, 5]
  - ["7", GreaterThan, 10]
  - [250m, LessThan, "1"]
  - [1Gi, GreaterThanOrEquals, 1024Mi]
  - [web, LessThanOrEquals, 5]

# Each is merged into a rule that labels every Pod it selects.
rules:
  a selector with a wildcard matches: {match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {app: "w*"}}}}]}}
  a selector's expressions must hold:
    match: {any: [{resources: {kinds: [Pod], selector: {matchExpressions: [{key: tier, operator: NotIn, values: [front]}]}}}]}
  any needs one filter: {match: {any: [{resources: {kinds: [Service]}}, {resources: {kinds: [v1/Pod]}}]}}
  all needs every filter: {match: {all: [{resources: {kinds: [Pod]}}, {resources: {kinds: [Pod], names: [other]}}]}}
  the old form of match works: {match: {resources: {kinds: [Pod], names: ["case-*"]}}}
  annotations match: {match: {any: [{resources: {kinds: [Pod], annotations: {"no*": "h?llo"}}}]}}
  updates alone do not match a new pod: {match: {any: [{resources: {kinds: [Pod], operations: [UPDATE]}}]}}
  exclude wins: {exclude: {any: [{resources: {selector: {matchLabels: {app: web}}}}]}}
  exclude all needs every filter:
    exclude: {all: [{resources: {selector: {matchLabels: {app: web}}}}, {resources: {names: [other]}}]}
  any and all preconditions must both hold:
    preconditions: {any: [{key: a, operator: Equals, value: b}], all: [{key: a, operator: Equals, value: a}]}
  a variable falls back to its default:
    context: [{name: pool, variable: {jmesPath: request.object.metadata.labels.absent, default: spot}}]
    mutate: {patchStrategicMerge: {spec: {nodeSelector: {pool: "{{ pool }}"}}}}
  a null variable without a default fails:
    context: [{name: pool, variable: {jmesPath: "request.object.absent || `null`"}}]
    mutate: {patchStrategicMerge: {spec: {nodeSelector: {pool: "a{{ pool }}"}}}}
  an unused variable is never worked out:
    context: [{name: unused, variable: {jmesPath: request.object.absent}}]
  a variable searches its own value, with a nested variable:
    context:
      - {name: pool, variable: {value: {web: front, api: back}, jmesPath: '"{{ request.object.metadata.labels.app }}"'}}
    mutate: {patchStrategicMerge: {spec: {nodeSelector: {pool: "{{ pool }}"}}}}
  a variable builds on an earlier one of its name:
    context: [{name: cost, variable: {value: 1}}, {name: cost, variable: {jmesPath: "add(cost, `2`)"}}]
    mutate: {patchStrategicMerge: {metadata: {annotations: {cost: "{{ to_string(cost) }}"}}}}
  variables nest, stand in keys and can be escaped:
    context: [{name: key, variable: {value: tier}}]
    mutate:
      patchStrategicMerge:
        metadata: {annotations: {"of-{{ key }}": "{{ request.object.metadata.labels.{{ key }} }}", raw: '\{{ key }}'}}
  a whole variable keeps its type:
    mutate: {patchStrategicMerge: {spec: {nodeSelector: "{{ request.object.metadata.annotations }}"}}}
  maps merge and null deletes: {mutate: {patchStrategicMerge: {spec: {nodeSelector: {pool: a, disk: null}}}}}
  tolerations are replaced: {mutate: {patchStrategicMerge: {spec: {tolerations: [{key: new, operator: Exists}]}}}}
  containers merge by name:
    mutate: {patchStrategicMerge: {spec: {containers: [{name: side, resources: {requests: {cpu: 50m}}}, {name: added, image: x}]}}}
  a plus anchor adds only what is absent:
    mutate: {patchStrategicMerge: {spec: {+(nodeSelector): {pool: a}, +(priorityClassName): high}}}
  a plus anchor works below an absent parent:
    mutate: {patchStrategicMerge: {spec: {affinity: {podAntiAffinity: {+(preferredDuringSchedulingIgnoredDuringExecution): [{weight: 1, podAffinityTerm: {topologyKey: zone}}]}}}}}
  a condition picks list items:
    mutate: {patchStrategicMerge: {spec: {containers: [{(image): "*:latest", resources: {requests: {cpu: 10m}}}]}}}
  a condition has alternatives and negation:
    mutate: {patchStrategicMerge: {spec: {containers: [{(name): "!side | none", imagePullPolicy: Always}]}}}
  a condition compares quantities:
    mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", resources: {requests: {(memory): ">512Mi", cpu: "1"}}}]}}}
  the first container decides a plus anchor for all:
    mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", resources: {requests: {+(cpu): 100m, +(ephemeral-storage): 1Gi}}}]}}}
  a condition outside a list that holds:
    mutate: {patchStrategicMerge: {metadata: {labels: {(app): web}}, spec: {nodeSelector: {pool: a}}}}
  a condition outside a list that fails drops the patch:
    mutate: {patchStrategicMerge: {metadata: {labels: {(app): api}}, spec: {nodeSelector: {pool: a}}}}
  a condition on a mapping:
    mutate: {patchStrategicMerge: {spec: {(nodeSelector): {disk: ssd}, schedulerName: other}}}
  a global condition that one item meets:
    mutate: {patchStrategicMerge: {spec: {containers: [{<(image): "other.example/*"}], nodeSelector: {pool: a}}}}
  a global condition that no item meets:
    mutate: {patchStrategicMerge: {spec: {containers: [{<(image): "none/*"}], nodeSelector: {pool: a}}}}
  a global condition on an empty mapping:
    mutate:
      patchStrategicMerge:
        metadata: {annotations: {+(cluster-autoscaler.kubernetes.io/safe-to-evict): "true"}}
        spec: {volumes: [{<(emptyDir): {}}]}
  a condition that only adds:
    mutate: {patchStrategicMerge: {spec: {volumes: [{(emptyDir): {+(sizeLimit): 1Gi}}]}}}
  an empty mapping in a patch:
    mutate: {patchStrategicMerge: {spec: {volumes: [{name: added, emptyDir: {}}]}}}
  a loop patches each container:
    mutate:
      foreach:
        - list: request.object.spec.containers
          patchStrategicMerge: {spec: {containers: [{(name): "{{ element.name }}", resources: {requests: {+(cpu): 100m}}}]}}
  a loop has preconditions and an index:
    mutate:
      foreach:
        - list: request.object.spec.containers
          preconditions: {all: [{key: "{{ element.name }}", operator: Equals, value: side}]}
          patchesJson6902: |-
            - path: /spec/containers/{{elementIndex}}/resources/limits/cpu
              op: add
              value: "1"
  a JSON patch in brackets must be JSON: {mutate: {patchesJson6902: '[{op: remove, path: /spec/volumes}]'}}
  a JSON patch appends: {mutate: {patchesJson6902: '- {op: add, path: /spec/tolerations/-, value: {key: new, operator: Exists}}'}}
  a JSON patch makes a missing list: {mutate: {patchesJson6902: '- {op: add, path: /spec/schedulingGates/-, value: {name: a}}'}}
  a JSON patch replaces and removes:
    mutate: {patchesJson6902: '[{"op": "replace", "path": "/spec/nodeSelector/disk", "value": "hdd"}, {"op": "remove", "path": "/metadata/labels/example.com~1team"}]'}
  a JSON patch may remove what is absent: {mutate: {patchesJson6902: '- {op: remove, path: /spec/absent/deeper}'}}
  a JSON patch replaces what is absent: {mutate: {patchesJson6902: '- {op: replace, path: /spec/schedulerName, value: a}'}}
  a JSON patch cannot insert past the end: {mutate: {patchesJson6902: '- {op: add, path: /spec/tolerations/5, value: {key: a}}'}}

# The pod is the trigger, and a ConfigMap of its name the target.
targets:
  a target by name gets the patch:
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, name: "{{ request.object.metadata.name }}", namespace: "{{ request.object.metadata.namespace }}"}]
      patchStrategicMerge: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "{{ target.metadata.labels.rank }}"}}}
  a target's own preconditions can fail:
    mutate:
      targets:
        - apiVersion: v1
          kind: ConfigMap
          name: "{{ request.object.metadata.name }}"
          namespace: "{{ request.object.metadata.namespace }}"
          preconditions: {all: [{key: "{{ target.metadata.labels.rank }}", operator: Equals, value: "8"}]}
      patchStrategicMerge: {metadata: {annotations: {seen: "yes"}}}

# The request is the pod's Binding to node-a.
bindings:
  a rule on the binding sees the node:
    match: {any: [{resources: {kinds: [Pod/binding]}}]}
    context: [{name: node, variable: {jmesPath: request.object.target.name, default: ""}}]
    mutate: {patchStrategicMerge: {metadata: {annotations: {node: "{{ node }}"}}}}
  a rule on Pod does not see a binding: {}
  a selector never matches a binding:
    match: {any: [{resources: {kinds: [Pod/binding], selector: {matchLabels: {app: web}}}}]}
  a binding triggers a change to a target:
    match: {any: [{resources: {kinds: [Pod/binding]}}]}
    context: [{name: node, variable: {jmesPath: request.object.target.name, default: ""}}]
    preconditions: {all: [{key: "{{ node }}", operator: Equals, value: "node-*"}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, name: "{{ request.object.metadata.name }}", namespace: "{{ request.object.metadata.namespace }}"}]
      patchStrategicMerge: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "1"}}}
