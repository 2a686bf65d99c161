"""The values that may not be shown, to be sought in free text."""

import base64
import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifacts, tools
from gpurepro.cluster.redaction.objects import shown_objects
from gpurepro.cluster.redaction.settings import shown_setting
from gpurepro.cluster.redaction.text import words_of
from gpurepro.kube.manifests import read_manifests
from gpurepro.objects import Obj, leaves, name_of, namespace_of
from gpurepro.stack import Stack

_SHORTEST_LINE = 8


def secret_values(objects: Sequence[Obj], *, beside: Sequence[Obj] = ()) -> set[str]:
    """All that is not shown of these objects. What they or those `beside` them show elsewhere is no secret."""
    withheld: list[Any] = []
    shown = shown_objects(objects, withheld.append)
    everyone = [*objects, *beside]
    names = [text for obj in everyone for text in (name_of(obj), namespace_of(obj))]
    declared = [text for obj in objects if obj.get("kind") == "Secret" for text in _contents(obj)]
    return _except(withheld, [shown, shown_objects(beside)]) | _except(declared, names)


def stack_secrets(stack: Stack, artifacts: Artifacts) -> set[str]:
    """Those in the add-ons' settings and files. The stack's own `manifests` give theirs when they are loaded."""
    found: set[str] = set()
    withheld: list[Any] = []
    shown: list[Any] = [*stack.addons]
    for spec in stack.addons.values():
        settings = [spec.config, spec.helm and spec.helm.values, *spec.config_documents()]
        shown += [spec.namespace, shown_setting("", settings, withheld.append)]
        if spec.manifests:
            found |= _in_manifests(spec.manifests, artifacts)
    return found | _except(withheld, shown)


@functools.cache
def _in_manifests(path: Path, artifacts: Artifacts) -> set[str]:
    manifests = read_manifests(path, lambda: artifacts.get(*tools.NEED_KUBECTL).program("kubectl"))
    return secret_values([each.obj for each in manifests])


def _contents(secret: Obj) -> Iterator[str]:
    """In both spellings."""
    for plain in leaves(secret.get("stringData")):
        yield from (plain, base64.b64encode(plain.encode(errors="replace")).decode())
    for encoded in leaves(secret.get("data")):
        yield encoded
        with suppress(ValueError):
            yield base64.b64decode(encoded).decode().strip()


def _except(withheld: Any, shown: Any) -> set[str]:
    """Hiding an argument `llama` in the name `llama-0` would only give it away."""
    by_word: dict[str, list[str]] = defaultdict(list)
    for words in map(words_of, set(leaves(shown))):
        phrase = f" {' '.join(words)} "
        for word in set(words):
            by_word[word].append(phrase)

    def is_public(part: str) -> bool:
        words = words_of(part)
        candidates: list[str] = min((by_word.get(word, []) for word in words), key=len, default=[])
        return any(f" {' '.join(words)} " in phrase for phrase in candidates)

    return {part for text in set(leaves(withheld)) for part in _parts(text) if not is_public(part)}


def _parts(text: str) -> Iterator[str]:
    """The text, and each piece of it that a program may repeat by itself."""
    yield text
    if "\n" in text.strip():
        yield from (line for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE)
    elif text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from leaves(json.loads(text))
    else:
        yield from filter(None, (text.partition("=")[2], text.removeprefix("Bearer ")))
