"""Compare on every mutant, and list the invalid manifests that bayplan lets pass."""

from conformance.harness import control_plane
from conformance.validation.compare import compare

with control_plane(controllers=(), scheduler=False, kubelet=False) as plane:
    invalid = [each for each in compare(plane) if each.theirs]
missed = [each.change for each in invalid if not each.ours]
print(*missed, sep="\n")
print(f"The server refuses {len(invalid):,} manifests, and bayplan {len(invalid) - len(missed):,} of those.")
