"""An artifact's digest, and checking an entry that has no listing by that and by its package manager's records."""

import base64
import csv
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gpurepro.artifacts.conda import is_kept
from gpurepro.artifacts.contents import LISTING, RECEIPT, DamagedCache, Digests, require_executable
from gpurepro.artifacts.recipe import CondaPackages, Recipe

DIGEST = "gpurepro.digest"
Record = tuple[Path, str | None]
"""A file and its SHA-256, or None for a link."""


def artifact_digest(entry: Path, recipe: Recipe, digests: Digests) -> str:
    """A lone program's own SHA-256, else the SHA-256 of a `sha256sum` listing."""
    files = _digested(entry, recipe)
    if len(files) == 1:
        return f"sha256:{digests.of(files[0])}"
    listing = "".join(f"{digests.of(file)}  {file.relative_to(entry)}\n" for file in files)
    return f"sha256:{hashlib.sha256(listing.encode()).hexdigest()}"


def verify_by_records(entry: Path, recipe: Recipe, digests: Digests) -> None:
    """Raises DamagedCache."""
    recorded: dict[Path, set[str | None]] = defaultdict(set)  # two packages may install one path
    for file, digest in (*_conda_records(entry, recipe), *_wheel_records(entry)):
        recorded[file].add(digest)
    for file, allowed in recorded.items():
        if None in allowed and (file.is_symlink() or file.exists()):
            continue
        if digests.of(file) not in allowed:
            raise DamagedCache.of(file)
    for program in (*(entry / "bin" / name for name in recipe.programs), *_helper_programs(entry)):
        require_executable(program)
    digests.of(entry / DIGEST)
    if (entry / "site").is_dir() and recorded:
        return  # Python has since added bytecode, which the digest would count
    if artifact_digest(entry, recipe, digests).encode() != (entry / DIGEST).read_bytes():
        if len(files := _digested(entry, recipe)) == 1:
            raise DamagedCache.of(files[0])
        raise DamagedCache(f"a cached file in {entry} is damaged: it has changed, or is missing")


def _digested(entry: Path, recipe: Recipe) -> list[Path]:
    ours = [entry / name for name in (DIGEST, LISTING, RECEIPT)]
    programs = [entry / "bin" / name for name in recipe.programs]
    return programs or sorted(file for file in entry.rglob("*") if file.is_file() and file not in ours)


def _conda_records(entry: Path, recipe: Recipe) -> Iterator[Record]:
    for package in entry.glob("conda-meta/*.json"):
        try:
            for each in json.loads(package.read_bytes())["paths_data"]["paths"]:
                if is_kept(each["_path"], recipe.programs, recipe.origin(CondaPackages)):
                    digest = each.get("sha256_in_prefix") or each.get("sha256")
                    yield entry / each["_path"], digest if each["path_type"] == "hardlink" else None
        except (OSError, ValueError, KeyError):
            raise DamagedCache.of(package) from None


def _wheel_records(entry: Path) -> Iterator[Record]:
    for record in (package / "RECORD" for package in entry.glob("site/*.dist-info")):
        try:
            for name, digest, _ in csv.reader(record.read_text().splitlines()):
                if digest.startswith("sha256=") and "__pycache__/" not in name:
                    yield entry / "site" / name, base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=").hex()
        except (OSError, ValueError, csv.Error):
            raise DamagedCache.of(record) from None


def _helper_programs(entry: Path) -> Iterator[Path]:
    """Such as git's. conda records no modes, and some of its programs in bin/ come without the bit."""
    for file in filter(Path.is_file, entry.glob("libexec/**/*")):
        with file.open("rb") as opened:
            if opened.read(4) == b"\x7fELF":
                yield file
