import pytest

from commands import ROOT
from gpurepro.errors import BadInput
from gpurepro.runner.request import Request
from gpurepro.scenario.catalogue import file_of, load_catalogue, select
from gpurepro.scenario.runbook import runbook

CATALOGUE = load_catalogue()


def test_the_page_on_writing_scenarios_shows_the_example_that_is_tested():
    example = (ROOT / "docs" / "example" / "scenarios" / "selector_typo.py").read_text()
    assert example in (ROOT / "docs" / "writing-scenarios.md").read_text()


@pytest.mark.parametrize("scenario", CATALOGUE.values(), ids=CATALOGUE)
def test_each_scenario_is_a_whole_runbook(scenario):
    text = runbook(scenario)
    for heading in ("Symptom", "How to confirm it", "Cause", "Affected versions", "Fixes", "Source"):
        assert f"**{heading}**" in text
    assert ("not yet run" in text) == bool(scenario.not_yet_run)
    assert file_of(scenario).relative_to(ROOT / "scenarios").with_suffix("").as_posix() == scenario.id.replace("-", "_")
    assert "sleep" not in file_of(scenario).read_text()


def test_a_group_selects_its_scenarios_once():
    chosen = [each.id for each in select(CATALOGUE, ["codeflare/", "codeflare/unknown-queue"])]
    assert chosen == ["codeflare/no-default-queue", "codeflare/unknown-queue"]


@pytest.mark.parametrize("count", [1, 3, 7, 100])
def test_shards_share_out_every_scenario_once(count):
    shards = [Request(shard=(index, count)).in_shard(list(CATALOGUE)) for index in range(1, count + 1)]
    assert sorted(each for shard in shards for each in shard) == sorted(CATALOGUE)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("id = 'ours/x'", "its `source` must be a Page"),
        ("id, source = 'ours/x', 'Our runbook'", "its `source` must be a Page"),
        ("id, source, confirm = 'ours/x', Page('p'), ('kubectl get pods')", "`confirm` must be a tuple"),
        ("id, source, needs = 'ours/x', Page('p'), len", "`needs` must be a tuple"),
        ("id = 'ours/x'; source = Page('p')", "it lacks healthy, symptom, trigger"),
        ("id = 'Ours X'", "group/name"),
        ("id = ", "SyntaxError"),
    ],
)
def test_a_broken_scenario_file_is_named(tmp_path, body, problem):
    (tmp_path / "mine.py").write_text(
        f"from gpurepro.scenario import Page, Scenario\nclass Mine(Scenario):\n    {body}\n"
    )
    with pytest.raises(BadInput, match=f"mine.py.*{problem}"):
        load_catalogue([tmp_path])
