"""Other programs' and libraries' complaints, without the credentials that they may repeat."""

import base64
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from gpurepro.objects import leaves

HIDDEN = "<hidden>"

_ADDRESS = re.compile(r'\b[a-z][a-z0-9+]{1,15}://[^\s"]+', re.IGNORECASE)
_HOLDS_ADDRESSES = re.compile(r".*_proxy|GOPROXY|GOSUMDB|UV_.*INDEX(_URL)?|DOCKER_HOST", re.IGNORECASE)
_WORD = re.compile(r"[\w+/=.-]{4,}")
_SHORTEST = 3


def without_credentials(text: str, *settings: str) -> str:
    """With each address cut down to its host, and none of the logins in the environment or in `settings`."""
    held = [value for name, value in os.environ.items() if _HOLDS_ADDRESSES.fullmatch(name)]
    text = _without(text, [piece for setting in (*held, *settings) for piece in _login_in(setting)])
    return _ADDRESS.sub(lambda found: _host_only(found[0]), text)


def without_values(text: str, values: object, *, but: Iterable[str] = ()) -> str:
    """Without any word of those values. By words, since a message may escape, wrap or encode a value."""
    texts = list(leaves(values))
    encoded = [base64.b64encode(leaf.encode(errors="replace")).decode() for leaf in texts]
    words = {word for leaf in (*texts, *encoded) for word in _WORD.findall(leaf)} - set(but)
    return without_credentials(_without(text, words))


def _host_only(address: str) -> str:
    """Mirrors and signed links keep tokens in their paths too."""
    scheme, _, rest = address.partition("://")
    end = len(rest.rstrip(":;,.')`"))
    authority, *path = re.split(r"[/?#]", rest[:end], maxsplit=1)
    host = re.fullmatch(r"([\w.-]*|\[[0-9a-f:]+\])(:\d{1,5})?", authority.rpartition("@")[2])
    return f"{scheme}://{host[0] if host else HIDDEN}{'/...' if any(path) else ''}{rest[end:]}"


def _login_in(setting: str) -> Iterator[str]:
    """In pieces too: a password with an unescaped / or # makes a parser quote a part of it."""
    for address in re.split(r"[,|\s](?=(?:[\w-]+=)?[a-z0-9+]+://)", setting):
        login = address.split("://", 1)[-1].rpartition("@")[0]
        password = login.split(":", 1)[-1]
        for form in (login, password, *re.split(r"[:/?#@\s]", password)):
            yield from (form, unquote(form))


def _without(text: str, secrets: Iterable[str]) -> str:
    """A short one only where it is a whole word."""
    found = sorted({each for each in secrets if len(each) >= _SHORTEST and each in text}, key=len, reverse=True)
    forms = [
        re.escape(each) if len(each) >= 8 else rf"(?:(?<=\\[nt])|(?<!\w)){re.escape(each)}(?!\w)" for each in found
    ]
    return re.sub("|".join(forms), HIDDEN, text) if forms else text
