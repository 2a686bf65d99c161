"""What a stack still assumes. Captures from before the `assumed` key say it in comments and annotations."""

import re
from collections.abc import Iterator
from pathlib import Path

from gpurepro.objects import dig, namespace_of
from gpurepro.stack import Stack
from gpurepro.stack.assumed import LISTED, STAND_IN_REASON, STANDS_FOR, entries_for
from gpurepro.stack.model import Assumption
from gpurepro.text import read_text
from gpurepro.versions import Version
from gpurepro.yamlfile import parse_documents

_GUESSED_VERSION = re.compile(r"(\w+) (v?\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?:[-+]\S*)?", re.ASCII)
_OLD_README_LINE = re.compile(r"^  (\w+) (\S+) \(a guess: ", re.MULTILINE)
_OLD_DEFAULTS = ("1.34.3", "0.19.1", "0.10.0")


def standing_assumptions(file: Path, stack: Stack) -> tuple[Assumption, ...]:
    """Without the guesses at versions that the user has since corrected."""
    guesses = [
        Assumption(what=what, reason=f"a guess: {reason}; once it is checked, delete the comment `# a guess`")
        for what, reason in _old_guesses(file, stack)
    ]
    accepting = f"to accept that, delete the Job's annotation {STANDS_FOR}"
    stand_ins = entries_for(_old_stand_ins(stack), f"{STAND_IN_REASON}; {accepting}")
    return tuple(each for each in (*stack.assumed, *guesses, *stand_ins) if not _is_corrected(each, stack))


def _is_corrected(assumption: Assumption, stack: Stack) -> bool:
    guess = _GUESSED_VERSION.fullmatch(assumption.what)
    return bool(guess and guess[1] in stack.versions and stack.version(guess[1]) != Version.parse(guess[2]))


def _old_guesses(file: Path, stack: Stack) -> Iterator[tuple[str, str]]:
    """A comment outlives a correction, so what was guessed comes from the README beside it, where that is to be had."""
    readme = file.with_name("README.txt")
    name = ""
    for line in read_text(file, limit_mib=1).splitlines():
        if (key := re.match(r" *(\w+):", line)) and key[1] in stack.versions:
            name = key[1]
        if name and (reason := line.partition("# a guess: ")[2].strip()):
            listed = dict(_OLD_README_LINE.findall(read_text(readme, limit_mib=64))) if readme.is_file() else {}
            is_corrected = reason.endswith("the default") and str(stack.version(name)) not in _OLD_DEFAULTS
            if not is_corrected:
                yield f"{name} {listed.get(name) or stack.versions[name]}", reason


def _old_stand_ins(stack: Stack) -> Iterator[str]:
    for path in stack.manifests:
        for file in sorted(path.rglob("workloads.yaml")) if path.is_dir() else [path]:
            text = read_text(file, limit_mib=256)
            for document in parse_documents(text, str(file)) if text.count(STANDS_FOR) > text.count(LISTED) else ():
                original = dig(document, "metadata", "annotations", STANDS_FOR)
                if original and not dig(document, "metadata", "annotations", LISTED):
                    kind, _, name = str(original).partition(" ")
                    yield f"{kind} {namespace_of(document) or 'default'}/{name}"
