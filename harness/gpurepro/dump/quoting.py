"""Quoting a match. What stands around it, or in the gaps that its pattern allows, could be a credential."""

import functools
import re

_GAP = "..."
_WORD = re.compile(r"\w+(?:[./'-]\w+)*")
_ENDING = re.compile(r"[a-z]{0,6}(?![\w-])")
_NAME = re.compile(r"[a-z0-9]{1,16}(?:[./-][a-z0-9]{1,16})*")
_COUNT = re.compile(r"\d{1,4}(?:m|[KMGT]i)?")
# Not a colon or an equals sign, after which comes a value.
_BEFORE_A_NAME = re.compile(r" ?[\"'`({]?")
_SHORT = 3
_LONGEST_AFFIX = 5


def quotation(match: re.Match[str]) -> str:
    """Only the words that the pattern spells, and a name or number that directly follows one of them."""
    text, start, pattern = match.string, match.start(), match.re.pattern
    ending = _ENDING.match(text, match.end()) if match[0][-1:].isalpha() else None
    end = ending.end() if ending else match.end()
    parts, at, expects_name, in_gap = [], start, True, False
    for word in _WORD.finditer(text, start, end):
        between, at = text[at : word.start()], word.end()
        follows = not in_gap and bool(_BEFORE_A_NAME.fullmatch(between))
        # A short word is in any text, so in a gap or after a colon it vouches for nothing.
        is_telling = follows or len(word[0]) > _SHORT
        is_spelled = _is_spelled(word[0], pattern) if is_telling else word[0].lower() in _pieces(pattern)
        is_name = follows and expects_name and _NAME.fullmatch(word[0])
        is_count = between == ", " and not in_gap and _COUNT.fullmatch(word[0])
        if is_quoted := is_spelled or is_name or is_count:
            parts.append((" " if in_gap else between) + word[0])
        elif not in_gap:
            parts.append(f" {_GAP}")
        expects_name, in_gap = is_spelled and is_telling, not is_quoted
    quoted = "".join(parts).strip() + ("" if in_gap else text[at:end])
    return _GAP * (start > 0 and not quoted.startswith(_GAP)) + quoted + _GAP * (end < len(text) and not in_gap)


def _is_spelled(word: str, pattern: str) -> bool:
    """Patterns spell stems, and split words at a choice, as in `[Ll]ocalQueue`."""
    pieces = _pieces(pattern)
    return all(
        part in pieces
        or (part.isalpha() and len(part) <= _SHORT)
        or any(len(piece) >= max(_SHORT + 1, len(part) - _LONGEST_AFFIX) and piece in part for piece in pieces)
        for part in re.split(r"[\W_]", word.lower())
    )


@functools.cache
def _pieces(pattern: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", re.sub(r"\\[A-Za-z]|\{[\d,]+\}", " ", pattern).lower()))
