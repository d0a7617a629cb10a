import pytest

from bayplan.kube.document import Document
from bayplan.kube.resources import pod_requests
from bayplan.platforms.pod_ip import rules
from bayplan.platforms.pod_ip.rules import Share
from tests.builders import pod
from tests.pod_ip.builders import POD_IP, t2_medium

NODE = Document.of(t2_medium("n")).obj


def asking(resource, amount=1):
    return {"containers": [{"name": "main", "resources": {"requests": {resource: amount}}}]}


PODS = {
    "an ordinary pod": (pod("p"), True, Share(0, 1)),
    "a hostNetwork pod": (pod("p", hostNetwork=True), False, Share()),
    "one that asks already": (pod("p", **asking(POD_IP, 2)), False, Share(2, 0)),
    "one with a branch ENI": (pod("p", **asking("vpc.amazonaws.com/pod-eni")), False, Share()),
    "one that names its node": (pod("p", on="n"), False, Share(0, 1)),
    "one for Fargate's scheduler": (pod("p", schedulerName="fargate-scheduler"), False, Share(0, 1)),
    "one with a Fargate profile": (pod("p", labels={"eks.amazonaws.com/fargate-profile": "a"}), False, Share(0, 1)),
}


@pytest.mark.parametrize(("given", "needs", "share"), PODS.values(), ids=PODS)
def test_who_gets_a_request_and_who_holds_an_address(given, needs, share):
    typed = Document.of(given).obj
    spec, metadata, requests = typed.spec, typed.metadata, pod_requests(typed.spec)
    assert rules.needs_request(spec, requests, metadata.labels, metadata.annotations) == needs
    assert rules.share_of(spec, requests) == share


OFFERS = {
    "an empty node offers every address": (10, [], 10),
    "pods that ask are the scheduler's to count": (10, [Share(1, 0)] * 4, 10),
    "pods that do not ask come off": (10, [Share(0, 1)] * 3, 7),
    "never less than is requested": (10, [Share(8, 5)], 8),
    "never below nothing": (2, [Share(0, 5)], 0),
    "with no limit, the pod count": (None, [Share(1, 5)], 17),
}


@pytest.mark.parametrize(("addresses", "shares", "offer"), OFFERS.values(), ids=OFFERS)
def test_what_a_node_offers(addresses, shares, offer):
    assert rules.to_advertise(NODE, addresses, rules.total(shares)) == offer
