"""max-pods for a terminal or a script."""

from bayplan.report.page import Page, Span
from bayplan.results.max_pods import MaxPods


def render(result: MaxPods, page: Page) -> str:
    """One type gives the bare number, for use in user data."""
    types = result.instance_types
    if len(types) == 1:
        return f"{types[0].max_pods}\n"
    columns = {
        "type": [each.name for each in types],
        "vCPUs": [str(each.vcpus or "?") for each in types],
        "ENIs": [str(each.enis) for each in types],
        "IPs/ENI": [str(each.addresses_per_eni) for each in types],
        "pod IPs": ["no limit" if each.pod_ips is None else str(each.pod_ips) for each in types],
    }
    if any(each.branch_enis is not None for each in types):
        columns["branch ENIs"] = ["?" if each.branch_enis is None else str(each.branch_enis) for each in types]
    columns["max-pods"] = [str(each.max_pods) for each in types]
    header = [Span(title, "dim") for title in columns]
    page.table([header, *zip(*columns.values(), strict=True)], right=range(1, len(columns)))
    return page.text()
