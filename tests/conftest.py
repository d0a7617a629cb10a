import re

import pytest

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.findings.rule import Problem
from bayplan.kube.document import InputError
from bayplan.report.page import Page

# What an empty list or name leaves in a sentence.
BLANK = re.compile(r"[a-z,]  [a-z(]|[a-z] [,.;:](?: |$)|[a-z] \(\)|[a-z,:] $|^ [a-z]|\b(?:for|of|on|in|to) None\b")


@pytest.fixture(autouse=True)
def blanks(monkeypatch):
    """Fails any test in which a finding, a note, a refusal, an error or a printed sentence has a blank in it."""
    found = []

    def watch(owner, method):
        original = getattr(owner, method)

        def watched(self, *arguments, **options):
            for value in (*arguments, *options.values()):
                texts = value if isinstance(value, list) else [value]
                found.extend(text for text in texts if isinstance(text, str) and BLANK.search(text))
            return original(self, *arguments, **options)

        monkeypatch.setattr(owner, method, watched)

    for owner in (Problem, Refused, InputError):
        watch(owner, "__init__")
    watch(Cluster, "note")
    watch(Page, "prose")
    yield found
    assert not found, "a message has a blank in it"
