"""Giving a new cluster's CRDs the history of those that it mirrors."""

from collections.abc import Mapping, Sequence

from gpurepro.kube.api import Api
from gpurepro.model.kinds import CRD
from gpurepro.objects import dig
from gpurepro.results.rehearsal import Concern


def seed_stored_versions(api: Api, stored_versions: Mapping[str, Sequence[str]]) -> list[Concern]:
    """The API server then refuses a release that drops one, as the real one would. Returns those it cannot take."""
    left_out = []
    for name, versions in stored_versions.items():
        crd = api.find(CRD, name)
        # It takes only the versions that the CRD lists, and the one in which it stores now has to stay.
        listed = {version["name"] for version in dig(crd, "spec", "versions", default=[])}
        now = dig(crd, "status", "storedVersions", default=[])
        if crd and (added := [each for each in dict.fromkeys(versions) if each in listed and each not in now]):
            api.patch(crd, {"status": {"storedVersions": [*added, *now]}}, subresource="status")
        if unknown := [each for each in versions if each not in listed]:
            reason = f"the stack's CRD has no {' or '.join(unknown)}" if crd else "the stack installs no such CRD"
            left_out.append(Concern(what=f"storedVersions of {name}", reason=reason))
    return left_out
