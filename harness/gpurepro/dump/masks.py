"""What people and tools put in place of a value that they will not show."""

import re

_WORD = r"(?i:redacted|hidden|removed|masked|secret|censored|omitted|snip(?:ped)?|private|sanitized|x{3,})"
# Those that mean something else to YAML or JSON, and the plain words, which JSON does not allow either.
MASK = (
    rf"(?:\*{{2,}}+(?:[\w -]{{1,40}}+\*++)?|\*{_WORD}\*|[@%!?&]{{3,}}+|\u2588++|<[\w -]{{1,40}}+>"
    rf"|\[{{1,2}}{_WORD}[\w -]{{0,30}}+\]{{1,2}}|\{{{{1,2}}[ ]?{_WORD}[ ]?\}}{{1,2}}|[%@!`]{_WORD}[%@!`]"
    rf"|REDACTED|HIDDEN|X{{3,}}+)"
)

_YAML_VALUE = re.compile(rf"^( *+(?:- )*+(?:[\w./-]++: ++)?)(?<=[ ])({MASK}(?:(?!: |:$| #).)*+)(?=$| #)", re.MULTILINE)
_YAML_KEY = re.compile(rf"^( *+(?:- )*+)({MASK}[\w./-]*+)(?=:(?: |$))", re.MULTILINE)
_YAML_FLOW_VALUE = re.compile(rf"(?<=[:,] )({MASK})(?= ?[,}}\]])")
_BRACKETED = re.compile(rf": [\[{{]{{1,2}} ?{_WORD} ?[\]}}]")
_JSON_VALUE = re.compile(rf"(?:(?<=\":)|(?<=\": )|(?<=  )){MASK}(?=[ ]*+[,}}\]\n])")


def has_bracketed_mask(text: str) -> bool:
    """`[REDACTED]` is valid YAML, but a list."""
    return (": [" in text or ": {" in text) and bool(_BRACKETED.search(text))


def quoted_in_yaml(text: str) -> str:
    def quoted(match: re.Match[str]) -> str:
        # Alone on its line, a mask stands for lines that were left out.
        return match[1] + "'" + match[2].rstrip().replace("'", "''") + "'" if match[1].strip() else match[0]

    text = _YAML_KEY.sub(r"\1'\2'", _YAML_VALUE.sub(quoted, text))
    return re.sub(r"(?m)^[^'\"\n]*[\[{].*", lambda line: _in_flow(line[0]), text)


def _in_flow(line: str) -> str:
    return _YAML_FLOW_VALUE.sub(r"'\1'", line)


def quoted_in_json(text: str) -> str:
    """Of the same length, so that positions in it hold for the original."""
    return _JSON_VALUE.sub(lambda mask: f'"{"*" * (len(mask[0]) - 2)}"' if len(mask[0]) > 1 else mask[0], text)
