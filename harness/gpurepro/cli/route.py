"""From the arguments of `upgrade` to the stacks that it passes through."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpurepro.addons.registry import addon_names
from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.progress import say
from gpurepro.errors import BadInput
from gpurepro.install.gates import configured
from gpurepro.objects import dig
from gpurepro.repository import git
from gpurepro.repository.changes import untested_changes
from gpurepro.repository.loading import Loaded, Loader, objects_in, scratch_folder
from gpurepro.repository.rendering import Weight
from gpurepro.repository.samples import with_sample_work
from gpurepro.repository.variables import parse_variables
from gpurepro.results.rehearsal import Concern, Origin
from gpurepro.stack import KUBERNETES, Settings, Stack, parse_settings
from gpurepro.stack.settings import path_of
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
    first, last = with_sample_work([route[0], route[-1]], artifacts)
    route = [first, *(_without_repeated_manifests(each, route, artifacts) for each in route[1:-1]), last]
    return [_stop(each, route[0], is_last=each is route[-1]) for each in route]


def _along(loader: Loader, paths: Sequence[Path], changes: Settings, today: Settings, name: str) -> list[Loaded]:
    first = loader.load(paths[0], today, name=name)
    if len(paths) > 1:
        route = [first]
        for number, path in enumerate(paths[1:], 2):
            # A folder that does not say leaves Kubernetes as it is.
            if KUBERNETES not in {*route[-1].platform.unsaid, *changes}:
                loader = replace(loader, defaults={**loader.defaults, KUBERNETES: route[-1].stack.kubernetes.version})
            route.append(loader.load(path, changes if number == len(paths) else {}))
        return route
    if changes.keys() <= first.platform.unsaid:
        silent = sorted(changes)[0]
        raise BadInput(
            f"{name} does not say which version of {silent} runs today; give it with --from {silent}=VERSION"
        )
    last = loader.load(paths[0], {**today, **changes}) if first.is_from_folder else first.with_changes(changes)
    return [first, replace(last, name=f"{name} with --set")]


def _between_revisions(loader: Loader, path: Path, revisions: str, fills: Settings, today: Settings) -> list[Loaded]:
    before, *after = git.commits(git.working_tree(path.resolve()), revisions)

    def loaded_with(settings: Settings) -> list[Loaded]:
        first = loader.load_at(path, before, {**settings, **today})
        if after:
            return [first, loader.load_at(path, after[0], settings)]
        return [first, loader.load(path, settings, name=f"{path} in the working tree")]

    route, versions = loaded_with({}), {name: version for name, version in fills.items() if "." not in name}
    said = [key for key in fills if "." in key and any(_says(each.stack, key, loader.artifacts) for each in route)]
    if settings := {key: value for key, value in fills.items() if "." in key and key not in said}:
        route = loaded_with(settings)
    route[-1].platform.notes.extend(f"--set {key} is not used: the files say it" for key in said)
    for loaded in route:
        for name, version in versions.items():
            if f"{(own := loaded.stack.versions.get(name, version))}.".startswith(f"{version}."):
                continue
            if name not in today:
                loaded.platform.notes.append(f"--set {name}={version} is not used: the files say {own}")
            elif loaded is route[-1]:
                raise BadInput(f"--set {name}={version}: {loaded.name} says {own}; change it there")
    return [
        each.with_changes({name: version for name, version in versions.items() if name not in each.stack.versions})
        for each in route
    ]


def _says(stack: Stack, setting: str, artifacts: Artifacts) -> bool:
    component, *path = setting.split(".")
    if path[0] == "config" and path[1:] and component in stack.addons:
        return configured(stack.addons[component], artifacts, *path[1:]) is not None
    return dig(stack.as_data(), *path_of(setting)) is not None


def _without_repeated_manifests(step: Loaded, route: Sequence[Loaded], artifacts: Artifacts) -> Loaded:
    """A STEP may hold FROM's objects or TO's, in files of its own."""
    own = objects_in(step.stack.manifests, artifacts)
    if own and any(own == objects_in(end.stack.manifests, artifacts) for end in (route[0], route[-1])):
        return replace(step, stack=step.stack.model_copy(update={"manifests": ()}))
    return step


def _captured(kubeconfig: Path) -> Path:
    from gpurepro.capture import capture_dump, dump_of_cluster

    dump = dump_of_cluster(kubeconfig)
    say(f"Read the cluster of {dump.origin}")  # its address stays out of the results, which are for sharing
    return capture_dump(dump, scratch_folder() / "capture", origin=str(kubeconfig)).stack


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
        is_from_folder=True,
    )
