"""The container's image, assembled from conda-forge's packages and PyPI's wheels. No Linux program runs to make it."""

import importlib.metadata
import io
import json
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

import gpurepro
from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.cache import Cache
from gpurepro.artifacts.conda import CondaSource
from gpurepro.artifacts.contents import DamagedCache, Digests, file_digest
from gpurepro.artifacts.progress import activity
from gpurepro.artifacts.pypi import install_wheels
from gpurepro.artifacts.recipe import Platform
from gpurepro.errors import Unavailable

_PYTHON = "3.12"
_GLIBC = "2.28"
_SYSROOTS = {"amd64": "sysroot_linux-64", "arm64": "sysroot_linux-aarch64"}
_FOLDERS = ("etc", "usr")
_LINKS = {"bin": "usr/bin", "sbin": "usr/sbin", "lib": "usr/lib", "lib64": "usr/lib64", "usr/bin/sh": "bash"}
_FILES = {
    "etc/passwd": "root:x:0:0::/run:/bin/sh\n",
    "etc/group": "root:x:0:\n",
    "etc/os-release": 'ID=gpurepro\nPRETTY_NAME="gpurepro sandbox"\n',
}


@dataclass(frozen=True)
class ImageArchive:
    file: Path
    tag: str
    """Named after its content, so an engine that has the tag has this very image."""


def image_archive(artifacts: Artifacts) -> ImageArchive:
    platform = Platform.node()
    if platform.arch not in _SYSROOTS:
        raise Unavailable(f"there is no sandbox image for {platform}")
    # The kubelet needs glibc and `mount`, git a shell, and gRPC the C++ library.
    packages = [f"python={_PYTHON}", f"{_SYSROOTS[platform.arch]}={_GLIBC}", "util-linux", "bash", "libstdcxx"]
    wheels = linux_requirements()

    def assemble(into: Path) -> None:
        conda = next((source for source in artifacts.sources if isinstance(source, CondaSource)), None)
        if artifacts.offline:
            raise Unavailable(f"its image is not in the cache {artifacts.cache.root}, and --offline was given")
        if not conda:
            raise Unavailable("its image needs the `conda` source, which GPUREPRO_SOURCES leaves out")
        with activity("assembling the sandbox's image (conda, pypi)"), tempfile.TemporaryDirectory(dir=into) as scratch:
            prefix = Path(scratch)
            conda.install(packages, platform, prefix)
            cluster = prefix / "lib" / f"python{_PYTHON}" / "site-packages"
            install_wheels(wheels, cluster, python=_PYTHON, platform=platform, glibc=_GLIBC)
            _pack(prefix, into / "root.tar")
        (into / "sha256").write_text(file_digest(into / "root.tar"))

    shape = json.dumps([str(platform), packages, wheels, _LINKS, _FILES])
    entry = artifacts.cache.derived("container-image", shape, assemble, _check_archive)
    return ImageArchive(entry / "root.tar", f"gpurepro-sandbox:{(entry / 'sha256').read_text()[:20]}")


def linux_requirements() -> list[str]:
    """The dependencies that a Mac does not install, which are the supervisor's."""
    return sorted(
        f"{each.name}{each.specifier}"
        for each in map(Requirement, importlib.metadata.requires("gpurepro") or ())
        if each.marker
        and each.marker.evaluate({"sys_platform": "linux", "extra": ""})
        and not each.marker.evaluate({"sys_platform": "darwin", "extra": ""})
    )


def supervisor_code(cache: Cache) -> Path:
    """A copy in the cache, since an engine in a virtual machine may not see where gpurepro is installed."""
    package = Path(gpurepro.__file__).parent
    files = [package / "__init__.py", package / "backends/__init__.py", *package.glob("backends/supervisor/**/*.py")]

    def copy(into: Path) -> None:
        for file in files:
            target = into / file.relative_to(package.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)

    digests = {str(file.relative_to(package)): file_digest(file) for file in files}
    return cache.derived("supervisor", json.dumps(digests, sort_keys=True), copy)


def _check_archive(entry: Path) -> None:
    digests = Digests()
    digests.of(entry / "sha256")
    if digests.of(entry / "root.tar").encode() != (entry / "sha256").read_bytes():
        raise DamagedCache.of(entry / "root.tar")


def _pack(prefix: Path, archive: Path) -> None:
    """conda's prefix becomes /usr, with the sysroot's glibc where programs look for it."""
    [glibc] = prefix.glob("*-conda-linux-gnu/sysroot/lib64")
    loaders = {f"usr/lib/{loader.name}": f"../lib64/{loader.name}" for loader in glibc.glob("ld-linux*")}
    with tarfile.open(archive, "w") as tar:
        for name in _FOLDERS:
            tar.addfile(_member(name, tarfile.DIRTYPE, 0o755))
        for name in ("bin", "sbin", "lib"):
            tar.add(prefix / name, f"usr/{name}", filter=_owned_by_root)
        tar.add(glibc, "usr/lib64", filter=_owned_by_root)
        for name, target in (_LINKS | loaders).items():
            link = _member(name, tarfile.SYMTYPE, 0o777)
            link.linkname = target
            tar.addfile(link)
        for name, text in _FILES.items():
            file = _member(name, tarfile.REGTYPE, 0o644)
            file.size = len(text)
            tar.addfile(file, io.BytesIO(text.encode()))


def _member(name: str, kind: bytes, mode: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type, member.mode = kind, mode
    return member


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Readable by all whatever the umask was, and with no set-user-ID bit. Static libraries are left out."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return None if member.name.endswith(".a") else member
