"""Red CI, conflicts and merged branches."""

from tenet.publish.repair_text import WITHDRAWN
from tests.service.harness import AGENT, project
from tests.service.steps import ask
from tests.standins.github.check_runs import fail_job

# The score is the number of lines that say "gem". The coder does what `plan` says on the base.
GEMS = AGENT.replace("cat points", "grep -c gem list").replace("test -s points", "test -s list")
CODER = """
if grep -q '^# CI fails' $TENET_BRIEF; then cp $TENET_BRIEF brief.txt; . ./plan; echo "Mend it"
elif grep -q '^# The pull request conflicts' $TENET_BRIEF; then . ./plan; echo "Redo the gem"
else sed -i 's/^two$/two gem TODO/' list; touch extra; echo "Add a gem"; fi
"""
WORKFLOW = """
on: pull_request
jobs:
  lint:
    name: Lint on ${{ matrix.os }}
    runs-on: ubuntu-latest
    steps:
      - name: Lint
        run: sh lint.sh
"""
LINT, TOKEN = "Lint on linux", "ghp_" + "a" * 36
AGENT_FILE = ".tenet/agents/points.toml"
REDO = "sed -i 's/^two$/two gem/' list"


def offered(create, settle, plan, **files):
    repo = create(project(CODER, GEMS) | {"list": "one gem\ntwo\n", "plan": plan} | files)
    issue = repo.open_issue("More gems", labels=["tenet/agent:points"])
    settle()
    return repo, issue, repo.pulls[0]


def said(pull):
    return pull.comments[-1].body


def coder_runs(served, repo):
    own = f"runs.repository_id = (SELECT id FROM repositories WHERE github_id = {repo.id})"
    return served.sql(f"SELECT count(*) FROM rounds JOIN runs ON runs.id = run_id WHERE {own}")[0][
        0
    ]


def test_red_ci_is_reproduced_and_mended_twice_at_most(served, github, create, prefer, settle):
    files = {".github/workflows/ci.yml": WORKFLOW, "lint.sh": "! grep TODO list"}
    repo, _, pull = offered(create, settle, "sed -i 's/ TODO//' list", **files)
    first = pull.head_sha
    repo.run_ci("main", name=LINT)
    repo.run_ci("main", "failure", name="docs")
    repo.set_status("main", "success")
    repo.run_ci(first, "failure", name="docs")  # as on the base
    repo.set_status(first, "pending")
    log = f"early\n{'.' * 9000}\n2027-01-02T10:00:00.1Z {TOKEN}\n##[error]Exit 1\nclean-up\n"
    fail_job(repo, first, LINT, log, [("list", 2, "No TODO, please")])
    settle()
    assert pull.head_sha == first and len(pull.comments) == 1  # a status may still fail

    repo.set_status(first, "failure")
    github.redeliver(github.deliveries[-1])
    settle()
    brief = repo.read("brief.txt", pull.head)
    assert "list:2: No TODO, please" in brief and "\n[secret]\n##[error]Exit 1\n</output-" in brief
    assert "The check ci" in brief and not any(x in brief for x in ("early", "check docs", TOKEN))
    assert repo.log(f"main..{pull.head}") == ["Mend it", "Add a gem"]
    assert "with `sh lint.sh`, which now passes" in said(pull)
    assert 'guards = ["test -s list", "sh lint.sh"]' in pull.comments[-1].body

    permissions = repo.installation.permissions
    repo.installation.permissions = {k: v for k, v in permissions.items() if k != "actions"}
    try:
        fail_job(repo, pull.head_sha, LINT, "unread-log")
        settle()
    finally:
        repo.installation.permissions = permissions
    assert "could not reproduce" in said(pull) and "read access to Actions" in said(pull)
    fail_job(repo, pull.head_sha, LINT, "It always fails")
    settle()
    assert "tried twice" in said(pull) and coder_runs(served, repo) == 3

    prefer(repo, hold_ci=True)
    ask(pull, "/tenet fix", settle)
    assert "pushed a fix" in said(pull) and "`/tenet ci`" in said(pull)
    assert coder_runs(served, repo) == 4
    assert "CI is held" in ask(pull, "/tenet fix", settle)
    assert coder_runs(served, repo) == 4


def test_red_ci_is_left_alone_or_reported(served, create, prefer, settle):
    repo, _, pull = offered(create, settle, "echo off > .lintrc")
    repo.run_ci("main")
    for choice in ({"repair_pulls": False}, {"repair_pulls": True, "paused": True}):
        prefer(repo, **choice)
        fail_job(repo, pull.head_sha, "test", "@alice it broke")
        settle()
        assert len(pull.comments) == 1
    prefer(repo, paused=False)
    for _ in range(2):
        fail_job(repo, pull.head_sha, "test", "@alice it broke")
        settle()
    assert "could not mend `test`" in said(pull) and "changes settings" in said(pull)
    assert "```text\ntest\n@alice it broke\n```" in said(pull)
    assert repo.log(f"main..{pull.head}") == ["Add a gem"] and coder_runs(served, repo) == 3

    theirs = repo.push({"notes": "x"}, branch=pull.head, by="bob")
    assert "last commit is by bob" in ask(pull, "/tenet fix", settle) and pull.head_sha == theirs


def test_a_base_that_keeps_moving(served, create, prefer, settle):
    repo, issue, pull = offered(create, settle, REDO)
    repo.push({"list": "1 gem\ntwo\n"})
    settle()
    assert (
        repo.read("list", pull.head) == "1 gem\ntwo gem\n" and repo.read("extra", pull.head) == ""
    )
    assert repo.log(f"main..{pull.head}") == ["Redo the gem"] and issue.labels[-1] == "tenet/review"
    assert "resolved the conflict" in said(pull) and "Left out" not in pull.comments[0].body

    theirs = repo.push({"notes": "x"}, branch=pull.head, by="bob")
    for number in range(2, 6):
        repo.push({"list": f"{number} gem\ntwo\n"})
        settle()
    assert repo.read("list", pull.head) == "3 gem\ntwo gem\n" and coder_runs(served, repo) == 4
    assert repo.git("merge-base", theirs, pull.head) == theirs and pull.state == "open"
    assert "used the 3 attempts" in said(pull) and "do /tenet" not in said(pull)

    prefer(repo, repair_pulls=False)
    ask(pull, "/tenet rebase", settle)
    assert repo.read("list", pull.head) == "5 gem\ntwo gem\n"
    repo.push({"list": "7 gem\ntwo\n"})
    settle()
    assert "turned off" in said(pull) and pull.state == "open"


def test_a_rebase_that_tried_nothing_closes_nothing(create, settle):
    repo, _, pull = offered(create, settle, "true")
    repo.push({AGENT_FILE: GEMS.replace("grep -c gem list", "grep -c one list")})
    assert "`/tenet more`" in ask(pull, "/tenet rebase", settle) and pull.state == "open"


def test_closing_says_why_and_a_merged_branch_is_deleted(served, create, settle):
    repo, issue, pull = offered(create, settle, "true")
    repo.push({"list": "1 gem\ntwo\n", AGENT_FILE: GEMS.partition("[coder]")[0]})
    settle()
    assert pull.state == "open" and "needs an API key" in said(pull)
    repo.push({AGENT_FILE: GEMS})
    ask(pull, "/tenet rebase", settle)
    assert pull.state == "closed" and "could not make the change again" in said(pull)
    assert "could not be made again" in said(issue) and "tenet/review" not in issue.labels

    ask(issue, "/tenet retry", settle)
    pull, spent = repo.pulls[1], coder_runs(served, repo)
    repo.push({"list": "1 gem\ntwo gems\n"})
    settle()
    assert pull.state == "closed" and "`main` already has this gain" in said(pull)
    assert WITHDRAWN.match(said(pull).partition("\n")[2])
    assert "already has what it did" in said(issue) and coder_runs(served, repo) == spent

    repo.push({"list": "1 gem\ntwo\n"})
    ask(issue, "/tenet retry", settle)
    repo.pulls[2].close()
    settle()
    assert "closed without being merged" in said(issue) and pull.head in repo.branches
    repo.pulls[2].reopen()
    repo.pulls[2].merge("squash")
    settle()
    assert pull.head not in repo.branches and "without being merged" not in said(issue)
