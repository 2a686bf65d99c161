"""What a run was asked to do. It is plain data, so that it can travel to pytest's workers."""

import functools
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from gpurepro.addons.registry import addon_names, addon_recipes
from gpurepro.artifacts import Artifacts, tools
from gpurepro.artifacts.local import parse_binaries
from gpurepro.cluster.provision import check_addons, conflicts_in
from gpurepro.cluster.redaction import REDACTED, shown_setting
from gpurepro.errors import BadInput
from gpurepro.results import Minor, Result, Run
from gpurepro.runner.accepting import accept_warnings
from gpurepro.runner.patches import minor_of
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import KUBERNETES, Settings, Stack, component_of, default_stack, parse_settings, with_settings
from gpurepro.versions import Version


class Target(BaseModel):
    """The stack that scenarios run on: one column of a matrix."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    cell: str = ""
    stack_file: Path | None = None
    assignments: tuple[str, ...] = ()
    """Each `--set`, as it was typed."""
    quick: bool = False
    """A minor version takes only releases that need no long build."""
    upgrading_from: Path | None = None
    """In a rehearsal: the stack file that upgrade failures start from."""

    offline: bool = False
    """For the charts and manifests that a folder is rendered with."""

    contents: dict[Path, dict[str, Any]] = {}
    """Those files as they were first read: one may be a pipe, or be edited while the run goes on."""

    @model_validator(mode="before")
    @classmethod
    def _read_once(cls, fields: dict[str, Any]) -> dict[str, Any]:
        files = dict.fromkeys(filter(None, (fields.get("stack_file"), fields.get("upgrading_from"))))
        if "contents" in fields:
            return fields
        settings = parse_settings(fields.get("assignments", ()), addon_names()) if files else {}
        offline = bool(fields.get("offline"))
        return fields | {"contents": {file: _read(Path(file), settings, offline=offline).as_data() for file in files}}

    @property
    def settings(self) -> dict[str, Any]:
        return parse_settings(self.assignments, addon_names())

    def user_stack(self) -> Stack | None:
        return Stack.model_validate(self.contents[self.stack_file]) if self.stack_file else None

    def stack_before(self) -> Stack | None:
        return Stack.model_validate(self.contents[self.upgrading_from]) if self.upgrading_from else None

    def fixed(self) -> dict[str, str]:
        stack = self.user_stack()
        return (stack.versions if stack else {}) | {
            key: str(_shown(key, value)) for key, value in self.settings.items()
        }

    def whole_stack(self) -> Stack:
        """For a cluster that no scenario shapes."""
        origin = " ".join(f"--set {shown_assignment(assignment)}" for assignment in self.assignments)
        return with_settings(self.user_stack() or default_stack(), self.settings, origin)

    def check(self, artifacts: Artifacts) -> None:
        """Raises BadInput. An add-on that only scenarios pin has no version yet, and must not fail for that."""
        stack = self.user_stack() or default_stack()
        check_addons(stack, artifacts, str(self.stack_file))
        for assignment in self.assignments:
            setting = parse_settings([assignment], addon_names())
            unpinned = {name: "0.0" for name in map(component_of, setting) if name not in stack.versions}
            origin = f"--set {shown_assignment(assignment)}"
            check_addons(with_settings(stack, unpinned | setting, origin), artifacts, origin)
        if self.stack_file and not self.cell:  # a matrix shows such a cell as not applicable
            versions = {name: version for name, version in self.settings.items() if name in addon_names()}
            unpinned = {name: "0.0" for name in map(component_of, self.settings) if name not in stack.versions}
            whole = with_settings(stack, unpinned | self.settings)
            kept = {name: spec for name, spec in whole.addons.items() if name in {*stack.addons, *versions}}
            if conflicts := conflicts_in(whole.model_copy(update={"addons": kept}), artifacts):
                raise BadInput(f"{self.stack_file}: {conflicts}")


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    targets: tuple[Target, ...] = (Target(),)
    ids: tuple[str, ...] | None = None
    """Null takes whatever pytest collects."""
    named: tuple[str, ...] = ()
    """What the user typed to choose them. A scenario whose own id is here must get a verdict."""
    scenario_paths: tuple[Path, ...] = ()
    backend: str = "auto"
    binaries: tuple[str, ...] = ()
    offline: bool = False
    out: Path | None = None
    repeat: int = 1
    shard: tuple[int, int] | None = None
    strict: bool = False
    fail_on_affected: bool = False
    symptom_only: bool = False
    """Skip the remedies, as a rehearsal and a bisection do. Those also judge for themselves what a bug means."""

    @classmethod
    def of(
        cls, backend: str, binaries: list[str] | None, offline: bool, out: Path | None, own: list[Path] | None
    ) -> "Request":
        """From the options that every command which starts clusters has."""
        paths = tuple(own or ())
        return cls(backend=backend, binaries=tuple(binaries or ()), offline=offline, out=out, scenario_paths=paths)

    def artifacts(self) -> Artifacts:
        recipes = [*tools.RECIPES, *addon_recipes()] if self.binaries else []
        return Artifacts(parse_binaries(self.binaries, recipes), offline=self.offline)

    def in_shard(self, ids: Sequence[str]) -> list[str]:
        index, count = self.shard or (1, 1)
        return sorted(ids)[index - 1 :: count]

    def run_of(self, rows: list[Result], *, interrupted: bool = False) -> Run:
        flags = {"strict": self.strict, "fail_on_affected": self.fail_on_affected, "shard": self.shard}
        fixed = self.targets[0].fixed() if len(self.targets) == 1 else {}
        notes = {} if self.symptom_only else {"minors": self._minors(rows), "warnings": self._warnings(rows)}
        return Run.model_validate({"results": rows, "fixed": fixed, "interrupted": interrupted, **flags, **notes})

    def _minors(self, rows: Sequence[Result]) -> list[Minor]:
        found: dict[tuple[str, str], Minor] = {}
        for target in self.targets:
            ran = {name: version for row in rows if row.cell == target.cell for name, version in row.versions.items()}
            for name, version in target.fixed().items():
                if name in ran and Version.parse(version).patch is None:
                    found[name, ran[name]] = _minor(name, ran[name], target.model_dump_json(), self.scenario_paths)
        return list(found.values())

    def _warnings(self, rows: Sequence[Result]) -> list[str]:
        stack = self.targets[0].user_stack()  # a matrix's cells share it
        if not (stack and stack.accept):
            return []
        known = {each.id: each.category() for each in load_catalogue(self.scenario_paths).values()}
        return list(accept_warnings(stack, known | {row.id: row.category for row in rows}, rows))

    def explore_command(self, scenario_id: str, target: Target) -> str:
        words = ["gpurepro", "up", scenario_id, *(["--stack", str(target.stack_file)] if target.stack_file else [])]
        for flag, values in (
            ("--set", map(shown_assignment, target.assignments)),
            ("--binary", self.binaries),
            ("--scenarios", self.scenario_paths),
        ):
            words += [word for value in values for word in (flag, str(value))]
        return shlex.join(words)


def _read(path: Path, settings: Settings, *, offline: bool) -> Stack:
    """A folder is rendered with the versions and values that `--set` gives. The other settings apply later."""
    from gpurepro.repository.loading import Loader

    for_rendering = {key: value for key, value in settings.items() if key.split(".")[1:2] in ([], ["helm"])}
    return Loader(Artifacts(offline=offline)).load(path, for_rendering, of_folders_only=True).stack


def shown_assignment(assignment: str) -> str:
    """A `--set` as it may be written down: Helm's values and an add-on's settings can hold credentials."""
    [(key, value)] = parse_settings([assignment], addon_names()).items()
    return assignment if _shown(key, value) == value else f"{key}={REDACTED}"


def _shown(key: str, value: Any) -> Any:
    return shown_setting(key, value) if key.split(".")[1:2] in (["config"], ["helm"]) else value


@functools.cache
def _minor(component: str, ran: str, target_json: str, scenario_paths: tuple[Path, ...]) -> Minor:
    """Cached, as the results are saved after every item."""
    target = Target.model_validate_json(target_json)
    stack = target.user_stack() or default_stack()
    present = {KUBERNETES, *stack.addons, *target.settings}
    settings = {key: value for key, value in target.settings.items() if component_of(key) in present}
    return minor_of(component, ran, with_settings(stack, settings), load_catalogue(scenario_paths).values())


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--shard {text}: expected I/N with I from 1 to N, such as 1/4")
    return int(match[1]), int(match[2])
