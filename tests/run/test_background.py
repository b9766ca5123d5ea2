"""What the model is told of the project, and what it can read of its history."""

from tenet.run.background import supported_versions
from tenet.run.definitions import names_in
from tenet.workspace.project import Project
from tests.standins.anthropic import FakeAnthropic, call, text_of
from tests.support.repo import COUNTER

FILES = {
    "CLAUDE.md": "RULE-ROOT. See @docs/style.md, `@docs/quoted.md`, @../outside.md, @eval/holdout.sh",
    "docs/style.md": "RULE-IMPORTED @../CLAUDE.md @deep.md",
    "docs/deep.md": "RULE-DEEP",
    "docs/quoted.md": "WRONG-QUOTED",
    "docs/shared.md": "RULE-LINKED",
    "src/AGENTS.md": "RULE-NESTED",
    "other/AGENTS.md": "WRONG-OUT-OF-SCOPE",
    ".github/CONTRIBUTING.md": "RULE-CONTRIBUTING",
    "src/money.py": "def round_cents(x):\n    return 'DEFINED'\n",
    "src/filler.py": "x = 1\n" * 5000,
    "tests/test_till.py": "def test_a():\n    assert round_cents(1) == 'TESTED'\n",
}


def test_the_brief_and_the_history_hold_what_a_colleague_sees_and_no_more(repo):
    first = repo.commit(COUNTER | FILES, "Add the till").git("rev-parse", "HEAD")
    repo.commit({"old.sh": "echo 1 # WRONG-HOLDOUT\n"}, "Add WRONG-CASES")
    secret = repo.git("rev-parse", "HEAD")
    repo.git("mv", "old.sh", "eval/holdout.sh")
    (repo.path.parent / "outside.md").write_text("WRONG-OUTSIDE")
    (repo.path / "src/CLAUDE.md").symlink_to("../docs/shared.md")
    (repo.path / "AGENTS.md").symlink_to("eval/holdout.sh")
    repo.commit().git("checkout", "-qb", "fix")
    later = repo.commit({"src/money.py": "WRONG-FIX"}, "WRONG-LATER").git("rev-parse", "HEAD")
    repo.git("checkout", "-q", "main")
    repo.agent(
        agent={"description": "Mend round_cents."},
        eval={"holdout": "eval/holdout.sh"},
        constraints={"guards": []},
        workspace={"setup": []},
    )
    asked = [
        {},
        {"path": "src/money.py", "lines": "2"},
        *({"commit": commit} for commit in (first, secret, later, "fix")),
        *({"path": path, "lines": "1"} for path in ("eval/holdout.sh", "--all")),
    ]

    with FakeAnthropic() as claude:
        claude.script(
            *(call("git_history", **each) for each in asked), call("give_up", reason="No")
        )
        repo.tenet("run", "bump", **claude.env)

    seen = text_of(claude.requests[-1])
    rules = ("ROOT", "IMPORTED", "DEEP", "LINKED", "NESTED", "CONTRIBUTING")
    assert [rule for rule in rules if f"RULE-{rule}" not in seen] == []
    assert "DEFINED" in seen and "TESTED" in seen and "WRONG" not in seen
    results = [m["content"][0] for m in claude.requests[-1]["messages"][2::2]]
    log, blame, shown = (result["content"] for result in results[:3])
    assert "Add the till" in log and "Add the till" in shown and first[:7] in blame
    assert [bool(result.get("is_error")) for result in results] == [False] * 3 + [True] * 5


def test_only_words_that_look_like_code_are_names():
    text = (
        "The `parse` of fields.Email fails in joinURL, `import` and load(), see https://a.io/b_c."
    )

    assert names_in(text) == ["parse", "fields", "Email", "joinURL", "load"]


def test_supported_versions_are_quoted_from_the_settings():
    files = {
        "pyproject.toml": '[project]\nrequires-python = ">=3.9"\n',
        "package.json": '{"engines": {\n"node": ">=18"}}',
        "go.mod": "module a\n\ngo 1.21\n",
    }

    assert supported_versions(Project(files, lambda path: files[path].encode())) == [
        'requires-python = ">=3.9" in pyproject.toml',
        '"engines": { "node": ">=18"} in package.json',
        "go 1.21 in go.mod",
    ]
