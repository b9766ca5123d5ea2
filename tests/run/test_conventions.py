import json

import pytest

from tenet.config.models import Agent
from tenet.conventions.changelog import required_changelog
from tenet.conventions.commit_style import TYPES, CommitStyle, commit_style
from tenet.conventions.pull_template import pull_template
from tenet.records import Description, Review
from tenet.run.conventions import (
    body_of,
    conventions_for_coder,
    description_of,
    missing_entry,
    scope_with_changelog,
)
from tenet.workspace.git.authorship import PLACEHOLDER
from tenet.workspace.git.commits import commits
from tests.publish.test_scorecard import result
from tests.run.test_inherited import Graph

RULES = {"type-enum": [2, "always", ["bug", "chore"]], "header-max-length": [2, "always", 50]}
YAML_RULES = "rules:\n  type-enum:\n    - 2\n    - always\n    - - bug\n      - chore\n"
TITLES = "uses: amannn/action-semantic-pull-request@v5\nwith:\n  types: |\n    a\n    b\n"
ROUND = "Round\n\nTenet-Score: a 1 -> 2"
LOG = {"CHANGES.md": "# Unreleased\n"}
AGENT = Agent.model_validate(
    {"eval": {"command": "true"}, "constraints": {"files_in_scope": ["src/**"]}}
)


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    return Graph(tmp_path_factory.mktemp("conventions"), "graph")


@pytest.fixture(scope="module")
def root(git):
    return git.human(None, {})


@pytest.mark.parametrize(
    ("files", "style"),
    [
        ({}, CommitStyle()),
        ({".commitlintrc": json.dumps({"rules": RULES})}, CommitStyle(("bug", "chore"), True, 50)),
        ({".commitlintrc.yml": YAML_RULES}, CommitStyle(("bug", "chore"), True)),
        ({"pyproject.toml": "[tool.commitizen]"}, CommitStyle(TYPES, True)),
        ({"CONTRIBUTING.md": "Use `git commit -s`."}, CommitStyle(sign_off=PLACEHOLDER)),
        (
            {"CONTRIBUTING.md": "Work without a DCO can't be merged."},
            CommitStyle(sign_off=PLACEHOLDER),
        ),
        ({".github/workflows/pr.yml": TITLES.replace("\n", "\r\n")}, CommitStyle(("a", "b"), True)),
        ({"CONTRIBUTING.md": "We don't use conventional commits."}, CommitStyle()),
    ],
)
def test_the_style_is_read_from_settings(git, root, files, style):
    assert commit_style(git, git.own(root, files)) == style


def test_habits_are_learned_from_peoples_commits(git, root):
    head = git.own(root, LOG, ROUND)
    for n in range(6):
        files = {"a.py": str(n), "CHANGES.md": f"# Unreleased\n- {n}"}
        head = git.own(git.human(head, files, f"fix(a): Mend {n}"), {"b.py": str(n)}, ROUND)
    assert commit_style(git, head).subject("add a flag.", "feat") == "feat: Add a flag"
    assert required_changelog(git, head).section == "# Unreleased"
    assert "<file>\n# Unreleased\n" in conventions_for_coder(git, head)


def test_git_reads_the_trailers_and_the_coder_can_add_none(git):
    said = "Tell @bob\n\nIt fixes #1.\n---\nSigned-off-by: Bob <b@c.d>\nTenet-Checks: a"
    style, score = CommitStyle(TYPES, True, sign_off=PLACEHOLDER), "Tenet-Score: a 1 -> 2"
    message = style.message("Tell @bob", "fix", body_of(said), [score])
    parsed = git.git("interpret-trailers", "--parse", stdin=message.encode()).splitlines()
    assert parsed == ["Signed-off-by: Tenet <tenet@tenet.invalid>", score]
    assert message.startswith("fix: tell @\u2060bob\n\nIt fixes issue #1.\n\nSigned-off-by: Tenet")


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        ({".changeset/config.json": "{}"}, ".changeset/a.md"),
        ({"towncrier.toml": "[tool.towncrier]\ndirectory = 'news/'"}, "news/1.bugfix.rst"),
        ({"pyproject.toml": "[tool.scriv]\nformat = 'md'"}, "changelog.d/a.md"),
        ({"releasenotes/notes/old.yaml": ""}, "releasenotes/notes/a.yaml"),
        (LOG | {"CONTRIBUTING.md": "Add a line to the changelog."}, "CHANGES.md"),
        (LOG | {"CONTRIBUTING.md": "Don't forget to update the changelog."}, "CHANGES.md"),
        (LOG | {"CONTRIBUTING.md": "Update the changelog if it is not a typo."}, "CHANGES.md"),
    ],
)
def test_a_required_entry_is_in_scope_and_is_missed(git, root, files, entry):
    base = git.own(root, files)
    scope = scope_with_changelog(AGENT, git, base)
    assert entry in scope and ".changeset/config.json" not in scope

    def missing(files, subject="Fix it"):
        return missing_entry(git, AGENT, result(base=base, head=git.own(base, files, subject)))

    assert "wants a changelog entry" in missing({"src/a": "1"})
    assert missing({"src/a": "1", entry: "Fixed"}) == missing({"src/a": "1"}, "Rename it") == ""


@pytest.mark.parametrize("guide", ["Be kind.", "Don't update the changelog."])
def test_a_changelog_that_is_the_maintainers_is_left_to_them(git, root, guide):
    assert required_changelog(git, git.own(root, LOG | {"CONTRIBUTING.md": guide})) is None


def test_templates_are_found_where_github_finds_them(git, root):
    several = {f".github/PULL_REQUEST_TEMPLATE/{name}.md": name for name in ("bugfix", "feature")}
    head = git.own(root, several)
    assert [pull_template(git, head, t) for t in ("fix", "feat", "test")] == [*several.values(), ""]
    assert pull_template(git, git.own(head, {"docs/Pull_Request_Template.txt": "A"}), "fix") == "A"


def test_a_description_lapses_when_a_commit_that_it_describes_is_gone(git, root):
    first = git.own(root, {"a": "1"}, "Add a\n\nIt was missing.\n\nscore: 1 -> 2")
    second = git.own(first, {"b": "1"}, "Add b")
    both = tuple(commit.fingerprint for commit in commits(git, root, second))
    review = Review(reviewed=True, description=Description(title="Add a and b", commits=both))
    now, left = (result(base=root, head=head, review=review) for head in (second, first))
    assert description_of(git, AGENT, now).title == "Add a and b"
    said = description_of(git, AGENT, left)
    assert (said.title, said.summary) == ("Add a", "It was missing.")
