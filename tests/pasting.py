"""The ways in which a ticket's text reaches support. Each takes the text and returns it as it arrives."""

import csv
import html
import io
import json
import re
import textwrap
import zipfile
from email.message import EmailMessage
from itertools import zip_longest

_HOST = r"(?<![\w/.-])(?:[a-z0-9-]+\.)+(?:com|io|org)(?:/[\w/-]+)?"


def each_line(form):
    return lambda text: "".join(f"{form(number, line)}\n" for number, line in enumerate(text.splitlines(), 1))


def prefixed(prefix):
    return each_line(lambda number, line: prefix.format(n=number, s=number % 60) + line)


def cut_at(width, trim=str):
    return each_line(lambda _, line: "\n".join(trim(line[at : at + width]) for at in range(0, len(line), width)))


def in_pane(left="\u2502 ", right=" \u2502", rule=""):
    def form(text):
        lines = text.expandtabs().splitlines()
        width = max(map(len, lines))
        edge = rule and rule[0] + rule[1] * (width + 2) + rule[2] + "\n"
        return edge + "".join(f"{left}{line:{width}}{right}\n" for line in lines) + edge

    return form


def beside_a_shell(text):
    lines = text.expandtabs().splitlines()
    pairs = zip_longest(["me@host:~> uptime", " up 3 days"], lines, fillvalue="")
    return "".join(f"{other:30}\u2502{line}\n" for other, line in pairs)


def before_a_shell(text):
    lines = text.expandtabs().splitlines()
    width = max(map(len, lines))
    return "".join(f"{line:{width}}\u2502{other}\n" for line, other in zip_longest(lines, ["me@host:~>"], fillvalue=""))


def with_tables(form):
    """Sets out each of kubectl's tables anew, from its rows of cells."""

    def table(match):
        lines = [line for line in match[0].splitlines() if not line.lstrip().startswith("----")]
        starts = [column.start() for column in re.finditer(r"\S+(?: \S+)*", lines[0])]
        if any(line[start - 1 : start].strip() for line in lines for start in starts[1:]):
            return match[0]
        ends = [*starts[1:], None]
        return form([[line[start:end].strip() for start, end in zip(starts, ends, strict=True)] for line in lines])

    header = r"(?:NAME|NAMESPACE|LAST SEEN|Type +Reason)  .*\n"
    return lambda text: re.sub(rf"(?m)^ *{header}(?:.*\S  +\S.*\n)+", table, text)


def _markdown(rows, cell="{}"):
    lines = [rows[0], ["---"] * len(rows[0]), *([each and cell.format(each) for each in row] for row in rows[1:])]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _jira(rows):
    return f"||{'||'.join(rows[0])}||\n" + "".join(f"|{'|'.join(cell or ' ' for cell in row)}|\n" for row in rows[1:])


def _padded(rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return widths, [list(map(str.ljust, row, widths)) for row in rows]


def _boxed(
    rows, bar="\u2502", dash="\u2500", joints=("\u250c\u252c\u2510", "\u251c\u253c\u2524", "\u2514\u2534\u2518")
):
    widths, rows = _padded(rows)
    top, middle, bottom = (a + b.join(dash * (width + 2) for width in widths) + c + "\n" for a, b, c in joints)
    lines = [f"{bar} {f' {bar} '.join(row)} {bar}\n" for row in rows]
    return top + lines[0] + middle + "".join(lines[1:]) + bottom


def _k9s(rows):
    if "NAME" in rows[0]:
        after = rows[0].index("NAME") + 1
        rows = [[*row[:after], "\u25cf" if at else "PF", *row[after:]] for at, row in enumerate(rows)]
        rows[0][0] += "\u2191"
    return in_pane(rule="\u250c\u2500\u2510")("\n".join("  ".join(row) for row in _padded(rows)[1]))


def _delimited(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


def _titled(rows):
    return [[title.title() for title in rows[0]], *rows[1:]]


def slack(text):
    return re.sub(rf"https?://[^\s\"']+|{_HOST}", _slack_link, html.escape(text, quote=False))


def _slack_link(name):
    return f"<{name[0]}>" if "://" in name[0] else f"<http://{name[0]}|{name[0]}>"


def linked(form):
    return lambda text: re.sub(_HOST, form, text)


def markdown_escaped(text):
    return re.sub(r"(?m)^( *)([-#])", r"\1\\\2", re.sub(r"([\\_*\[\]`])", r"\\\1", text))


def html_divs(text):
    lines = (re.sub(r"(?<![^ ]) ", "&nbsp;", html.escape(line.expandtabs())) for line in text.splitlines())
    return '<div dir="ltr">' + "".join(f"<div>{line or '<br>'}</div>" for line in lines) + "</div>"


def html_page(text):
    return (
        "<!DOCTYPE html>\n<html><head><title>Case</title><script>var quota = 'x';</script></head>\n"
        f"<body><table><tr><td>Reporter</td><td><pre>{html.escape(text)}</pre></td></tr></table></body></html>"
    )


def _html_table(rows):
    return "<table>" + "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows) + "</table>\n"


def html_with_tables(text):
    parts = re.split(r"(<table>.*</table>\n)", with_tables(_html_table)(html.escape(text, False)))
    return "<html>" + "".join(part if at % 2 else f"<pre>{part}</pre>" for at, part in enumerate(parts))


def message(text="See the attachment.\n", **options):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", "Fwd: case 4711"
    mail.set_content(text, **options)
    return mail


def attached(content, name="details"):
    mail = message()
    if isinstance(content, EmailMessage):
        mail.add_attachment(content)
    else:
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    return mail


def alternatives(plain, page):
    mail = message(plain)
    mail.add_alternative(page, subtype="html")
    return mail


def flowed(text):
    def flow(_, line):
        parts = textwrap.wrap(line.rstrip(), 70, drop_whitespace=False, break_long_words=False, break_on_hyphens=False)
        return "\n".join(" " * part.startswith((" ", ">")) + part + " " * (part is not parts[-1]) for part in parts)

    return message(each_line(flow)(text), params={"format": "flowed", "delsp": "yes"}, cte="base64")


def mailbox(*mails):
    return b"".join(b"From a@example.com Tue Mar 17 09:30:00 2026\n" + bytes(mail) + b"\n" for mail in mails)


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("details.txt", text)
    return buffer.getvalue()


def zendesk(text):
    comment = {"id": 2, "body": text, "html_body": html_divs(text), "plain_body": text, "metadata": {"system": {}}}
    return json.dumps({"ticket": {"id": 1, "status": "pending", "description": text}, "comments": [comment]})


def jira_cloud(text):
    lines = [node for line in text.splitlines() for node in ({"type": "text", "text": line}, {"type": "hardBreak"})]
    document = {"type": "doc", "version": 1, "content": [{"type": "paragraph", "content": lines}]}
    return json.dumps({"key": "OPS-1", "fields": {"status": {"name": "Open"}, "description": document}}, indent=2)


def slack_export(text):
    blocks = [{"type": "rich_text", "elements": [{"type": "text", "text": line} for line in text.splitlines()]}]
    said = {"type": "message", "user": "U1", "ts": "1773739800.000100"}
    return json.dumps([said | {"text": "hi"}, said | {"text": slack(text), "blocks": blocks}], indent=4)


def then(*forms):
    def form(text):
        for each in forms:
            text = each(text)
        return text

    return form


ACTIONS = prefixed("2026-03-17T09:14:{s:02}.1204117Z ")
NUMBERED = prefixed("{n:6}\t")
QUOTED = prefixed("> ")
DOUBLED = each_line(lambda _, line: line + "\n")
MARKDOWN_TABLES = with_tables(_markdown)

FORMS = {
    "mail in base64": lambda text: message(text, cte="base64"),
    "mail in quoted-printable": lambda text: message(text, cte="quoted-printable"),
    "mail in UTF-16": lambda text: message(text, charset="utf-16", cte="base64"),
    "mail saved as UTF-16": lambda text: message(text, cte="base64").as_string().encode("utf-16"),
    "mail in HTML": lambda text: message(html_divs(text), subtype="html"),
    "mail in both": lambda text: alternatives(text, html_divs(text)),
    "mail with a stub for its plain part": lambda text: alternatives("HTML.", html_divs(text)),
    "mail that is flowed": flowed,
    "mail with an attachment": lambda text: attached(text.encode()),
    "mail with a zip": lambda text: attached(zipped(text)),
    "mail forwarded": lambda text: attached(attached(message(text, cte="base64"))),
    "mail attached as a file": lambda text: attached(bytes(message(text, cte="base64"))),
    "mail in a mailbox": lambda text: mailbox(message("Hello\n"), message(text, cte="base64"), message("Thanks\n")),
    "mail reply": lambda text: message("Any news?\n\nOn Monday, A wrote:\n" + QUOTED(text), cte="quoted-printable"),
    "html of divs": html_divs,
    "html of breaks": lambda text: html_divs(text).replace("</div>", "<br>\n").replace("<div>", "").partition(">")[2],
    "html page": html_page,
    "html tables": html_with_tables,
    "zendesk": zendesk,
    "jira server": lambda text: json.dumps({"issues": [{"fields": {"description": f"{{code}}{text}{{code}}"}}]}),
    "jira cloud": jira_cloud,
    "jira csv": lambda text: _delimited([["Summary", "Issue key", "Description"], ["Help", "OPS-1", text]]),
    "github": lambda text: json.dumps([{"number": 1, "state": "open", "body": text.replace("\n", "\r\n")}], indent=2),
    "slack export": slack_export,
    "chat export, time first": lambda text: json.dumps({"ts": "1773739800.000100", "text": text}),
    "json string": json.dumps,
    "chat with names": prefixed("[10:32 AM] alice: "),
    "slack": slack,
    "entities": html.escape,
    "markdown links": linked(r"[\g<0>](http://\g<0>)"),
    "jira links": linked(r"[\g<0>|http://\g<0>]"),
    "mail links": linked(r"\g<0> <http://\g<0>>"),
    "markdown escapes": markdown_escaped,
    "markdown tables": MARKDOWN_TABLES,
    "markdown tables of code": with_tables(lambda rows: _markdown(rows, "`{}`")),
    "jira tables": with_tables(_jira),
    "boxed tables": with_tables(_boxed),
    "ascii tables": with_tables(lambda rows: _boxed(rows, "|", "-", ["+++"] * 3)),
    "k9s tables": with_tables(_k9s),
    "tabbed tables": with_tables(lambda rows: _delimited(_titled(rows), delimiter="\t")),
    "csv tables": with_tables(_delimited),
    "csv tables with semicolons": with_tables(lambda rows: _delimited(rows, delimiter=";", quoting=csv.QUOTE_ALL)),
    "pane": in_pane(),
    "pane with a frame": in_pane("\u2551", "\u2551", "\u2554\u2550\u2557"),
    "pane in ascii": in_pane("| ", " |", "+-+"),
    "pane's left border": prefixed("\u2502 "),
    "tmux, right": beside_a_shell,
    "tmux, left": before_a_shell,
    "double spaced": DOUBLED,
    "doubled carriage returns": lambda text: text.replace("\n", "\r\r\n"),
    "cat -n": NUMBERED,
    "grep -n": prefixed("{n}:"),
    "grep -Hn": prefixed("out/ticket.txt:{n}:"),
    "bat": prefixed("{n:4}   \u2502 "),
    "vim": prefixed("{n:3} "),
    "gutter": prefixed("{n:<4}"),
    "gutter with a bar": prefixed("{n:3} | "),
    "github actions": ACTIONS,
    "gh run view": prefixed("e2e\tRun the tests\t2026-03-17T09:14:{s:02}.1204117Z "),
    "gitlab": prefixed("2026-03-17T09:14:{s:02}.120411Z 01O "),
    "jenkins": prefixed("[2026-03-17T09:14:{s:02}.120Z] "),
    "jenkins console": prefixed("09:14:{s:02}  "),
    "cut at 80": cut_at(80),
    "cut at 80 and trimmed": cut_at(80, str.rstrip),
    "cut at 120": cut_at(120),
    "ci log, double spaced": then(ACTIONS, DOUBLED),
    "ci log, numbered, in a pane": then(ACTIONS, NUMBERED, in_pane()),
    "ci log, cut": then(ACTIONS, cut_at(100)),
    "cut, quoted, in a mail": then(cut_at(80), QUOTED, lambda text: message(text, cte="base64")),
    "tables, double spaced, in html": then(MARKDOWN_TABLES, DOUBLED, html_divs),
    "numbered, in an export, attached": then(NUMBERED, zendesk, str.encode, attached),
    "pane in slack": then(in_pane(), slack_export),
}


def as_bytes(arrived):
    return arrived.encode() if isinstance(arrived, str) else bytes(arrived)
