"""Versions in text that a person wrote or pasted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from gpurepro.model import Component, Traces
from gpurepro.model.images import Image
from gpurepro.versions import Version

VERSION = r"[vV]?\d{1,3}\.\d{1,3}(?:\.\d{1,3})?(?!\.?\d)(?:[-+][0-9A-Za-z](?:[\w.+-]{0,60}[0-9A-Za-z])?)?"


class Trust(IntEnum):
    """How far a source is believed. Up to KUBELET it gives a guess."""

    HINT = 1
    PROSE = 2
    LABELLED = 3
    UPGRADE = 4
    KUBELET = 5
    INSTALLER = 6
    POD = 7
    LOG = 8
    DEPLOYMENT = 9
    SERVER = 10


@dataclass(frozen=True)
class Mention:
    component: str
    spelled: str
    trust: Trust
    match: re.Match[str]
    previous: str | None = None


# What a dump can give a version of, besides the components. A vendor's table of affected releases needs the second.
_BUILT_IN = (
    Component(
        name="kubernetes",
        images=("registry.k8s.io/kube-apiserver",),
        traces=Traces(
            called=r"kubernetes|k8s|kube-apiserver|eks|gke|aks|k3s|rke2|cce|cluster",
            releases=">=1.10,<2",
            logged=r"controllermanager\.go:\d+\] (?:\"Starting\" version=\"|Version: ){version}",
            reported=r"(?i)Server Version: ?(?:version\.Info ?\{[^{}]{0,80}?GitVersion: ?\")?{version}",
        ),
    ),
    Component(
        name="cce-gpu-addon",
        images=("gpu-beta",),
        traces=Traces(
            called=r"gpu-beta|gpu-device-plugin|ai suite|add-?on|gpu plug-?in", releases=">=1,<4", chart="gpu-beta"
        ),
    ),
)
_NUMBER = re.compile(r"[vV]?(\d{1,3}\.\d{1,3}(?:\.\d{1,3})?)(?!\d)", re.ASCII)
_FILLER = (
    r"(?:[\s:=,*_`'\"|@(-]|</?details>|\([^()]{0,80}\)"
    r"|(?:versions?|ver|controller|manager|scheduler|server|cluster|chart|helm|release|image|tag|sdk|is|was|are|at|on"
    r"|from|to|now|still|currently|runs|running|stays|been|has|got|upgraded?|updated?|bumped|went|moved)\b)"
)
_ARROW = r"[\s`*]{0,4}(?:-{1,2}>|=>|\u2192|to\b|up to\b)[\s`*]{0,4}"
_VERSION_OF = re.compile(rf"(?<![\w.])({VERSION}) of (?:the )?$")
# A version that is wished for, required or compared with is not the one that runs.
_NOT_RUNNING_BEFORE = re.compile(
    r"\b(?:fixed in|fix is in|added in|requires?|needs?|at least|before|until|prior to|older than|newer than|client"
    r"|(?:worked|works|fine|ok|(?:not|didn't|doesn't) happen) (?:\w+ )?(?:on|in|with)"
    r"|(?:plan|planning|want|going|about|like|hope) to \w+(?: to)?"
    r"|(?:should|can|could|cannot|can't|will) (?:we |i )?\w+ to"
    r"|would|docs? (?:for|of)) $",
    re.IGNORECASE,
)
# What leads up to an upgrade that is only asked about or planned.
_NOT_YET = re.compile(
    r"\b(?:would|will|should|could|can|might|if|whether|before|safe|ok|worth|plan(?:s|ning)?|considering|thinking"
    r"|wants?|intend|going to|about to|how do|how to) "
    r"(?:(?:(?!after|since|when|because)\w+ ){0,3}(?:upgrad|updat|bump|mov|go|switch)(?:e|ing)? (?:\w+ ){0,3})?$",
    re.IGNORECASE,
)
_NOT_RUNNING_AFTER = re.compile(r"\+|%| (?:or|and) (?:later|newer|above|higher)| (?:[GMT]i?B|hours|minutes|times)\b")
_VENDOR = re.compile(
    r"(?<![\w.])(?<!Client Version: )(v?1\.\d\d\.\d{1,3}(?:-eks-\w+|-gke\.\d+|\+k3s\d|\+rke2r\d|-r\d+)\b)"
)
_KUBELET = re.compile(rf"[kK]ubelet ?Version\"?: \"?({VERSION})")
_HUAWEI = re.compile(r"\bCCE\b|[Hh]uawei|gpu-beta|\d-r\d|\w\.sh/v?gpu")


class VersionPatterns:
    def __init__(self, components: Sequence[Component]) -> None:
        self.components = (*_BUILT_IN, *components)
        self._releases = {each.name: each.traces.releases for each in self.components}
        self._called = {each.name: each.traces.called for each in self.components if each.traces.called}
        any_name = "|".join(self._called.values())
        self._name = re.compile(rf"(?<![\w/.-])(?:{any_name})(?![a-z0-9])", re.IGNORECASE)
        self._after_name = re.compile(
            rf"(?P<filler>{_FILLER}{{0,24}}?)(?P<first>{VERSION})"
            rf"(?:{_ARROW}(?:(?:{any_name}) )?(?P<second>{VERSION}))?",
            re.IGNORECASE,
        )
        self._by_image = {_known_by(image, each): each.name for each in self.components for image in each.images}
        self._by_tag = {tag: (e.name, release) for e in self.components for tag, release in e.traces.tags.items()}
        prefixes = "|".join(each.traces.tag_prefix for each in self.components if each.traces.tag_prefix)
        image = rf"(?<![\w-])({'|'.join(map(re.escape, self._by_image))})"
        self._image = re.compile(rf"{image}(?=[:@]|$)")
        self._tagged = re.compile(rf"{image}:(?:{prefixes})?({VERSION})")
        self._clients = [pattern for _, pattern in self._compiled("client")]
        self._exact = [
            *((*each, Trust.SERVER) for each in self._compiled("reported")),
            ("kubernetes", _KUBELET, Trust.KUBELET),
            ("kubernetes", _VENDOR, Trust.HINT),
            *((*each, Trust.INSTALLER) for each in self._compiled("packaged")),
        ]
        self.logged = self._compiled("logged")

    def plausible(self, component: str, spelled: str) -> Version | None:
        number = _NUMBER.match(spelled)
        if not number or component not in self._releases:
            return None
        version = Version.parse(number[1])
        return version if version.within(self._releases[component]) else None

    def component_of(self, image: str) -> str:
        """Whatever its registry and tag. Empty if it is no component's."""
        match = self._image.search(image[:500])
        return self._by_image[match[1]] if match else ""

    def of_image(self, image: str) -> tuple[str, str] | None:
        """The component that an image is, and its version."""
        if release := self._by_tag.get(Image.named(image).tag):
            return release if release[0] == self.component_of(image) else None
        match = self._tagged.search(image[:500])
        return (self._by_image[match[1]], match[2]) if match else None

    def mentions_in(self, text: str) -> Iterator[Mention]:
        """Whether each version is plausible for its component is left to the caller."""
        for component, pattern, trust in self._exact:
            for match in pattern.finditer(text):
                if pattern is not _VENDOR or "Client Version" not in text[max(0, match.start() - 70) : match.start()]:
                    yield Mention(component, match[1], trust, match)
        for match in self._tagged.finditer(text):
            yield Mention(self._by_image[match[1]], match[2], Trust.LABELLED, match)
        about_huawei = bool(_HUAWEI.search(text))
        for name in self._name.finditer(text):
            mention = self._named(text, name)
            if mention and (about_huawei or mention.component != "cce-gpu-addon"):
                yield mention

    def _compiled(self, trace: str) -> list[tuple[str, re.Pattern[str]]]:
        patterns = ((each.name, getattr(each.traces, trace)) for each in self.components)
        return [(name, re.compile(each.replace("{version}", f"({VERSION})"))) for name, each in patterns if each]

    def _named(self, text: str, name: re.Match[str]) -> Mention | None:
        before = text[max(0, name.start() - 60) : name.start()]
        after = self._after_name.match(text, name.end(), name.end() + 300)
        reversed_order = _VERSION_OF.search(before) if before.endswith(("of ", "of the ")) else None
        if not (after or reversed_order) or any(each.match(text, name.start()) for each in self._clients):
            return None
        component = next(key for key, names in self._called.items() if re.fullmatch(names, name[0], re.IGNORECASE))
        if reversed_order:
            return Mention(component, reversed_order[1], Trust.PROSE, name)
        assert after
        if after["second"] and _NOT_YET.search(before):
            return Mention(component, after["first"], Trust.PROSE, after)
        if after["second"]:
            return Mention(component, after["second"], Trust.UPGRADE, after, previous=after["first"])
        if _NOT_RUNNING_BEFORE.search(before) or _NOT_RUNNING_AFTER.match(text, after.end()):
            return None
        if before.endswith("from ") or after["filler"].endswith("from "):
            return None
        labelled = ":" in after["filler"] or "ersion" in after["filler"]
        return Mention(component, after["first"], Trust.LABELLED if labelled else Trust.PROSE, after)


def _known_by(image: str, component: Component) -> str:
    """The end of its path, which a mirror keeps. A last part such as `operator` needs the one before it."""
    parts = image.split("/")
    is_telling = component.name in parts[-1] or "-" in parts[-1]
    return "/".join(parts[-1 if is_telling else -2 :])
