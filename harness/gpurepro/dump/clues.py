"""Weighs what a dump says about its components' versions."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from gpurepro.dump.model import ComponentVersion, Excerpt, Found, Passage, Place, Table
from gpurepro.dump.versions_in_text import VERSION, Trust, VersionPatterns
from gpurepro.objects import Obj, dig
from gpurepro.versions import Version

_BETWEEN_RELEASES = re.compile(r"-(?:alpha|beta|rc|dev|\d+-g[0-9a-f]|dirty)")
_CHART = re.compile(rf"([a-z][a-z0-9-]{{0,60}}?)-({VERSION})")
_GIT_VERSION = re.compile(rf"Initializing.{{0,200}}?gitVersion\"?[:=] ?\"?({VERSION})")
_OWN_CONFIGURATION = re.compile(r"config\.([a-z-]{1,40})\.x-k8s\.io")
_CALLER = re.compile(r"\b([a-z-]{1,40})/main\.go:")
_API_GROUP = re.compile(r"\b[a-z]{1,40}\.x-k8s\.io")


@dataclass(frozen=True)
class _Clue:
    trust: Trust
    found: ComponentVersion


class Clues:
    def __init__(self, patterns: VersionPatterns) -> None:
        self._patterns = patterns
        components = patterns.components
        names = "|".join(re.escape(each.name) for each in components if each.kinds or each.workloads) or "(?!)"
        self._own_log = re.compile(rf"\b({names})(?:-controller-manager|\.log)")
        self._by_group = {kind.group: each.name for each in components for kind in each.all_kinds}
        self._by_chart = {each.traces.chart or each.name: each.name for each in components}
        self._clues: dict[str, dict[tuple[Trust, str, str | None], _Clue]] = {}
        self._votes: Counter[tuple[str, Trust, Version]] = Counter()
        self._last_logged: dict[str, dict[str, Version]] = {}
        self._retired: dict[str, list[tuple[str, Version]]] = {}

    def from_version_document(self, value: Obj, place: Place) -> bool:
        """Reads `/version`, `kubectl version -o json` or Troubleshoot's copy. False if the value is none of them."""
        server = value.get("serverVersion") or value.get("info") or value
        spelled = dig(server, "gitVersion")
        if isinstance(spelled, str) and (server is not value or "major" in value):
            self._add("kubernetes", spelled, Trust.SERVER, place)
            return True
        return "clientVersion" in value

    def from_log(self, line: str, place: Place, log_name: str, ahead: Callable[[int], str]) -> None:
        for component, pattern in self._patterns.logged:
            if match := pattern.search(line):
                self._add(component, match[1], Trust.LOG, place)
        if match := _GIT_VERSION.search(line):
            # Many controllers log this same line. The configuration after it, the log's name or the caller tells whose.
            following = ahead(16384).partition("==== END")[0]
            if owner := _OWN_CONFIGURATION.search(following) or self._own_log.search(log_name):
                self._add(owner[1], match[1], Trust.LOG, place)
            elif (owner := _CALLER.search(line)) and owner[1] in self._by_group.values():
                self._add(owner[1], match[1], Trust.HINT, place)
            elif owner := _API_GROUP.search(following):
                self._add(self._by_group.get(owner[0], ""), match[1], Trust.HINT, place)

    def versions(
        self, objects: Iterable[Found], tables: Iterable[Table], text: Iterable[Passage]
    ) -> dict[str, ComponentVersion]:
        for found in objects:
            self._from_object(found)
        for table in tables:
            self._from_table(table)
        for _, passages in groupby(text, lambda passage: passage.place.file):
            self._from_text(list(passages))
        versions = {component: self._best(component, list(clues.values())) for component, clues in self._clues.items()}
        if "kubernetes" in versions:
            series = versions["kubernetes"].version.series
            clues = (clue for clue in self._clues["kubernetes"].values() if clue.found.revision is not None)
            if on_cce := [clue for clue in clues if clue.found.version.series == series]:
                versions["cce"] = self._best("kubernetes", on_cce)
        return versions

    def _add(self, component: str, spelled: str, trust: Trust, place: Place, previous: str | None = None) -> None:
        if version := self._patterns.plausible(component, spelled):
            guess = trust <= Trust.KUBELET or bool(_BETWEEN_RELEASES.search(spelled))
            # The text around a version may be anything, such as the next environment variable.
            evidence = Excerpt(f"{component} {version}", place)
            found = ComponentVersion(
                version, spelled[:80], evidence, guess, self._patterns.plausible(component, previous or "")
            )
            self._clues.setdefault(component, {}).setdefault((trust, spelled, previous), _Clue(trust, found))
            self._votes[component, trust, version] += 1
            if trust is Trust.LOG:
                self._last_logged.setdefault(component, {})[place.file] = version

    def _best(self, component: str, clues: list[_Clue]) -> ComponentVersion:
        trust = max(clue.trust for clue in clues)
        rivals = [clue.found for clue in clues if clue.trust == trust]
        if trust in (Trust.LOG, Trust.UPGRADE):
            # Logs from before an upgrade, and its earlier steps, name older releases.
            best = max(rivals, key=lambda found: found.version)
        else:
            best = max(rivals, key=lambda found: self._votes[component, trust, found.version])
        if best.version.patch is None:
            exact = (clue.found for clue in clues if clue.found.version.patch is not None)
            if closer := next((found for found in exact if found.version.series == best.version), None):
                best = replace(closer, previous=best.previous)
        # A log that goes on past a restart speaks for its last release only.
        said = self._last_logged[component].values() if trust is Trust.LOG else [rival.version for rival in rivals]
        disputed = any(version not in (best.version, best.version.series) for version in said)
        told = (clue.found.previous for clue in clues if clue.found.version in (best.version, best.version.series))
        retired = (version for _, version in sorted(self._retired.get(component, ()))[::-1] if version != best.version)
        shown = next(retired, None)
        previous = best.previous or next(filter(None, told), None) or shown
        return replace(best, guess=best.guess or disputed, previous=previous, previous_is_guess=previous != shown)

    def _from_object(self, found: Found) -> None:
        obj = found.obj
        if spelled := dig(obj, "status", "nodeInfo", "kubeletVersion"):
            self._add("kubernetes", str(spelled), Trust.KUBELET, found.place)
        containers = dig(obj, "spec", "template", "spec", "containers") or dig(obj, "spec", "containers")
        for container in containers if isinstance(containers, list) else ():
            if not (tagged := self._patterns.of_image(str(dig(container, "image")))):
                continue
            component, spelled = tagged
            if found.kind != "ReplicaSet" or dig(obj, "spec", "replicas") != 0:
                trust = Trust.DEPLOYMENT if found.kind in ("Deployment", "StatefulSet") else Trust.POD
                self._add(component, spelled, trust, found.place)
            elif version := self._patterns.plausible(component, spelled):
                self._retired.setdefault(component, []).append(
                    (str(dig(obj, "metadata", "creationTimestamp")), version)
                )

    def _from_table(self, table: Table) -> None:
        if table.kind not in ("Node", "HelmRelease") and "IMAGES" not in table.header:
            return
        for row in table.rows:
            if table.kind == "Node":
                self._add("kubernetes", row["VERSION"], Trust.KUBELET, row.place)
            elif tagged := self._patterns.of_image(row["IMAGES"]):
                if row["DESIRED"] != "0":
                    self._add(*tagged, Trust.POD, row.place)
            elif (chart := _CHART.fullmatch(row["CHART"])) and (name := self._by_chart.get(chart[1])):
                is_stated = re.match(VERSION, row["APP VERSION"]) or chart[1] != name
                self._add(name, row["APP VERSION"] if is_stated else chart[2], Trust.INSTALLER, row.place)

    def _from_text(self, passages: Sequence[Passage]) -> None:
        # A form's question and its answer can be separate paragraphs.
        text = "\n".join(passage.text for passage in passages)
        starts = [0, *accumulate(len(passage.text) + 1 for passage in passages)]
        for mention in self._patterns.mentions_in(text):
            index = bisect_right(starts, mention.match.end() - 1) - 1
            passage = passages[index]
            at = max(0, mention.match.end() - starts[index] - len(mention.spelled) - 1)
            spot = re.compile(re.escape(mention.spelled)).search(passage.text, at, at + 100)
            place = passage.excerpt(spot).place if spot else passage.place
            self._add(mention.component, mention.spelled, mention.trust, place, mention.previous)
