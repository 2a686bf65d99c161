"""From the arguments of `upgrade` to the stacks that it passes through."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpurepro.addons.registry import addon_names
from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.repository import git
from gpurepro.repository.changes import untested_changes
from gpurepro.repository.loading import Loaded, Loader, scratch_folder
from gpurepro.repository.rendering import Weight
from gpurepro.repository.samples import with_sample_work
from gpurepro.repository.variables import parse_variables
from gpurepro.results.rehearsal import Concern, Origin
from gpurepro.stack import Settings, parse_settings
from gpurepro.upgrade.route import Stop, stop_from_file


def route_of(
    paths: Sequence[Path],
    artifacts: Artifacts,
    *,
    revisions: str | None,
    kubeconfig: Path | None,
    sets: Sequence[str],
    froms: Sequence[str],
    variables: Sequence[str],
) -> list[Stop]:
    changes, today = parse_settings(sets, addon_names()), parse_settings(froms, addon_names(), "--from")
    versions = {key: value for key, value in (today | changes).items() if "." not in key}
    loader = Loader(artifacts, parse_variables(variables), versions)
    if revisions is not None:
        if kubeconfig or len(paths) > 1:
            raise BadInput(
                "--git compares one folder or stack file with itself, so it takes no other and no --kubeconfig"
            )
        route = _between_revisions(loader, paths[0] if paths else Path(), revisions, changes, today)
    elif kubeconfig:
        if not paths and not changes:
            raise BadInput("--kubeconfig gives FROM; say what TO is with --set, or name a stack file or folder")
        route = _along(loader, [_captured(kubeconfig), *paths], changes, today, "the live cluster")
    elif len(paths) > 1 or (paths and changes):
        route = _along(loader, paths, changes, today, str(paths[0]))
    else:
        raise BadInput("name at least two stack files or folders, FROM and TO; or one, with --set or --git")
    route = with_sample_work(route, artifacts)
    return [_stop(each, route[0], is_last=each is route[-1]) for each in route]


def _along(loader: Loader, paths: Sequence[Path], changes: Settings, today: Settings, name: str) -> list[Loaded]:
    first = loader.load(paths[0], today, name=name)
    if len(paths) > 1:
        return [first, *(loader.load(path, {}) for path in paths[1:-1]), loader.load(paths[-1], changes)]
    if changes.keys() <= first.platform.unsaid:
        silent = sorted(changes)[0]
        raise BadInput(
            f"{name} does not say which version of {silent} runs today; give it with --from {silent}=VERSION"
        )
    last = loader.load(paths[0], {**today, **changes}) if first.is_from_folder else first.with_changes(changes)
    return [first, replace(last, name=f"{name} with --set")]


def _between_revisions(loader: Loader, path: Path, revisions: str, fills: Settings, today: Settings) -> list[Loaded]:
    before, *after = git.commits(git.working_tree(path.resolve()), revisions)
    settings = {key: value for key, value in fills.items() if "." in key}
    route = [
        loader.load_at(path, before, {**settings, **today}),
        loader.load_at(path, after[0], settings)
        if after
        else loader.load(path, settings, name=f"{path} in the working tree"),
    ]
    for index, loaded in enumerate(route):
        missing = {
            name: version for name, version in fills.items() if "." not in name and name not in loaded.stack.versions
        }
        route[index] = loaded.with_changes(missing)
        for name, version in fills.items():
            if (own := loaded.stack.versions.get(name, version)) != version and name not in today:
                loaded.platform.notes.append(f"--set {name}={version} is not used: the files say {own}")
    return route


def _captured(kubeconfig: Path) -> Path:
    from gpurepro.capture import capture_cluster

    return capture_cluster(kubeconfig, scratch_folder() / "capture").stack


def _stop(loaded: Loaded, first: Loaded, *, is_last: bool) -> Stop:
    platform = loaded.platform
    if loaded.file:
        stop = stop_from_file(loaded.file, loaded.stack)
        known = {"name": loaded.name, "notes": platform.notes}
        if loaded.commit:
            known |= {"commit": loaded.commit, "files": []}
        return replace(
            stop, origin=stop.origin.model_copy(update=known), file=None if loaded.is_changed else loaded.file
        )
    unread = [each for each in platform.unread if each.weight is not Weight.UNTESTED]
    changed = untested_changes(first, loaded) if is_last else []
    return Stop(
        loaded.stack,
        Origin(
            name=loaded.name,
            files=platform.files,
            commit=loaded.commit,
            modified=loaded.is_modified,
            notes=platform.notes,
        ),
        untested=tuple(Concern(what=each.what, reason=each.reason) for each in changed),
        unread=tuple(Concern(what=each.what, reason=each.reason) for each in unread),
    )
