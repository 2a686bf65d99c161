"""Whatever befalls the process, there is no traceback, and no exit code that reads as a verdict."""

import os
import shlex
import subprocess
import sys

import pytest

from commands import GPUREPRO

RUN = "run kueue/missing-flavor --offline --out out"
# Runs `list`, and does something at the moment that a module is imported or a function is called.
AT_IMPORT = """
import os, signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "pydantic" and os.kill(os.getpid(), signal.{}))
from gpurepro.cli import main
main()
"""
IN_A_COMMAND = """
import os, signal, sys, time
from gpurepro.cli import catalogue, main
def load_catalogue(*_):
    {}
catalogue.load_catalogue = load_catalogue
main()
"""


def shell(line, cwd):
    script = f'gpurepro() {{ {shlex.join(GPUREPRO)} "$@"; }}; {line}'
    env = os.environ | {"GPUREPRO_CACHE": str(cwd / "cache")}
    return subprocess.run(["bash", "-c", script], cwd=cwd, env=env, capture_output=True, text=True)


def listing(program):
    return subprocess.run([sys.executable, "-c", program, "list"], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("gpurepro list > /dev/full", 3, "standard output cannot be written: No space left on device"),
        ("gpurepro --help > /dev/full", 3, "standard output cannot be written: No space left on device"),
        ("gpurepro list >&-", 3, "standard output cannot be written: it is closed"),
        ("gpurepro diagnose - <&-", 2, "standard input is closed"),
        ("gpurepro diagnose <&-", 2, "standard input is closed"),
        ("gpurepro capture - --out out <&-", 2, "standard input is closed"),
        ("gpurepro show nothing 2>&-", 2, ""),
        ("gpurepro show nothing 2> /dev/full", 2, ""),
        ("gpurepro --nothing 2> /dev/full", 2, ""),
        ("gpurepro list <&- 2>&- > /dev/null", 0, ""),
    ],
)
def test_a_stream_that_is_closed_or_full(tmp_path, line, code, message):
    if "/dev/full" in line and sys.platform != "linux":
        pytest.skip("only Linux has /dev/full")
    done = shell(line, tmp_path)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (code, "", False), done.stderr
    assert message in done.stderr


@pytest.mark.parametrize("words", ["list", "--help", "diagnose -"])
def test_a_reader_that_has_left_is_no_verdict(words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*GPUREPRO, *words.split()], input=b"hello", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_full_disk_is_named_and_leaves_no_draft(tmp_path):
    done = shell(f"ulimit -f 1; gpurepro {RUN}", tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (3, False), done.stderr
    assert "cannot be written: File too large" in done.stderr
    assert [file.name for file in (tmp_path / "out").glob(".*")] == [".gpurepro-files"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_during_imports_is_quiet(name):
    done = listing(AT_IMPORT.format(name))
    assert (done.returncode, done.stderr) == (130, "")


def test_an_interrupt_that_a_library_turns_into_an_error_is_still_an_interrupt():
    body = "try: os.kill(os.getpid(), signal.SIGINT); time.sleep(60)\n    except BaseException: raise ImportError"
    done = listing(IN_A_COMMAND.format(body))
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize(
    ("statement", "message"),
    [("raise MemoryError", "out of memory"), ("open('/no/such')", "/no/such: No such file or directory")],
)
def test_what_the_machine_refuses_takes_one_line(statement, message):
    done = listing(IN_A_COMMAND.format(statement))
    assert (done.returncode, done.stderr) == (3, f"gpurepro: {message}\n")


@pytest.mark.parametrize(
    "statement", ["raise EOFError", "raise BrokenPipeError(32, 'a child')", "sys.exit(1)", "raise BaseException"]
)
def test_an_unforeseen_exception_is_no_verdict(statement):
    done = listing(IN_A_COMMAND.format(statement))
    assert (done.returncode, "there is no verdict" in done.stderr) == (3, True), done.stderr
