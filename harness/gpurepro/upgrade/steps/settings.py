"""The settings that the running controllers report, and what their components make of a change."""

from gpurepro.addons.registry import hooks
from gpurepro.cluster import Cluster
from gpurepro.errors import GpureproError
from gpurepro.install.upgrade_hooks import Consequences, Settings, UpgradeHooks
from gpurepro.model import Graph
from gpurepro.objects import Obj
from gpurepro.results.rehearsal import ChangedDefault
from gpurepro.upgrade.change.controllers import STEP
from gpurepro.upgrade.change.differences import differences, dotted
from gpurepro.upgrade.change.settings import written_in
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.steps.stage import Stage


def settings_of(cluster: Cluster) -> dict[str, Settings]:
    found = {}
    for addon in cluster.addons:
        try:
            effective: Obj = addon.effective_config(cluster) or {}
        except (GpureproError, IndexError):  # it has no running pod, which is the upgrade's failure
            effective = {}
        found[addon.name] = Settings(cluster.stack, effective, written_in(cluster.stack.addons[addon.name]))
    return found


def compare_settings(stage: Stage, before: dict[str, Settings], manifests: Graph, live: Graph) -> None:
    """`live` is the cluster as it was with the settings `before`."""
    history, now = stage.history, settings_of(stage.cluster)
    names = {str(key_of(obj)): label(obj) for obj in manifests}
    for name, was in before.items():
        hook = hooks("upgrade", [name]).get(name)
        if not (was.effective and now[name].effective):
            reason = "it does not report its settings on both sides, so none were compared"
            judges = hook and type(hook).consequences is not UpgradeHooks.consequences
            if judges and was.stack.addons[name] != now[name].stack.addons[name]:
                history.noted.append(Finding(listed=Listed.UNTESTED, what=f"settings of {name}", reason=reason))
            elif was.effective or now[name].effective:
                history.noted.append(Finding(listed=Listed.WARNINGS, what=name, reason=reason))
            continue
        meaning = hook.consequences(was, now[name], manifests, live) if hook else Consequences()
        history.changed_defaults += [
            ChangedDefault(
                addon=name, setting=dotted(path), before=old, after=new, touches_workloads=path[0] in meaning.touching
            )
            for path, old, new in differences(was.effective, now[name].effective)
            if path not in (("apiVersion",), ("kind",))
        ]
        history.noted += [
            Finding(listed=Listed.REGRESSED, what=names.get(each.what, each.what), reason=each.reason, step=STEP)
            for each in meaning.harm
        ]
        history.advice += [
            each.model_copy(update={"workloads": [names.get(what, what) for what in each.workloads]})
            for each in meaning.actions
        ]
    history.noted += [
        Finding(listed=Listed.WARNINGS, what=addon.name, reason=warning)
        for addon in stage.cluster.addons
        for warning in addon.warnings(stage.cluster)
    ]
