"""What a run on one patch leaves unsaid, where the user named only a minor."""

from collections.abc import Iterable
from itertools import groupby

from gpurepro.results import Minor
from gpurepro.scenario.declaration import Scenario
from gpurepro.stack import Stack, with_settings
from gpurepro.versions import Version

_PATCHES = 60  # more than any of these projects has released of one minor


def minor_of(component: str, ran: str, stack: Stack, scenarios: Iterable[type[Scenario]]) -> Minor:
    """The bugs that the catalogue gives to other patches of the release that ran, and not to that one."""
    series = Version.parse(ran).series
    exact, *others = (
        with_settings(stack, {component: version})
        for version in (ran, *(f"{series}.{patch}" for patch in range(_PATCHES)))
    )
    bugs: dict[str, str] = {}
    for scenario in scenarios:
        ranges = [each for each in scenario.affected if each.component == component]
        if set(scenario.addon_names()) <= exact.addons.keys() and not any(each.covers(exact) for each in ranges):
            patches = [patch for patch, other in enumerate(others) if any(each.covers(other) for each in ranges)]
            bugs |= {scenario.id: _spelled(series, patches)} if patches else {}
    return Minor(component=component, requested=str(series), ran=ran, other_patches=bugs)


def _spelled(series: Version, patches: list[int]) -> str:
    spans = []
    for _, neighbours in groupby(enumerate(patches), lambda pair: pair[1] - pair[0]):
        first, *rest = (patch for _, patch in neighbours)
        end = "" if not rest else " and later" if rest[-1] == _PATCHES - 1 else f" to {series}.{rest[-1]}"
        spans.append(f"{series}.{first}{end}")
    return ", ".join(spans)
