import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.addons.registry import hooks
from gpurepro.causes.fragments import Reading, read_message
from gpurepro.causes.words import Cause

MESSAGES = tuple(hooks("messages").values())
LINES = (Path(__file__).parent / "messages.txt").read_text(encoding="utf-8").splitlines()
SAMPLES = [tuple(line.split("\t")) for line in LINES if "\t" in line]
TEXTS = st.sampled_from([text for _, text in SAMPLES])


def cause_of(text):
    found = read_message(text, MESSAGES)
    return found.cause if found else "none"


@pytest.mark.parametrize(("cause", "text"), SAMPLES)
def test_a_message_gives_the_cause_nearest_to_the_fix(cause, text):
    assert cause_of(text) == cause
    assert cause_of(textwrap.fill(text, 30, break_long_words=False, break_on_hyphens=False)) == cause


@pytest.mark.parametrize("text", [text for cause, text in SAMPLES if cause != "none"])
def test_each_says_what_it_leaves_open_and_one_command_that_only_reads(text):
    found = read_message(text, MESSAGES)
    assert [fact.label for fact in found.facts] == ["not settled"]
    assert re.fullmatch(r"kubectl (get|logs|api-resources)[\w ,./:=-]*", found.ask)
    assert not re.search(r"[{}]|  | \.", found.summary)


def test_every_cause_can_be_ranked():
    assert len({Reading(cause, "", "", "", "").rank for cause in Cause}) == len(Cause)


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("no PriorityClass with name urgent was found", "PriorityClass urgent"),
        ('Error: secret "hub" not found', "Secret hub"),
        ("LocalQueue team doesn't exist", "LocalQueue team"),
    ],
)
def test_it_names_what_holds_the_workload(text, where):
    assert str(read_message(text, MESSAGES).where) == where


REASONS = (
    "Insufficient cpu",
    "Insufficient nvidia.com/gpu",
    "node(s) were unschedulable",
    "node(s) had untolerated taint {team: b}",
    "node(s) had untolerated taint {node-role.kubernetes.io/master: }",
    "node(s) didn't match Pod's node affinity/selector",
    "node(s) didn't match pod affinity rules",
    "node(s) had volume node affinity conflict",
)


@given(st.dictionaries(st.sampled_from(REASONS), st.integers(1, 99), min_size=1), st.randoms(), st.booleans())
def test_neither_the_order_of_reasons_nor_the_list_for_preemption_matters(counts, random, preempts):
    def message(reasons):
        return f"0/{sum(counts.values())} nodes are available: {', '.join(reasons)}."

    reasons = [f"{count} {reason}" for reason, count in counts.items()]
    tail = " preemption: 0/9 nodes are available: 9 Insufficient memory." * preempts
    assert cause_of(message(random.sample(reasons, len(reasons))) + tail) == cause_of(message(reasons)) != "none"


@given(TEXTS, TEXTS, st.integers(0, 200), st.integers(0, 200), st.text(max_size=10))
def test_any_two_pieces_of_messages_can_be_read(first, second, end, start, between):
    assert cause_of(first[:end] + between + second[start:]) in (*Cause, "none")


@pytest.mark.parametrize("secret", ["TOKEN=swordfish", "https://me:swordfish@example.com/x", '"Value":"my swordfish"'])
def test_what_stands_around_a_message_or_in_its_free_parts_is_not_repeated(secret):
    texts = [f"{secret} {text} {secret}" for _, text in SAMPLES]
    texts += [
        f'admission webhook "v.example.com" denied the request: {secret}',
        f'The Job "a" is invalid: spec.template: Invalid value: {secret}: field is immutable',
        f'Failed to pull image "{secret}": denied',
        'Back-off pulling image "me:swordfish@example.com/a:1"',
        f"0/1 nodes are available: 1 node(s) had untolerated taint {{a: {secret}}}",
    ]
    assert not [text for text in texts if "swordfish" in repr(read_message(text, MESSAGES))]
