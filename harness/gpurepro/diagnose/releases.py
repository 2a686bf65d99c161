"""What the customer's versions mean for a scenario."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

from gpurepro.dump import ComponentVersion
from gpurepro.scenario.declaration import Affected, Scenario
from gpurepro.signs import Case
from gpurepro.stack import KUBERNETES, default_stack
from gpurepro.versions import Version

Versions = Mapping[str, ComponentVersion]

_PATCHES = range(40)
_HOLD_SETTINGS = ("ConfigMap", "Configuration", "Deployment", "Pod")


def without_guesses(versions: Versions) -> Versions:
    return {
        name: replace(found, previous=None) if found.previous_is_guess else found
        for name, found in versions.items()
        if not found.guess
    }


def rules_out(scenario: type[Scenario], case: Case) -> str:
    """Why the case's versions cannot have the failure, if they cannot. An unknown version rules nothing out."""
    own_rules = (sign.ruled_out(case) for sign in scenario.all_signs() if sign.ruled_out)
    return _outside_affected(scenario, case) or next(filter(None, own_rules), "")


def _outside_affected(scenario: type[Scenario], case: Case) -> str:
    origin, versions = scenario.upgrade_from, case.dump.versions
    previous = versions[origin.component].previous if origin and origin.component in versions else None
    if origin and previous and not _may_be(previous, origin.affected):
        return f"it strikes upgrades from {origin.component} {origin.affected}, and this one was from {previous}"
    for each in scenario.affected:
        found = versions.get(each.component)
        if not found or (_may_be(found.version, each.versions) and _gates_may_be_set(each, case)):
            return ""
        # Outside what a scenario requires it has never run, so the catalogue has nothing to say.
        if not _may_be(found.version, scenario.requires.get(each.component, "")):
            return ""
    if not scenario.affected:
        return ""
    name = scenario.affected[0].component
    return f"it strikes {' or '.join(map(str, scenario.affected))}, and this is {versions[name].version}"


def _gates_may_be_set(affected: Affected, case: Case) -> bool:
    """A vendor may set a gate of Kubernetes' unseen. An add-on's is at its default unless the input shows otherwise."""
    return affected.component == KUBERNETES or all(_shows(case, *each) for each in affected.gates_to_set.items())


def _shows(case: Case, gate: str, on: bool) -> bool:
    pattern = rf"{re.escape(gate)}\W{{1,6}}{str(on).lower()}"
    settings = (str(found.obj) for kind in _HOLD_SETTINGS for found in case.dump.of_kind(kind))
    return case.mentions(pattern) or any(re.search(pattern, each, re.IGNORECASE) for each in settings)


def command_for(scenario: type[Scenario], versions: Versions) -> str:
    """Only numbers that were parsed as versions go into it, and only those that the scenario can run on."""
    settings = []
    for name, version in _to_set(scenario, versions).items():
        settings.append(f"{name}={version}")
        # Setting a version drops the scenario's pinned gates.
        gates = f"{name}.featureGates" if name == KUBERNETES else f"{name}.config.featureGates"
        settings += [
            f"{gates}.{gate}={str(on).lower()}"
            for each in scenario.affected
            if each.component == name and _may_be(version, each.versions)
            for gate, on in each.gates_to_set.items()
        ]
    return shlex.join(["gpurepro", "up", scenario.id, *(word for each in settings for word in ("--set", each))])


def _to_set(scenario: type[Scenario], versions: Versions) -> dict[str, Version]:
    theirs = {
        name: versions[name].version
        for name in (KUBERNETES, *scenario.addon_names())
        if name in versions and _may_be(versions[name].version, scenario.requires.get(name, ""))
    }
    if KUBERNETES not in theirs:
        return theirs
    stand_ins = {}
    for addon in (each for each in scenario.needed_addons() if each.kubernetes):
        fixed = theirs.get(addon.name) or scenario.pins.get(addon.name)
        release = Version.parse(str(fixed)) if fixed else default_stack().version(addon.name)
        if _may_be(theirs[KUBERNETES], addon.kubernetes_range(release)):
            continue
        if fixed or not addon.older_release:
            return {name: version for name, version in theirs.items() if name != KUBERNETES}
        stand_ins[addon.name] = Version.parse(addon.older_release)
    return theirs | stand_ins


def _may_be(version: Version, versions: str) -> bool:
    """`1.33` could be any of its patches."""
    if version.patch is not None:
        return version.within(versions)
    return any(Version(version.major, version.minor, patch).within(versions) for patch in _PATCHES)
