import pytest

from bayplan.kube.affinity import REQUIRED
from bayplan.kube.defaults import pod_matches_template, template_digest
from tests.kube.builders import pod, template

PROBE = "readinessProbe: {httpGet: {port: 80}}"
PLAIN = template()


def container(text):
    return template(container=text)


def volume(text):
    return template(f"volumes: [{{name: v, {text}}}]")


SAME = {
    "the pod's defaults": (
        PLAIN,
        template(
            "dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler, securityContext: {},"
            "terminationGracePeriodSeconds: 30"
        ),
    ),
    "a container's defaults": (
        PLAIN,
        container(
            "imagePullPolicy: IfNotPresent, resources: {}, terminationMessagePolicy: File,"
            "terminationMessagePath: /dev/termination-log"
        ),
    ),
    "an untagged image is always pulled": (
        container("image: 'r:5000/a'"),
        container("image: 'r:5000/a', imagePullPolicy: Always"),
    ),
    "a digest is pulled once": (
        container(f"image: 'a@sha256:{'0' * 64}'"),
        container(f"image: 'a@sha256:{'0' * 64}', imagePullPolicy: IfNotPresent"),
    ),
    "nulls and empties": (
        PLAIN,
        template("tolerations: [], nodeSelector: {}, affinity: null, hostNetwork: false", "args: []"),
    ),
    "empty requests": (PLAIN, container("resources: {requests: {}, limits: null}")),
    "an empty env value": (container("env: [{name: A}]"), container("env: [{name: A, value: ''}]")),
    "spellings of a quantity": (
        container("resources: {requests: {cpu: 0.5, memory: 1Gi}}"),
        container("resources: {requests: {cpu: 500m, memory: 1024Mi}}"),
    ),
    "a quantity finer than a thousandth": (
        container("resources: {requests: {cpu: 100u}}"),
        container("resources: {requests: {cpu: 1m}}"),
    ),
    "a port's protocol": (
        container("ports: [{containerPort: 80}]"),
        container("ports: [{containerPort: 80, protocol: TCP}]"),
    ),
    "a probe's defaults": (
        container(PROBE),
        container(
            "readinessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, timeoutSeconds: 1, periodSeconds: 0,"
            "successThreshold: 1, failureThreshold: 3, initialDelaySeconds: 0}"
        ),
    ),
    "field references": (
        container(
            "env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}},"
            "{name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]"
        ),
        container(
            "env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName, apiVersion: v1}}},"
            "{name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '0'}}}]"
        ),
    ),
    "the old name for the service account": (template("serviceAccount: a"), template("serviceAccountName: a")),
    "a volume with no source": (volume(""), volume("emptyDir: {}")),
    "a file mode": (volume("secret: {secretName: s}"), volume("secret: {secretName: s, defaultMode: 420}")),
    "a host path's type": (volume("hostPath: {path: /a}"), volume("hostPath: {path: /a, type: ''}")),
    "a token's lifetime": (
        volume("projected: {sources: [{serviceAccountToken: {path: t}}]}"),
        volume("projected: {defaultMode: 420, sources: [{serviceAccountToken: {path: t, expirationSeconds: 3600}}]}"),
    ),
    "a size limit": (volume("emptyDir: {sizeLimit: 1Gi}"), volume("emptyDir: {sizeLimit: 1024Mi}")),
    "a null label value": (template(metadata="labels: {a: null}"), PLAIN),
    "a null creation time": (PLAIN, template(metadata="creationTimestamp: null")),
}
DIFFERENT = {
    "an image": (PLAIN, container("image: 'app:2'")),
    "an env value": (container("env: [{name: A, value: a}]"), container("env: [{name: A, value: b}]")),
    "the order of env": (container("env: [{name: A}, {name: B}]"), container("env: [{name: B}, {name: A}]")),
    "an annotation, though empty": (PLAIN, template(metadata="annotations: {a: ''}")),
    "an empty node selector value": (PLAIN, template("nodeSelector: {a: ''}")),
    "an empty argument": (PLAIN, container("args: ['']")),
    "a pull policy that is not the image's default": (PLAIN, container("imagePullPolicy: Always")),
    "an empty affinity": (PLAIN, template("affinity: {}")),
    "a container's empty security context": (PLAIN, container("securityContext: {}")),
    "an explicit false": (container("securityContext: {}"), container("securityContext: {privileged: false}")),
    "no grace period": (PLAIN, template("terminationGracePeriodSeconds: 0")),
    "a probe's own grace period": (
        container("livenessProbe: {httpGet: {port: 80}}"),
        container("livenessProbe: {httpGet: {port: 80}, terminationGracePeriodSeconds: 30}"),
    ),
    "service links, which only pods default": (PLAIN, template("enableServiceLinks: true")),
    "requests, which only pods take from limits": (
        container("resources: {limits: {cpu: 1}}"),
        container("resources: {limits: {cpu: 1}, requests: {cpu: 1}}"),
    ),
    "host ports, which only pods take from hostNetwork": (
        template("hostNetwork: true", "ports: [{containerPort: 80}]"),
        template("hostNetwork: true", "ports: [{containerPort: 80, hostPort: 80}]"),
    ),
    "a request of zero": (PLAIN, container("resources: {requests: {cpu: 0}}")),
    "a toleration's operator": (
        template("tolerations: [{key: a}]"),
        template("tolerations: [{key: a, operator: Equal}]"),
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_nothing_rolls_for(case):
    before, after = SAME[case]
    assert template_digest(before) == template_digest(after)


@pytest.mark.parametrize("case", DIFFERENT)
def test_pods_roll_for(case):
    before, after = DIFFERENT[case]
    assert template_digest(before) != template_digest(after)


def test_the_labels_that_controllers_add_are_ignored():
    stamped = template(metadata="labels: {pod-template-hash: abc, batch.kubernetes.io/job-name: j, controller-uid: u}")
    assert template_digest(stamped) == template_digest(PLAIN)
    assert len(template_digest(PLAIN)) == 10
    assert "pod-template-hash" in stamped["metadata"]["labels"]


def required(terms):
    return f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}}}}}"


SPREAD = (
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [v], "
)
MADE_FROM = {
    "a sidecar": (PLAIN, pod("containers: [{name: mesh, image: proxy}, {name: main, image: 'app:1'}]")),
    "a token, env and tolerations": (
        PLAIN,
        pod(
            "volumes: [{name: t, projected: {}}], tolerations: [{operator: Exists}], nodeName: a, priority: 0",
            "volumeMounts: [{name: t, mountPath: /t}], env: [{name: ROLE, value: r}]",
            "labels: {pod-template-hash: x}, annotations: {cni: ip}",
        ),
    ),
    "requests from limits": (
        container("resources: {limits: {cpu: 1}}"),
        pod(container="resources: {limits: {cpu: '1'}, requests: {cpu: '1'}}"),
    ),
    "a LimitRange's defaults": (
        PLAIN,
        pod(container="resources: {requests: {cpu: 1}}", metadata="annotations: {kubernetes.io/limit-ranger: set}"),
    ),
    "a DaemonSet's pin to its node": (
        template(required("{matchExpressions: [{key: a, operator: Exists}]}")),
        pod(required("{matchFields: [{key: metadata.name, operator: In, values: [n]}]}")),
    ),
    "requirements from matchLabelKeys": (
        template(SPREAD + "labelSelector: {}}]"),
        pod(SPREAD + "labelSelector: {matchExpressions: [{key: v, operator: In, values: [x]}]}}]"),
    ),
    "a StatefulSet's claim": (
        volume("emptyDir: {}"),
        pod("volumes: [{name: v, persistentVolumeClaim: {claimName: v-web}}]"),
    ),
}
NOT_MADE_FROM = {
    "another image": (PLAIN, pod(container="image: 'app:2'")),
    "another env value": (container("env: [{name: A, value: a}]"), pod(container="env: [{name: A, value: b}]")),
    "an env value that is now empty": (container("env: [{name: A}]"), pod(container="env: [{name: A, value: b}]")),
    "another request": (container("resources: {requests: {cpu: 1}}"), pod(container="resources: {requests: {cpu: 2}}")),
    "a request that was dropped": (PLAIN, pod(container="resources: {requests: {cpu: 2}}")),
    "a node selector that was dropped": (PLAIN, pod("nodeSelector: {a: b}")),
    "a new affinity": (template(required("{matchExpressions: [{key: a, operator: Exists}]}")), pod()),
    "a new annotation": (template(metadata="annotations: {sum: x}"), pod()),
    "a new toleration": (template("tolerations: [{key: a}]"), pod()),
    "a new probe": (container(PROBE), pod()),
    "another probe period": (
        container(PROBE),
        pod(container="readinessProbe: {httpGet: {port: 80}, periodSeconds: 5}"),
    ),
    "a host port that was dropped": (
        container("ports: [{containerPort: 80}]"),
        pod(container="ports: [{containerPort: 80, hostPort: 80}]"),
    ),
}


@pytest.mark.parametrize("case", MADE_FROM)
def test_a_pod_matches_its_template_despite(case):
    wanted, live = MADE_FROM[case]
    assert pod_matches_template(live, wanted)


@pytest.mark.parametrize("case", NOT_MADE_FROM)
def test_a_pod_does_not_match_a_template_with(case):
    wanted, live = NOT_MADE_FROM[case]
    assert not pod_matches_template(live, wanted)
