"""The one way from a path that a user names to a stack: a stack file, one with `platform:`, or a folder."""

import atexit
import functools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpurepro.addons.registry import addon_names
from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.install.releases import kubectl_of
from gpurepro.kube.manifests import read_manifests
from gpurepro.model.fields import mapping
from gpurepro.objects import Obj
from gpurepro.repository import git
from gpurepro.repository.files import LIMIT_MIB
from gpurepro.repository.platform import Platform, read_platform
from gpurepro.repository.rendering import Reader, Unread, Weight
from gpurepro.repository.tree import Tree
from gpurepro.repository.values import layered
from gpurepro.results.folder import CAPTURED_STACK, ResultsFolder
from gpurepro.stack import KUBERNETES, Settings, Stack, with_settings
from gpurepro.stack.files import PlatformFile, build_stack, read_stack_file
from gpurepro.stack.settings import as_stack_data
from gpurepro.text import read_text


@dataclass(frozen=True)
class Loaded:
    stack: Stack
    name: str
    file: Path | None = None
    """The stack file that was read, unless that has `platform:`."""
    is_changed: bool = False
    """The stack is not as that file alone gives it."""
    commit: str | None = None
    is_modified: bool = False
    """A folder's files differ from that commit."""
    platform: Platform = field(default_factory=Platform)
    """What was read from a folder."""

    @property
    def is_from_folder(self) -> bool:
        return bool(self.platform.data)

    def with_changes(self, changes: Settings) -> "Loaded":
        """For a stack file. A folder has to be rendered again."""
        return replace(self, stack=with_settings(self.stack, changes), is_changed=True) if changes else self


@dataclass(frozen=True)
class Loader:
    artifacts: Artifacts
    variables: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Versions for the components of which a folder says none."""

    def load(
        self,
        path: Path,
        changes: Settings,
        *,
        tree: Tree | None = None,
        name: str = "",
        of_folders_only: bool = False,
    ) -> Loaded:
        """`changes` win over what is read. `tree` is the revision that the path lies in, if not the working tree."""
        name, file = name or str(path), _stack_file_of(path)
        given = read_stack_file(file, addon_names()) if file else PlatformFile(path)
        if isinstance(given, Stack):
            return Loaded(given, name, file).with_changes({} if of_folders_only else changes)
        folder = Path(os.path.realpath(given.folder))
        tree = tree or git.working_tree(folder)
        if not folder.is_relative_to(tree.root):
            raise BadInput(f"{name}: its platform is outside the repository")
        tree = replace(tree, ignored=tree.ignored | {each.resolve() for each in _named_by(file, given)})
        data = layered(given.data, *as_stack_data(changes))
        reader = Reader(tree, self.artifacts, _scratch(), {**given.variables, **self.variables}, data, self.defaults)
        own = objects_in(map(Path, given.data.get("manifests", ())), self.artifacts)
        with _errors_of(tree):
            platform = read_platform(reader, folder, name, own)
        stack = build_stack(_completed(platform, data), name, Path.cwd(), None)
        return Loaded(
            stack,
            name,
            commit=git.head_of(tree),
            is_modified=git.differs_from_head(tree, platform.files),
            platform=platform,
        )

    def load_at(self, path: Path, revision: tuple[str, str], changes: Settings) -> Loaded:
        """`revision` is a name and its commit."""
        here = git.working_tree(real := Path(os.path.realpath(path)))
        tree = git.tree_at(here, *revision, scratch_folder())
        name = f"{path} at {revision[0]}"
        # A link in the repository may lead elsewhere at that revision.
        given = path.absolute()
        top = next((each for each in (given, *given.parents) if each.resolve() == here.root), None)
        if not (there := tree.find(tree.root, str(given.relative_to(top)) if top else here.name(real), name)):
            raise BadInput(f"{path} does not exist at {revision[0]}, so there is nothing to compare it with")
        try:
            return replace(self.load(there, changes, tree=tree, name=name), commit=revision[1], is_changed=True)
        except BadInput as error:
            raise BadInput(str(error).replace(f"{tree.root}/", f"{revision[0]}:")) from None


def objects_in(manifests: Iterable[Path], artifacts: Artifacts) -> list[Obj]:
    return [each.obj for path in manifests for each in read_manifests(path, kubectl_of(artifacts))]


def _stack_file_of(path: Path) -> Path | None:
    """A folder's own stack.yaml counts if it is a capture's, or reads a platform. Another may be out of date."""
    if not path.is_dir():
        return path
    file = path / CAPTURED_STACK
    if file.is_file():
        captured = CAPTURED_STACK in ResultsFolder(path).written()
        if captured or any(line.startswith("platform:") for line in read_text(file, limit_mib=LIMIT_MIB).splitlines()):
            return file
    return None


def _named_by(file: Path | None, given: PlatformFile) -> Iterator[Path]:
    """The stack file and its own files, which may lie in the platform's folder and are no part of it."""
    yield from [file] if file else []
    yield from map(Path, given.data.get("manifests", ()))
    for spec in mapping(given.data, "addons").values():
        yield from (Path(spec[key]) for key in ("configFile", "manifests") if key in spec)


def _completed(platform: Platform, given: Obj) -> Obj:
    read = platform.data
    addons = dict(read["addons"])
    for name, spec in mapping(given, "addons").items():
        own = addons.get(name, {})
        if "manifests" in spec or ("helm" in spec and "helm" not in own):  # another way to install it
            own = {key: value for key, value in own.items() if key not in ("helm", "manifests")}
        addons[name] = layered(own, spec)
    assumed = [_assumption(each) for each in platform.unread if each.weight is Weight.UNTESTED]
    return given | {
        KUBERNETES: read[KUBERNETES] | mapping(given, KUBERNETES),
        "addons": addons,
        "manifests": [*read["manifests"], *given.get("manifests", ())],
        "assumed": [*assumed, *given.get("assumed", ())],
    }


def _assumption(unread: Unread) -> Obj:
    return {"what": unread.what, "reason": unread.reason}


@contextmanager
def _errors_of(tree: Tree) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"at {tree.revision}: {error}" if tree.revision else str(error)) from None
    except OSError as error:
        if not str(error.filename).startswith(str(tree.root)):
            raise
        raise BadInput(f"{error.filename}: {error.strerror}") from None


@functools.cache
def _scratch() -> Path:
    """Only its user can enter it, since a rendering may hold Secrets. It goes when the process ends."""
    folder = tempfile.mkdtemp(prefix="gpurepro-repository-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


def scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch()))
