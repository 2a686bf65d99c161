"""Restarting a controller."""

from collections.abc import Iterable

from gpurepro.model.operations import Exercise, Operation, Restart, Step, Topic

RESTART = Operation("restart-controller", lambda scene: [Restart(scene.value)], needs_target=False)


def restarts(controllers: Iterable[str]) -> list[Exercise]:
    return [Exercise(Topic.CONTROLLER, (Step(RESTART.name, name),)) for name in controllers]
