"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpurepro.errors import BadInput

Ids = Annotated[list[str] | None, Argument(metavar="[ID or GROUP]...", help="All of them, if none is named.")]
Id = Annotated[str, Argument(metavar="ID")]
StackFile = Annotated[
    Path | None, Option("--stack", metavar="FILE|FOLDER", help="Use exactly this stack, with no pins.")
]
Sets = Annotated[list[str] | None, Option("--set", metavar="COMPONENT=VERSION", help="Override one component.")]
Variables = Annotated[list[str] | None, Option("--var", metavar="NAME=VALUE", help="Fill ${NAME} in a folder.")]
BackendName = Annotated[
    str, Option("--backend", metavar="NAME", help="auto, kwok, container or kind (the last two not yet run).")
]
Binaries = Annotated[list[str] | None, Option("--binary", metavar="NAME@VERSION=PATH", help="Use your own build.")]
Offline = Annotated[bool, Option("--offline", help="Use only what is in the cache.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Default: a dated folder under results/.")]
Workers = Annotated[
    str, Option("-n", "--workers", metavar="N", help="Clusters at once; auto goes by cores and memory.")
]
Repeat = Annotated[int, Option("--repeat", min=1, metavar="N", help="Run each scenario this many times.")]
Shard = Annotated[str | None, Option("--shard", metavar="I/N", help="Run part I of N, for one CI machine.")]
Strict = Annotated[bool, Option("--strict", help="Exit 3 if a pinned version is unavailable.")]
FailOnAffected = Annotated[bool, Option("--fail-on-affected", help="Exit 1 if a bug reproduces.")]
OwnScenarios = Annotated[list[Path] | None, Option("--scenarios", metavar="PATH", help="Add scenarios of your own.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def worker_count(text: str) -> int | None:
    if text != "auto" and not text.isdecimal():
        raise BadInput(f"-n {text}: expected a number, or auto")
    return None if text == "auto" else int(text)
