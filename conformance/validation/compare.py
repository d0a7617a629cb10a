"""Spoil each field of some valid objects in turn, and ask both."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bayplan import InputError, inputs
from conformance.harness import ApiError, ControlPlane, Json
from tests.kube.mutations import SAMPLES, describe, mutants


class Verdicts(NamedTuple):
    """Each is the reason for a refusal, or None."""

    change: str
    theirs: str | None
    ours: str | None


def compare(plane: ControlPlane, every: int = 1) -> list[Verdicts]:
    """The samples themselves come first. Then one in `every` of their mutants."""
    urls = [_collection(plane, sample) for sample in SAMPLES]
    spoilt = [
        (url, f"{sample['kind']} {describe(path, value)}", mutant)
        for url, sample in zip(urls, SAMPLES, strict=True)
        for path, value, mutant in mutants(sample)
        if path[0] not in ("apiVersion", "kind")  # those choose the URL
    ]
    cases = [(url, sample["kind"], sample) for url, sample in zip(urls, SAMPLES, strict=True)] + spoilt[::every]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda case: Verdicts(case[1], _theirs(plane, case[0], case[2]), _ours(case[2])), cases))


def _collection(plane: ControlPlane, sample: Json) -> str:
    root = "/apis" if "/" in sample["apiVersion"] else "/api"
    group = f"{root}/{sample['apiVersion']}"
    resources = plane.api.request("GET", group)["resources"]
    found = next(each for each in resources if each["kind"] == sample["kind"] and "/" not in each["name"])
    scope = "namespaces/default/" if found["namespaced"] else ""
    return f"{group}/{scope}{found['name']}"


def _theirs(plane: ControlPlane, url: str, manifest: Json) -> str | None:
    try:
        plane.api.request("POST", f"{url}?dryRun=All", manifest)
    except ApiError as error:
        if not error.status:
            raise
        return f"{error.status}: {str(error).partition('dryRun=All: ')[2]}"
    return None


def _ours(manifest: Json) -> str | None:
    try:
        inputs.documents([manifest], manifest=True)
    except InputError as error:
        return error.cause
    return None
