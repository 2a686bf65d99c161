"""What chats, wikis and word processors do to YAML. Much of it still parses, as something else."""

import re
import unicodedata

_SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_HIDDEN = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_DOUBLE, _SINGLE = "\u201c\u201d\u201e", "\u2018\u2019\u201a"
_DASHES = "\u2010-\u2014\u2212"
_ODD = re.compile(f"[{_SPACES}{_HIDDEN}{_DOUBLE}{_SINGLE}{_DASHES}]")
_INVISIBLE = re.compile(f"[{_SPACES}{_HIDDEN}]")
_AS_SYNTAX = re.compile(
    f"^[{_SPACES}{_HIDDEN}]|[{_SPACES}{_HIDDEN}]$|^-[{_SPACES}]|[{_SPACES}]#|^[{_DASHES}] "
    f"|^[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}\"]?$|^[{_SINGLE}][^{_SINGLE}]*[{_SINGLE}']?$|^[{_DOUBLE}]\\S*[{_DOUBLE}]:"
    f"|^[^ :]+:[{_SPACES}{_HIDDEN}]"
)
_REPAIRS = re.compile(
    r"""(?<![^\s:,\[{])(?:(?P<kept>"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
    f"|[{_DOUBLE}](?P<double>[^{_DOUBLE}\"\n]*)[{_DOUBLE}\"]|[{_SINGLE}](?P<single>[^{_SINGLE}'\n]*)[{_SINGLE}'])"
    f"|(?P<space>[{_SPACES}])|[{_HIDDEN}]|^(?P<indent> *)[{_DASHES}](?= )|^[ \t]+$",
    re.MULTILINE,
)
_FENCE = re.compile(r"^(```+|~~~+)[\w ]*$", re.MULTILINE)


def damage_in(plain: str) -> str | None:
    """Names a character of a scalar without quotes that stands where syntax was meant. Prose may hold any."""
    if _AS_SYNTAX.search(plain):
        return _named(_ODD.search(plain))
    one_word = " " not in plain and _INVISIBLE.sub("", plain).isascii()
    return _named(_INVISIBLE.search(plain)) if one_word else None


def damage_on(line: str) -> str | None:
    """Names what may have kept a line from parsing."""
    if _FENCE.match(line):
        return "a Markdown fence is not YAML; keep only what is inside it"
    if re.match(r"\s*/[/*]", line):
        return "neither JSON nor YAML has comments that begin with a slash"
    if re.match(r"[ -]*\t", line):
        return "indent with spaces, not tabs"
    if re.search(r"(^|[:-] )\s*\{\{", line):
        return "this is a template; render it first"
    return _named(_ODD.search(re.sub(r"(^| )#.*", "", line)))


def repaired(text: str) -> str:
    """As it was typed, on the same lines. What is inside straight quotes stays."""

    def repair(match: re.Match[str]) -> str:
        forms = {"kept": "{}", "double": '"{}"', "single": "'{}'", "space": " ", "indent": "{}-"}
        return forms[match.lastgroup].format(match[match.lastgroup]) if match.lastgroup else ""

    text = _REPAIRS.sub(repair, text)
    parts = _FENCE.split(text)
    return _FENCE.sub("", text) if len(parts) == 5 and not (parts[0] + parts[-1]).strip() else text


def _named(match: re.Match[str] | None) -> str | None:
    if not match:
        return None
    name = unicodedata.name(match[0]).lower()
    article = "an" if name[0] in "aeiou" else "a"
    fix = "delete it" if re.match(f"[{_HIDDEN}]", match[0]) else "type the plain ASCII character in its place"
    return f"holds {article} {name} (U+{ord(match[0]):04X}); {fix}"
