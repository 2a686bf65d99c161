"""A ticket gives the same answer however it arrives."""

from functools import cache

import pytest

from diagnosing import diagnosis_of, tickets
from pasting import FORMS, as_bytes

TICKETS = [(place, text) for place, _, text in tickets()]
WITH_TABLES = [(place, text) for place, text in TICKETS if "NAME  " in text or "Reason  " in text]
# Each form takes its own share of the tickets.
STRIDE = 7


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    path = tmp_path_factory.mktemp("pastes") / "ticket"

    @cache
    def answer(content):
        path.write_bytes(content)
        diagnosis = diagnosis_of(path)
        versions = {name: found.version for name, found in diagnosis.versions.items()}
        return [(each.scenario.id, each.basis) for each in diagnosis.findings], versions

    return answer


@pytest.mark.parametrize("form", FORMS)
def test_a_ticket_gives_the_answer_of_its_clean_text(answer, form):
    share = WITH_TABLES if "tables" in form else TICKETS[list(FORMS).index(form) % STRIDE :: STRIDE]
    arrived = {place: answer(as_bytes(FORMS[form](text))) for place, text in share}
    assert arrived == {place: answer(text.encode()) for place, text in share}
    assert any(findings for findings, _ in arrived.values())
