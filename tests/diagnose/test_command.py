import json
import shlex
import subprocess
import tarfile

import pytest

from commands import GPUREPRO, gpurepro

HELD = (
    "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a, 1 more needed"
)


@pytest.fixture
def ticket(tmp_path):
    (tmp_path / "ticket.txt").write_text(f"Kueue v0.17.0\nServer Version: v1.33.4-eks-113cf36\n\n{HELD}\n")
    return tmp_path / "ticket.txt"


def test_json_has_the_finding_with_its_place_and_the_command_for_those_versions(ticket):
    done = gpurepro("diagnose", ticket.name, "--json", cwd=ticket.parent)
    answer = json.loads(done.stdout)
    [finding] = answer["findings"]
    assert (done.returncode, answer["schema"], finding["id"]) == (0, 1, "kueue/quota-in-use")
    assert finding["evidence"] == [f"ticket.txt:4: {HELD}"]
    assert finding["command"] == "gpurepro up kueue/quota-in-use --set kubernetes=1.33.4 --set kueue=0.17.0"
    assert (answer["versions"], answer["guessed_versions"]) == ({"kubernetes": "1.33.4", "kueue": "0.17.0"}, ["kueue"])


def test_the_text_has_the_fix_what_to_ask_for_and_what_was_not_read(ticket, tmp_path):
    (tmp_path / "empty").touch()
    with tarfile.open(tmp_path / "bundle.tgz", "w:gz") as bundle:
        bundle.add(ticket, "ticket.txt")
        bundle.add(tmp_path / "empty", "empty")
    said = gpurepro("diagnose", "bundle.tgz", cwd=tmp_path).stdout
    assert "bundle.tgz!ticket.txt:4" in said
    assert "Let the Job that holds the quota finish" in said
    assert "kubectl get workloads.kueue.x-k8s.io -A -o yaml" in said
    assert "bundle.tgz!empty: empty" in said


@pytest.mark.parametrize("arguments", [["-"], []])
def test_standard_input_with_no_known_failure_exits_1(arguments):
    done = subprocess.run([*GPUREPRO, "diagnose", *arguments], input="It is slow.", capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "No cause or known failure was found.")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["absent"], "absent"), (["--kubeconfig", "absent"], "absent"), (["a", "--kubeconfig", "b"], "both")],
)
def test_bad_input_exits_2_and_names_the_cause(arguments, named, tmp_path):
    done = gpurepro("diagnose", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert "Traceback" not in done.stderr


def test_a_ticket_puts_no_control_code_on_the_terminal_and_no_word_into_the_command(tmp_path):
    (tmp_path / "ticket").write_text(
        f"Kueue v0.17.0-extra.words; echo $(more)\n{HELD} \x1b]0;title\x07 \x9b2J \u202e\n"
    )
    said = gpurepro("diagnose", tmp_path / "ticket").stdout
    [command] = [line for line in said.splitlines() if "gpurepro up" in line]
    assert shlex.split(command) == ["gpurepro", "up", "kueue/quota-in-use", "--set", "kueue=0.17.0"]
    assert said.replace("\n", "").isprintable()
