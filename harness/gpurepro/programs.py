"""Running a program on the host."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gpurepro.concealing import without_credentials
from gpurepro.errors import CommandFailed, CommandTimedOut
from gpurepro.text import tail


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float | None = 120,
    conceal: Callable[[str], str] = without_credentials,
) -> str:
    """The program's output. `env` is added to ours; a failure carries a line to paste into a shell.

    What a failed program said passes through `conceal`, before it is cut to length.
    """
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except OSError as error:
        raise CommandFailed(f"{shlex.join(words)}\n{error}", output=str(error)) from None
    except subprocess.TimeoutExpired:
        late = f"timed out after {timeout:g} s"
        raise CommandTimedOut(f"{shlex.join(words)}\n{late}", output=late) from None
    if done.returncode:
        said = tail(conceal(done.stderr or done.stdout))
        ending = f"exited {done.returncode}: {said}".removesuffix(": ")
        raise CommandFailed(f"{shlex.join(words)}\n{ending}", status=done.returncode, output=said or ending)
    return done.stdout
