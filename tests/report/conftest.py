"""Made-up results, and readers for the reports that they give."""

import json
from html.parser import HTMLParser

import pytest

from gpurepro.report import write_reports
from gpurepro.results import Acceptance, ArtifactUsed, Minor, Outcome, RemedyResult, Result, Run, Step
from gpurepro.results.files import save_run
from gpurepro.results.folder import UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import ChangedDefault, Concern, Rehearsal


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.links, self.text = html, [], [], ""
        self.feed(html.partition("</style>")[2])
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, sorted(name for name, _ in attrs)))
        self.links += [value for name, value in attrs if name in ("href", "src") and not value.startswith("#")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def row():
    def build(id="kueue/quota", outcome="reproduced", **fields):
        verdict = outcome in ("reproduced", "not-affected")
        fields.setdefault("expected", outcome if verdict else None if outcome != "remedy-failed" else "reproduced")
        return Result(id=id, outcome=outcome, **fields)

    return build


@pytest.fixture
def saved(tmp_path):
    """Writes a results folder as a run would."""

    def save(*rows, name="results", files=None, rehearsal=None, **flags):
        folder = ResultsFolder.begin(tmp_path / name)
        for path, content in (files or {}).items():
            folder.write(path, content if isinstance(content, str | bytes) else json.dumps(content))
        run = Run(results=list(rows), **flags) if rows or flags or not rehearsal else None
        if run:
            save_run(folder, run)
        if rehearsal:
            folder.save(UPGRADE, rehearsal)
        write_reports(folder, run, rehearsal)
        return folder.path

    return save


@pytest.fixture
def page():
    return lambda folder: Page((folder / "report.html").read_text(encoding="utf-8"))


@pytest.fixture
def filled_with(saved):
    """A folder in which every text that a user can influence is the given one."""

    def fill(text, name="results"):
        steps = [Step(at=1, phase="symptom", text=text)]
        remedy = RemedyResult(name=text, documented=True, expected_to_work=True, worked=False, detail=text)
        texts = dict.fromkeys(("id", "title", "source", "cell", "backend", "symptom", "reason", "explore"), text)
        maps = {key: {text: text} for key in ("versions", "requested", "setup")}
        result = Result(
            **texts,
            **maps,
            outcome=Outcome.REMEDY_FAILED,
            category="bug",
            modelled=[text],
            edits=[text],
            artifacts=[ArtifactUsed(name=text, version=text, source=text, digest=text)],
            remedies=[remedy],
            timeline=steps,
            evidence="evidence/x",
        )
        lists = ("restarted", "deleted", "gained", "lost", "warnings", "watched", "modelled", "edits", "limits")
        rehearsal = Rehearsal(
            **{key: [text] for key in lists},
            **{key: [Concern(what=text, reason=text)] for key in ("rejected", "stuck", "untested")},
            **{key: [{"what": text, "reason": text, "step": text}] for key in ("regressed", "blocked", "existing")},
            origins=[{"name": text, "files": [text], "commit": text, "notes": [text]}] * 2,
            workloads=[{"what": text, "events": [{"step": text, "text": text}]}],
            actions=[dict.fromkeys(("what", "reason", "patch", "command"), text) | {"workloads": [text]}],
            rollback={"outcome": "fails", "reason": text},
            changed_manifests=[{"what": text, "change": "changed", "fields": [text]}],
            accepted=[Acceptance(what=text, because=text)],
            stacks=[{text: "1"}, {text: text}],
            backend=text,
            failure=text,
            changed_defaults=[ChangedDefault(addon=text, setting=text, before=text)],
            timeline=steps,
            evidence=text,
        )
        files = {
            "evidence/x/symptom/events.json": {"items": [{"type": "Warning", "reason": text, "message": text}]},
            "evidence/x/symptom/logs/kueue.log": text,
        }
        entry = Acceptance(what=text, because=text)
        accepted = Result(
            id=text + "~", cell=text, outcome="reproduced", expected="reproduced", category="bug", accept=entry
        )
        notes = {
            "warnings": [text],
            "minors": [Minor(component=text, requested=text, ran=text, other_patches=maps["setup"])],
        }
        return saved(result, accepted, name=name, files=files, rehearsal=rehearsal, **notes)

    return fill
