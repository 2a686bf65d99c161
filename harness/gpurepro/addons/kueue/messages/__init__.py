"""What Kueue prints, from 0.3 on, and what its tables show."""

from gpurepro.addons.kueue.messages import conditions, flavors, states
from gpurepro.causes.fragments import Messages

MESSAGES = Messages(
    grammars=(*conditions.GRAMMARS, *flavors.GRAMMARS),
    stages=states.STAGES,
    states=states.read_states,
    refine=states.refined,
    owner=states.owner_of,
)
