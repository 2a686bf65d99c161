"""What Argo CD tells `capture`: the Helm values that its Applications declare, and that they are not replayed."""

from collections.abc import Iterator

from gpurepro.addons.argocd.component import APPLICATION
from gpurepro.capturing.controllers import Release, is_chart, parsed_mapping
from gpurepro.capturing.hooks import CaptureHooks
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.shown import Shown
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj


class _ArgoCd(CaptureHooks):
    controller = None
    shown = Shown(
        fields="project", sections="destination ignoreDifferences", copied="helm kustomize plugin directory info"
    )
    own_names = "(^|-)argocd-"

    def releases(self, chart: str, inventory: Inventory) -> Iterator[Release]:
        for obj in inventory.graph.of_kind(APPLICATION):
            for source in (mapping(obj, "spec", "source"), *items(obj, "spec", "sources")):
                if is_chart(chart, source.get("chart")):
                    options = mapping(source, "helm")
                    values = mapping(options, "valuesObject") or parsed_mapping(options.get("values"))
                    unread = (
                        options.get("valueFiles") or options.get("parameters") or (options.get("values") and not values)
                    )
                    yield Release(word(obj, "spec", "destination", "namespace"), values, bool(unread))

    def loss_in(self, obj: Obj) -> str:
        return "it is dropped, so Argo CD applies nothing in the replay"


CAPTURE = _ArgoCd()
