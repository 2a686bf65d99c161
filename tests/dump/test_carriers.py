"""E-mails, web pages and exports: their limits, their damage, and what in them is not the ticket."""

import base64
import json

import pytest

from gpurepro.errors import BadInput
from pasting import alternatives, attached, html_divs, html_page, mailbox, message, zendesk

STACK = "goroutine 1 [select]:\nmain.main()\n\t/src/main.go:9 +0x1\n"


def words(dump):
    return [passage.text for passage in dump.text]


def test_a_mail_is_its_body_its_subject_and_its_attachments(read):
    mail = attached(b"inside\n", "caf\u00e9.txt")
    mail.replace_header("Subject", "Kueue 0.17.0 caf\u00e9")
    mail["Received"] = "from relay " + "by another " * 600
    dump = read(bytes(mail), name="a.eml")
    assert [(each.place.file.rpartition("/")[2], each.text) for each in dump.text] == [
        ("a.eml!caf\u00e9.txt", "inside"),
        ("a.eml!body", "See the attachment."),
        ("a.eml!body", "Subject: Kueue 0.17.0 caf\u00e9"),
    ]


def test_a_forwarded_mail_that_was_encoded_against_the_standard_is_read(read):
    inner = base64.encodebytes(bytes(message("inside\n", cte="base64")))
    outer = b"From: a@example.com\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n" + inner
    assert "inside" in words(read(outer))


def test_headers_that_were_pasted_above_a_manifest_do_not_swallow_it(read):
    dump = read("From: A\nSubject: help\napiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n")
    assert [found.name for found in dump.objects] == ["a"]


@pytest.mark.parametrize("twice", [lambda text: bytes(alternatives(text, html_divs(text))), zendesk])
def test_one_text_in_two_forms_is_read_once(read, twice):
    assert len(read(twice(STACK)).goroutine_dumps) == 1


def test_a_picture_and_a_cut_are_listed(read):
    assert [each.reason for each in read(bytes(attached(bytes(range(32)) * 9))).unread] == ["not text"]
    dump = read(bytes(attached(b"inside\n" * 99))[:-300])
    assert "cut short" in dump.unread[0].reason
    assert words(dump)[0].startswith("inside")


def test_a_mailbox_is_limited_by_its_largest_message(read, monkeypatch):
    monkeypatch.setattr("gpurepro.dump.mail.MAX_MAIL", 2000)
    monkeypatch.setattr("gpurepro.dump.mail.BLOCK", 300)
    assert words(read(mailbox(*[message("words\n")] * 50))).count("words") == 50
    with pytest.raises(BadInput, match="for one e-mail"):
        read(mailbox(message("words\n" * 500)))


def test_mails_within_mails_are_limited(read):
    data = b"words\n"
    for _ in range(11):
        data = bytes(attached(data))
    with pytest.raises(BadInput, match="limit of 10 e-mails"):
        read(data)
    with pytest.raises(BadInput, match="parts may nest"):
        read(b"From: a@example.com\n" + b"Content-Type: message/rfc822\n\n" * 2000)


def test_a_pages_scripts_are_not_its_text(read):
    assert words(read(html_page("words\n"))) == ["Reporter words"]


def test_markdown_that_begins_with_a_tag_keeps_its_lines(read):
    assert read("<p>It waits.</p>\n\nNAME   STATUS    RESTARTS\na      Pending   0\n").rows("Pod")


def test_a_page_that_is_too_deep_or_empty_is_listed(read):
    assert "nested too deep" in read("<html>start" + "<div>" * 3000 + "words").unread[0].reason
    assert "no text" in read("<html><script>load()</script></html>").unread[0].reason


@pytest.mark.parametrize(("limit", "form"), [("formats.MAX_PAGE", html_page), ("exports.MAX_EXPORT", zendesk)])
def test_what_is_held_in_memory_is_limited(read, monkeypatch, limit, form):
    monkeypatch.setattr(f"gpurepro.dump.{limit}", 1000)
    with pytest.raises(BadInput, match="past the limit"):
        read(form("some words\n" * 200))


def test_a_tickets_own_state_is_not_what_the_customer_said(read):
    dump = read(json.dumps({"status": "pending", "description": "It waits.", "fields": {"kueue_version": "0.17.0"}}))
    assert words(dump) == ["It waits.", "kueue version 0.17.0"]


def test_an_object_with_a_long_text_in_it_is_no_export(read):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"body": "a b\n" * 9}}
    dump = read(json.dumps(config))
    assert ([found.name for found in dump.objects], dump.text) == (["c"], ())
