"""A drill's verdict and lists in words, for the page, summary.md and the terminal."""

from collections.abc import Iterator

from gpurepro.report.summary import code
from gpurepro.report.verdict import Headline
from gpurepro.results.drill import Difference, Drill, Finding, Verdict
from gpurepro.text import count

TIMER = "only until a timer fires, as during a back-off"


def headline(drill: Drill) -> Headline:
    found = [count(len(drill.findings), "fault")] * bool(drill.findings)
    found += [count(len(drill.differences), "difference")] * bool(drill.differences)
    title = {
        Verdict.FOUND: f"The drill found {' and '.join(found)}",
        Verdict.CLEAN: "The drill found nothing",
        Verdict.UNKNOWN: "The drill was interrupted" if drill.interrupted else "The drill has no answer",
    }[drill.verdict]
    on = " on each of two stacks" if len(drill.stacks) > 1 else ""
    sentences = (
        (drill.interrupted, "It was stopped early, so this is only a part of it."),
        (drill.shard, f"This is only shard {' of '.join(map(str, drill.shard or ()))}."),
        (True, f"It took {count(sum(drill.operations.values()), 'step')}{on}, with seed {drill.seed}."),
        (found, "Whatever is listed came again on a fresh cluster."),
        (drill.untested, f"{count(len(drill.untested), 'thing')} could not be tested."),
        (drill.unconfirmed, f"{count(len(drill.unconfirmed), 'other sighting')} did not come again."),
    )
    return Headline(drill.exit_code, title, " ".join(sentence for applies, sentence in sentences if applies))


def facts(each: Finding | Difference, drill: Drill) -> list[tuple[str, str]]:
    listed = [("after", ", ".join(each.steps) or "the start, with no step")]
    if isinstance(each, Finding):
        listed += [("on", each.stack), ("seen", each.seen), *(("also", text) for text in each.also)]
        listed += [("should hold", each.holds), ("known as", each.known or "")]
    else:
        listed += [(f"on {stack.name}", value) for stack, value in zip(drill.stacks, (each.a, each.b), strict=False)]
        listed.append(("refusal", each.refusal))
    listed += [("lasts", TIMER * each.until_a_timer), ("scenario", each.scenario or "")]
    return [(label, text) for label, text in listed if text]


def drill_text(drill: Drill) -> str:
    lines = []
    for title, each in _earned(drill):
        listed = facts(each, drill)
        width = max(len(label) for label, _ in listed)
        lines += [f"{title}: {each.object}", *(f"  {label:<{width}}  {_line(text)}" for label, text in listed), ""]
    for title, entries in _lists(drill):
        lines += [f"{title}:", *(f"  {_line(each)}" for each in entries), ""]
    top = headline(drill)
    return "\n".join([*lines, f"{top.title}. {top.explanation}", f"Verdict:  {drill.verdict}"])


def drill_summary(drill: Drill) -> str:
    top = headline(drill)
    blocks = [f"## {top.mark} gpurepro: {top.title}", top.explanation]
    blocks.append("\n".join(f"- {code(stack.name)}: {code(stack.in_words)}" for stack in drill.stacks))
    for title, each in _earned(drill):
        blocks.append(f"### {code(title)}: {code(each.object)}")
        blocks.append("\n".join(f"- {_label(label)}: {code(text)}" for label, text in facts(each, drill)))
    for title, entries in _lists(drill):
        blocks += [f"### {title} ({len(entries)})", "\n".join(f"- {code(each, 400)}" for each in entries)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _earned(drill: Drill) -> Iterator[tuple[str, Finding | Difference]]:
    yield from ((each.rule, each) for each in drill.findings)
    yield from (("differs", each) for each in drill.differences)


def _lists(drill: Drill) -> Iterator[tuple[str, list[str]]]:
    for title, concerns in (("Untested", drill.untested), ("Seen, and did not come again", drill.unconfirmed)):
        if concerns:
            yield title, [f"{each.what}: {each.reason}" for each in concerns]
    if drill.notes:
        yield "Notes", drill.notes


def _label(label: str) -> str:
    """A stack's name is the user's text."""
    return f"on {code(label.removeprefix('on '))}" if label.startswith("on ") else label


def _line(text: str) -> str:
    return " ".join(text.split())
