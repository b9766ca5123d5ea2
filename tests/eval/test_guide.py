"""The guide's examples, taken from the page."""

import re
from pathlib import Path

import pytest

from tests.eval.support import writes
from tests.support.repo import by_round, expect, toml

PAGE = (Path(__file__).parents[2] / "docs/own-agent.md").read_text(encoding="utf-8")
BLOCKS = dict(re.findall(r'(?ms)^```\w+ title="(.*?)"\n(.*?)^```', PAGE))
SESSIONS = dict(re.findall(r"(?ms)^\$ tenet check (\w+)\n(.*?)^```", PAGE))
FILES = {name: text for name, text in BLOCKS.items() if not name.endswith(" (after)")}


def run_with(repo, name, *rounds):
    tables = {"agent": {"rounds": len(rounds)}, "coder": {"command": by_round(*rounds)}}
    return repo.write({".tenet/config.toml": toml(tables)}).run(name=name)


@pytest.mark.parametrize(
    ("name", "path", "cheat", "final"),
    [
        ("slugs", "src/slug.py", "def slug(title): return 'what-now'", 1),
        ("calls", "lib/unique.mjs", "export const unique = () => [];", 100),
    ],
)
def test_an_example_does_what_the_page_says(repo, name, path, cheat, final):
    checked = repo.commit(FILES).tenet("check", name).text
    assert [line for line in SESSIONS[name].splitlines() if line not in checked] == []

    result = run_with(repo, name, writes(path, cheat), writes(path, BLOCKS[f"{path} (after)"]))

    expect(result, "loses checks", None)
    assert (result["final"], result["branch"]) == (final, f"tenet/{name}")


def test_the_holdout_stops_a_look_up_table(repo):
    table = f"def slug(title): return {BLOCKS['eval/cases.json'].strip()}.get(title)"

    result = run_with(repo.commit(FILES), "slugs", writes("src/slug.py", table))

    assert result["branch"] is None and "holdout" in result["message"]
