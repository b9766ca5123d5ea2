"""From an issue to a pull request."""

import pytest

from tests.eval.test_speed import workloads
from tests.run.build.feature import DOUBLE, HALVE, PROJECT, VISIBLE, builds, writes
from tests.service.harness import Served, project
from tests.service.steps import ask
from tests.service.test_issue_context import png
from tests.standins.anthropic import FakeAnthropic, bash, call, say, structured, text_of
from tests.standins.github import FakeGitHub


@pytest.fixture(scope="module")
def claude():
    with FakeAnthropic() as fake:
        yield fake.on("<diff-", *[structured(findings=[])] * 7)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, claude, database):
    env = claude.env | database()
    with FakeGitHub() as github, Served(github, tmp_path_factory.mktemp("b"), **env) as it:
        yield it.hold_timers()


def test_questions_an_answer_a_draft_and_a_finished_build(create, claude, settle):
    repo = create(PROJECT)
    claude.script(call("ask", questions=["Which operations, @alice?"]))
    linked, image = repo.open_issue("linked-text"), repo.attach(png())
    body = f"More of #{linked.number}. ![]({image})<!-- unseen-text -->"
    issue = repo.open_issue("Arithmetic", body)
    issue.comment("/Tenet build —rounds 1")
    settle()
    asked, questions = issue.comments
    assert [reaction[2] for reaction in asked.reactions] == ["eyes"]
    assert "1. Which operations" in questions.body and "@alice" not in questions.body
    issue.comment("outsider-text", by="stranger")
    settle()
    assert issue.labels == ["tenet/needs-context"] and len(claude.requests) == 1

    claude.script(structured(intent="neither"))
    ask(issue, "@bob could you paste the text?", settle)
    assert issue.labels == ["tenet/needs-context"] and "haiku" in claude.requests[1]["model"]
    assert all(x in text_of(claude.requests[1]) for x in ("Which operations", "paste the text"))

    claude.script(structured(intent="work"))
    claude.script(writes(run="python3 -m pytest -q"), builds({"calc/double.py": DOUBLE}))
    issue.comment("Double and halve.")
    settle()
    [pull], progress, spec = repo.pulls, issue.comments[-1], text_of(claude.requests[3])
    assert "Which operations" in spec and "Double and halve." in spec
    assert "unseen-text" not in spec and "outsider-text" not in spec
    assert "linked-text" in spec and "image/png" in spec
    assert pull.draft and "Closes" not in pull.body and "- halve: test_four" in pull.body
    assert "- [x] double: test_two" in progress.body and "- [ ] halve: test_four" in progress.body
    assert len(issue.comments) == 6 and issue.labels == ["tenet/review"]

    claude.script(builds({"calc/halve.py": HALVE}))  # the checks are not paid for again
    issue.label("tenet/build")
    settle()
    assert (repo.pulls, pull.draft, pull.title) == ([pull], False, "Arithmetic")
    assert f"Closes #{issue.number}." in pull.body
    assert {path: repo.read(path, pull.head) for path in VISIBLE} == VISIBLE
    assert "- [x] edges: test_unseen" in pull.comments[0].body

    told = f'"""Halving."""\n{HALVE}'
    claude.script(bash(f"printf %s '{told}' > calc/halve.py"), say("Describe halve"))
    claude.script(say("I have nothing to report."))
    repo.push({"README.md": "Moved on."})
    pull.comment("/tenet revise Add a docstring.")
    pull.comment("/tenet rebase")
    settle()
    asked_for = "Comment 1\n<task>\nAdd a docstring."
    revision = next(text for text in map(text_of, claude.requests) if asked_for in text)
    assert all(x in revision for x in ("linked-text", "image/png", f"issue #{issue.number}"))
    assert (repo.read("calc/halve.py", pull.head), pull.draft) == (told, False)
    assert repo.log(f"main..{pull.head}").count("Add tests for the new behaviour") == 1
    assert repo.read("README.md", pull.head) and f"Closes #{issue.number}." in pull.body
    pull.merge("squash")
    settle()
    assert (issue.state, issue.labels) == ("closed", ["tenet/build", "tenet/done"])


def test_the_dispatch_help_and_comments_that_start_nothing(create, claude, settle):
    repo = create(PROJECT)
    issue = repo.open_issue("Something", f"![]({repo.attach(b'text')})")
    issue.comment("/tenet build", by="stranger")
    issue.edit_comment(issue.comments[0], "/tenet build")
    issue.comment("/tenet help")
    issue.comment("/tenet run nobody")
    repo.dispatch("tenet-build", {"issue": 99})
    settle()
    said = "\n".join(comment.body for comment in issue.comments)
    assert all(x in said for x in ("stranger has none", "/tenet run NAME", "agents/nobody.toml"))
    assert "issue 99" in repo.check_runs[0]["output"]["summary"] and not issue.labels

    claude.script(call("ask", questions=["What?"]))
    repo.dispatch("tenet-build", {"issue": f"#{issue.number}"})
    settle()
    assert sum("not a PNG" in comment.body for comment in issue.comments) == 2  # once a request
    assert issue.labels == ["tenet/needs-context"]


def test_speed_has_claude_write_a_workload_and_says_why_there_is_none(create, claude, settle):
    repo = create({"sums.py": "def total(): ...", ".tenet/config.toml": "[workspace]\nsetup = []"})
    claude.script(workloads(7654, option="'"), call("no_workload", reason="It needs a server."))
    issue, before = repo.open_issue("Sums are slow"), len(claude.requests)

    said = ask(issue, "/tenet speed adding up", settle)

    asked, again = map(text_of, claude.requests[before:])
    assert all(x in asked for x in ("Make this faster: adding up", "Sums are slow", "sums.py"))
    assert "Fix the quotes" in again
    assert "No workload was written. It needs a server." in said
    assert not repo.pulls


def test_setup_proposes_the_models_recipe_and_pays_for_it_once(create, claude, settle):
    repo = create(project() | {".tenet/config.toml": "# ours\n[agent]\nrounds = 2\n"})
    claude.script(call("submit_recipe", setup=["touch ~/a"], tests=["ls ~/a && echo ok 1 - a"]))
    issue, before = repo.open_issue("No tests run"), len(claude.requests)
    assert "Claude worked the recipe out" in ask(issue, "/tenet setup", settle)
    ask(issue, "/tenet setup", settle)

    [pull] = repo.pulls
    config = repo.read(".tenet/config.toml", pull.head)
    assert config.startswith("# ours") and '"touch ~/a"' in config and "touch ~/a" in pull.body
    assert len(claude.requests) == before + 1

    repo.open_issue("Anything", labels=["tenet/agent:points"])  # its gain brings the dashboard
    settle()
    board = repo.issues[-1]
    assert f"#{pull.number} sets Tenet up" in board.body and issue.labels == ["tenet/review"]
    pull.merge()
    settle()
    assert "sets Tenet up" not in board.body
    assert issue.labels == ["tenet/done"] and pull.head not in repo.git("branch")


def test_a_build_in_conflict_waits_is_made_again_and_is_lost(create, claude, prefer, settle):
    repo, old = create(PROJECT), PROJECT["tests/test_old.py"]
    two, other = "\ndef test_two():\n    assert calc.TWO == 2\n", "\ndef test_other():\n    pass\n"
    checks = {"tests/test_old.py": old + two, "tests/test_held.py": f"import calc\n{two}"}
    written = writes(checks, "python3 -m pytest", "has no attribute")
    claude.script(written, builds({"calc/__init__.py": "ONE = 1\nTWO = 2\n"}))
    linked = repo.open_issue("linked-text")
    issue = repo.open_issue("Add calc.TWO", f"See #{linked.number}.", labels=["tenet/build"])
    settle()
    [pull], asked = repo.pulls, len(claude.requests)

    prefer(repo, month_budget_usd=0.0001)
    repo.push({"calc/__init__.py": "ONE = int(1)\n", "tests/test_old.py": old + other})
    settle()
    assert "monthly budget" in pull.comments[-1].body and "/tenet rebase" in pull.comments[-1].body
    assert (pull.state, len(claude.requests)) == ("open", asked)

    prefer(repo, month_budget_usd=None)
    claude.script(bash("echo 'TWO = 2' >> calc/__init__.py"), say("Add TWO"))
    assert "Every check still passes" in ask(pull, "/tenet rebase", settle)
    assert "+ONE = int(1)" in text_of(claude.requests[asked])
    assert repo.read("calc/__init__.py", pull.head) == "ONE = int(1)\nTWO = 2\n"
    assert all(each in repo.read("tests/test_old.py", pull.head) for each in (two, other))
    assert not pull.draft and "tenet/review" in issue.labels
    assert "every check passes" in issue.comments[-1].body

    asked = len(claude.requests)
    claude.script(call("give_up", reason="The module is frozen now."))
    repo.push({"calc/__init__.py": "ONE = int(1)  # frozen\n"})
    settle()
    assert "linked-text" in text_of(claude.requests[asked])
    assert pull.state == "closed" and "It gave up: The module is frozen" in pull.comments[-1].body
    assert "This issue is not done" in issue.comments[-1].body and issue.labels == ["tenet/build"]
    assert f"#{issue.number} **failed:** Its pull request conflicted" in repo.issues[-1].body
