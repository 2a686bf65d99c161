"""Which files of a folder are manifests."""

import re
from collections.abc import Iterator
from pathlib import Path

from gpurepro.errors import BadInput

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")
_SET_ASIDE = re.compile(r"(~|#|\.(bak|backup|old|orig|rej|save|disabled|off|example|sample|md))$", re.IGNORECASE)
# Prose and scripts can quote a manifest, but do not begin like one.
_BEGINS_LIKE_ONE = re.compile(rb"(\s*+#.*+)*+\s*+(---|[\[{]|(- )?(apiVersion|kind|metadata|items|Pulled):)")


def manifest_files(path: Path) -> Iterator[Path]:
    """Files, and the folders of kustomizations, in the order of their names. Each comes once, whatever links to it."""
    if path.name in _KUSTOMIZATIONS and path.is_file():
        path = path.parent
    waiting, seen = [path], set(path.resolve().parents)
    try:
        while waiting:
            if (entry := waiting.pop()).resolve() in seen:
                continue
            seen.add(entry.resolve())
            if not entry.is_dir() or any((entry / name).is_file() for name in _KUSTOMIZATIONS):
                yield entry
            else:
                waiting += filter(_is_wanted, sorted(entry.iterdir(), reverse=True))
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {error.strerror}") from None


def _is_wanted(entry: Path) -> bool:
    hidden, has_suffix = entry.name.startswith("."), entry.suffix.lower() in _SUFFIXES
    if not entry.exists():
        if not hidden and (has_suffix or not entry.suffix):
            raise BadInput(f"{entry}: a link to something that does not exist")
        return False
    if not entry.is_file():
        return entry.is_dir() and not hidden
    if has_suffix:
        return not hidden or _holds_objects(entry)  # such as .gitlab-ci.yml, which does not
    if not hidden and not _SET_ASIDE.search(entry.name) and _holds_objects(entry):
        raise BadInput(
            f"{entry}: holds Kubernetes objects, but a folder's manifests end in .yaml, .yml or .json; "
            "rename it, render it if it is a template, or add .disabled to its name"
        )
    return False


def _holds_objects(file: Path) -> bool:
    with file.open("rb") as opened:
        # Only ASCII matters here, so dropping the other bytes serves for every encoding.
        head = opened.read(1 << 16).translate(None, bytes([0, *range(128, 256)]))
    return bool(_BEGINS_LIKE_ONE.match(head)) and all(word in head for word in (b"apiVersion", b"kind", b"metadata"))
