"""Why Kueue holds a workload, with the sums of quota that drills use too."""

from gpurepro.addons.kueue.causes.holding import held
from gpurepro.addons.kueue.causes.quota import gauges
from gpurepro.addons.kueue.component import WORKLOAD
from gpurepro.causes.hooks import CauseHooks

CAUSES = CauseHooks(stand_ins=(WORKLOAD,), holds=held, gauges=gauges)
