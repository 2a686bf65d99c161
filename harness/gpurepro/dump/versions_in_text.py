"""Versions in text that a person wrote or pasted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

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


_NAMES = {
    "kubernetes": r"kubernetes|k8s|kube-apiserver|eks|gke|aks|k3s|rke2|cce|cluster",
    "kueue": r"kueue",
    "lws": r"lws|leader[ -]?worker[ -]?sets?",
    "yunikorn": r"yunikorn",
    "argocd": r"argo[ -]?cd",
    "codeflare": r"codeflare(?:[ _-]sdk)?",
    "cce-gpu-addon": r"gpu-beta|gpu-device-plugin|ai suite|add-?on|gpu plug-?in",
}
_ANY_NAME = "|".join(_NAMES.values())
_NAME = re.compile(rf"(?<![\w/.-])(?:{_ANY_NAME})(?![a-z0-9])", re.IGNORECASE)
_FILLER = (
    r"(?:[\s:=,*_`'\"|@(-]|</?details>|\([^()]{0,80}\)"
    r"|(?:versions?|ver|controller|manager|scheduler|server|cluster|chart|helm|release|image|tag|sdk|is|was|are|at|on"
    r"|from|to|now|still|currently|runs|running|stays|been|has|got|upgraded?|updated?|bumped|went|moved)\b)"
)
_ARROW = r"[\s`*]{0,4}(?:-{1,2}>|=>|\u2192|to\b|up to\b)[\s`*]{0,4}"
_AFTER_NAME = re.compile(
    rf"(?P<filler>{_FILLER}{{0,24}}?)(?P<first>{VERSION})(?:{_ARROW}(?:(?:{_ANY_NAME}) )?(?P<second>{VERSION}))?",
    re.IGNORECASE,
)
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
_SERVER = re.compile(
    rf"Server Version: ?(?:version\.Info ?\{{[^{{}}]{{0,80}}?GitVersion: ?\")?({VERSION})", re.IGNORECASE
)
_PIP = re.compile(rf"\bcodeflare[_-]sdk(?:==|-| | Version: )(?=\d)({VERSION})")
_ARGOCD_SERVER = re.compile(rf"\bargocd-server: ({VERSION})")
_ARGOCD_CLIENT = re.compile(r"argocd: v[\d.]+\+")
_VENDOR = re.compile(
    r"(?<![\w.])(?<!Client Version: )(v?1\.\d\d\.\d{1,3}(?:-eks-\w+|-gke\.\d+|\+k3s\d|\+rke2r\d|-r\d+)\b)"
)
_KUBELET = re.compile(rf"[kK]ubelet ?Version\"?: \"?({VERSION})")
_IMAGE = re.compile(
    rf"(?<![\w-])(kueue|lws|argocd|yunikorn|kube-apiserver|gpu-beta):(?:(?:scheduler|admission)-(?:plugin-)?)?({VERSION})"
)
_IMAGE_NAMES = {"kube-apiserver": "kubernetes", "gpu-beta": "cce-gpu-addon"}
_HUAWEI = re.compile(r"\bCCE\b|[Hh]uawei|gpu-beta|\d-r\d|volcano\.sh/(?:v?gpu)")


def image_version(image: str) -> tuple[str, str] | None:
    """The component that an image is, and its version."""
    match = _IMAGE.search(image[:500])
    return (_IMAGE_NAMES.get(match[1], match[1]), match[2]) if match else None


def mentions_in(text: str) -> Iterator[Mention]:
    """Whether each version is plausible for its component is left to the caller."""
    for component, pattern, trust in (
        ("kubernetes", _SERVER, Trust.SERVER),
        ("kubernetes", _KUBELET, Trust.KUBELET),
        ("kubernetes", _VENDOR, Trust.HINT),
        ("argocd", _ARGOCD_SERVER, Trust.SERVER),
        ("codeflare", _PIP, Trust.INSTALLER),
    ):
        for match in pattern.finditer(text):
            if pattern is not _VENDOR or "Client Version" not in text[max(0, match.start() - 70) : match.start()]:
                yield Mention(component, match[1], trust, match)
    for match in _IMAGE.finditer(text):
        yield Mention(_IMAGE_NAMES.get(match[1], match[1]), match[2], Trust.LABELLED, match)
    about_huawei = bool(_HUAWEI.search(text))
    for name in _NAME.finditer(text):
        mention = _named(text, name)
        if mention and (about_huawei or mention.component != "cce-gpu-addon"):
            yield mention


def _named(text: str, name: re.Match[str]) -> Mention | None:
    before = text[max(0, name.start() - 60) : name.start()]
    after = _AFTER_NAME.match(text, name.end(), name.end() + 300)
    reversed_order = _VERSION_OF.search(before) if before.endswith(("of ", "of the ")) else None
    if not (after or reversed_order) or _ARGOCD_CLIENT.match(text, name.start()):
        return None
    component = next(key for key, names in _NAMES.items() if re.fullmatch(names, name[0], re.IGNORECASE))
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
