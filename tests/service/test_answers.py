"""Talking with maintainers: a build's questions, a review, their own questions, and their edits."""

import pytest

from tenet.service.commands import mentions
from tests.run.build.feature import CHECKS, DOUBLE, HALVE, PROJECT, builds, writes
from tests.service.harness import until
from tests.service.steps import ask
from tests.service.test_builds import claude, shared  # noqa: F401
from tests.standins.anthropic import bash, call, say, stall, structured, text_of, together


def reports(comment, request, file="", line="", why="As you asked."):
    said = {"comment": str(comment), "request": request, "explanation": why}
    return call(
        "report_request", status="done" if file else "not done", file=file, line=line, **said
    )


@pytest.mark.parametrize(
    ("comment", "addressed"),
    [
        ("Why, @Tenet?", True),
        ("@tenet[bot] why?", True),
        ("> @tenet why?\n\n`@tenet`\n```\n@tenet\n```", False),
        ("@tenet-dev, @tenet/core and me@tenet.io", False),
    ],
)
def test_mentions(comment, addressed):
    assert mentions(comment, "tenet") is addressed


def test_a_review_questions_and_checks_that_people_change(served, create, claude, settle):  # noqa: F811
    quick = """[constraints]\nguards = ["grep -q 'ONE = 1' calc/__init__.py"]\n"""
    repo = create(PROJECT | {".tenet/config.toml": PROJECT[".tenet/config.toml"] + quick})
    app = "@" + served.github.app.login.removesuffix("[bot]")
    claude.script(writes(), builds({"calc/double.py": DOUBLE, "calc/halve.py": HALVE}))
    issue = repo.open_issue("Arithmetic")
    ask(issue, "/tenet build", settle)
    [pull] = repo.pulls
    card = pull.comments[0]
    pull.retitle("My own title")

    # A review with four requests: one changes and moves a check, and one is falsely called done.
    edits = (
        "sed -i 's|n / 2|str(n // 2)|' calc/halve.py; mv tests/test_halve.py tests/test_half.py;"
        "sed -i 's/== 2/== \"2\"/' tests/test_half.py"
    )
    claude.script(
        together(bash(edits), reports(2, "Return text", "calc/halve.py", "return str(n // 2)")),
        say("Halve to text"),
        together(  # after the reminder
            reports(1, "Move the test", "tests/test_half.py"),
            reports(1, "Add triple", why="@bob said no. Fixes #1"),
            reports(3, "Add a docstring", "calc/halve.py", '"""Halve."""'),
        ),
        say("Reported."),
    )
    inline = [("calc/halve.py", 2, "Return text."), ("calc/halve.py", 1, "Add a docstring.")]
    pull.review("REQUEST_CHANGES", "Move the test to test_half.py, and add triple.", inline)
    settle()
    text, docstring = pull.review_comments[:2]
    commit, summary = pull.head_sha[:12], pull.comments[-1].body
    assert f"**Done** in {commit}" in pull.replies_to(text)[0].body
    assert "**Not confirmed.**" in pull.replies_to(docstring)[0].body
    assert f"- **Done** in {commit}. Move the test." in summary and "@bob" not in summary
    assert "- **Not done.** Add triple." in summary and "as asked" not in card.body
    assert pull.title == "My own title" and not pull.draft
    assert "tests/test_half.py were measured as the branch has them" in pull.body
    assert "test_halve" not in repo.git("ls-tree", "-r", pull.head)

    # Questions change nothing, and only a writer's own words ask one.
    before, paid = pull.head_sha, len(claude.requests)
    pull.comment(f"{app} why?", by="stranger")
    pull.comment(f"> {app} why?\n\n`/tenet ask why`")
    claude.script(structured(answer="It doubles.\n\n/lgtm @bob, closes #1"))
    said = ask(issue, "/tenet ask what do test_edges.py and `double` do?", settle)
    shown = text_of(claude.requests[paid:])
    assert "It doubles." in said and not any(x in said for x in ("\n/lgtm", "@bob", "#1"))
    assert "return 2 * n" in shown and "Halve to text" in shown and "7171" not in shown
    assert issue.labels == ["tenet/review"] and len(claude.requests) == paid + 1
    claude.script(structured(intent="question"), stall(), structured(answer="It was forgotten."))
    pull.reply(docstring, f"{app} why not?")
    until(lambda: len(claude.requests) == paid + 3)
    [(holder,)] = served.sql(f"SELECT holder FROM leases WHERE agent = 'ask-{pull.number}'")
    [worker] = [each for each in served.family() if holder.endswith(f":{each.pid}")]
    worker.kill()  # the next one does not pay again for what this one has learnt
    settle()
    assert len(claude.requests) == paid + 4 and len(pull.replies_to(docstring)) == 3
    assert "It was forgotten." in pull.replies_to(docstring)[-1].body and pull.head_sha == before

    # A mention that asks for a change is a revision, and a reverted one answers its thread too.
    breaks = together(
        bash("echo ONE = 2 > calc/__init__.py"), reports(1, "Two", "calc/__init__.py")
    )
    claude.script(structured(intent="work"), *[breaks, say("Make it two")] * 2)
    pull.reply(text, f"{app} make ONE two")
    settle()
    assert "**Not done.** The change was reverted: the guard" in pull.replies_to(text)[-1].body
    assert pull.head_sha == before

    # A person deletes the tests.
    repo.push({"tests/test_double.py": None, "tests/test_half.py": None}, branch=pull.head)
    described = together(
        bash("echo '# Twice.' >> calc/double.py"), reports(1, "Say", "calc/double.py", "# Twice.")
    )
    claude.script(described, say("Describe double"))
    assert "**Done**" in ask(pull, "/tenet revise Add a comment.", settle)
    assert "test_double" not in repo.git("ls-tree", "-r", pull.head)
    repo.push({"README.md": "Moved on."})
    ask(pull, "/tenet rebase", settle)
    files = repo.git("ls-tree", "-r", "--name-only", pull.head).split()
    assert "README.md" in files and not {*CHECKS, "tests/test_half.py"} & {*files}
    assert "tests/test_double.py were removed, and are not in this pull request" in pull.body
