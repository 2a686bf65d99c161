from collections import Counter

import pytest

from diagnosing import CATALOGUE, found_in, tickets

TICKETS = [pytest.param(expected, text, id=place) for place, expected, text in tickets()]


@pytest.mark.parametrize(("expected", "text"), TICKETS)
def test_a_ticket_gives_its_findings_and_no_others(tmp_path, expected, text):
    (tmp_path / "ticket").write_text(text, encoding="utf-8")
    assert found_in(tmp_path / "ticket") == expected


@pytest.mark.parametrize(("expected", "text"), TICKETS)
def test_quoting_a_ticket_in_a_mail_saved_on_windows_changes_nothing(tmp_path, expected, text):
    quoted = "".join(f"> {line}\r\n" for line in text.splitlines())
    (tmp_path / "ticket").write_bytes(f"See below.\r\n\r\n{quoted}".encode("utf-16"))
    assert found_in(tmp_path / "ticket") == expected


def test_every_scenario_has_signs():
    assert [name for name, scenario in CATALOGUE.items() if not scenario.all_signs()] == []


def test_a_scenario_that_tickets_describe_comes_first_in_two():
    """The others are known by objects and programs' messages, which test_evidence.py tries."""
    firsts = Counter(expected[0] for _, expected, _ in tickets() if expected)
    assert [name for name, count in firsts.items() if count < 2] == []
