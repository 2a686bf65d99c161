"""Sample work for a platform whose queues no workload of its own uses."""

import json
from collections.abc import Sequence
from dataclasses import replace

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.artifacts import Artifacts
from gpurepro.model import KnownKinds
from gpurepro.model.copies import SAMPLE
from gpurepro.objects import merged
from gpurepro.repository.loading import Loaded, objects_in, scratch_folder


def with_sample_work(route: Sequence[Loaded], artifacts: Artifacts) -> list[Loaded]:
    """Every stack gets the work that the first calls for, so that a change to the queues or settings meets it."""
    first = route[0].stack
    makers = hooks("samples", first.addons)
    if not makers or not (first.manifests or route[0].is_from_folder):
        return list(route)

    objects = objects_in(first.manifests, artifacts)
    kinds = KnownKinds(each for each in known_kinds().components if each.name in first.addons)
    done = []
    for loaded in route:
        stack = loaded.stack
        samples = [
            merged(obj, {"metadata": {"annotations": {SAMPLE: "true"}}}) if kinds.is_workload(obj) else obj
            for name, make in makers.items()
            if name in stack.addons
            for obj in make(objects, first, stack.version(name), kinds, artifacts)
        ]
        if samples and (stack.manifests or loaded.is_from_folder):
            (file := scratch_folder() / "samples.json").write_text("\n".join(map(json.dumps, samples)))
            count = sum(map(kinds.is_workload, samples))
            note = f"No workload of its own is queued, so samples stand in: {count} in all"
            loaded = replace(
                loaded,
                stack=stack.model_copy(update={"manifests": (*stack.manifests, file)}),
                is_changed=True,
                platform=replace(loaded.platform, notes=[*loaded.platform.notes, note]),
            )
        done.append(loaded)
    return done
