"""What people do on GitHub, and what they then see."""

from tests.service.harness import ADD_ONE, AGENT, project

UP_THEN_DOWN = """
if [ $TENET_ROUND = 1 ]; then echo 5 > points; echo "Raise it, @alice"
else echo 2 > points; echo "Lower it"; fi
"""


def test_a_dispatch_ends_in_one_pull_request_that_later_runs_extend(github, create, settle):
    repo = create(project(UP_THEN_DOWN), default_branch="trunk")
    base = repo.sha()
    delivery = repo.dispatch("tenet-run", {"agent": " Points ", "rounds": "2", "budget": "$5"})
    assert (delivery.status, github.redeliver(delivery).status) == (202, 200)
    settle()

    [pull] = repo.pulls
    [scorecard], [check] = pull.comments, repo.check_runs
    assert (pull.head, pull.base, pull.draft) == ("tenet/points", "trunk", False)
    assert (repo.read("points", pull.head), repo.sha()) == ("5\n", base)
    assert "| 1 | 5 | +4" in scorecard.body and "1 of 2 kept" in scorecard.body
    assert "test -s points" in scorecard.body and "@alice" not in scorecard.body + pull.body
    assert (check["head_sha"], check["conclusion"]) == (pull.head_sha, "success")

    repo.push({"coder.sh": ADD_ONE})
    repo.dispatch("tenet-run", {"agent": "points"})
    repo.dispatch("tenet-run", {"agent": "points", "rounds": ""})  # waits its turn
    settle()

    assert (repo.pulls, pull.comments) == ([pull], [scorecard])
    assert repo.read("points", pull.head) == "7\n"
    assert "| 1 | 7 | +6" in scorecard.body and "1 → 7" in pull.body


def test_a_label_runs_the_agent_on_the_issue_and_follows_it_to_the_merge(served, create, settle):
    repo = create(project(f"cp $TENET_BRIEF task.md; {ADD_ONE}"), owner="friend")
    issue = repo.open_issue("More points", "Please.<!-- unseen-by-alice -->")
    issue.label("Tenet/Agent: points")
    settle()

    [pull], [progress] = repo.pulls, issue.comments
    brief = repo.read("task.md", pull.head)
    assert "More points\n\nPlease." in brief and "unseen-by-alice" not in brief
    assert f"#{pull.number}" in progress.body and f"#{issue.number}" in pull.body
    assert issue.labels == ["Tenet/Agent: points", "tenet/review"]
    tokens = [t.encode() for t in served.github.tokens]
    files = [path.read_bytes() for path in served.home.rglob("*") if path.is_file()]
    assert tokens and not any(token in content for token in tokens for content in files)

    pull.merge("squash")
    settle()
    assert issue.labels == ["Tenet/Agent: points", "tenet/done"]


def test_a_run_without_a_gain_opens_nothing_and_says_why(create, settle):
    repo = create(project("echo 0 > points; echo Lose a point"))
    issue = repo.open_issue("Try", labels=["tenet/agent:points"])
    repo.dispatch("tenet-run", {"agent": "points"})
    settle()

    [comment], [check] = issue.comments, repo.check_runs
    assert (repo.pulls, list(repo.branches), issue.labels) == ([], ["main"], ["tenet/agent:points"])
    assert (check["head_sha"], check["conclusion"]) == (repo.sha(), "neutral")
    for text in (comment.body, check["output"]["summary"]):
        assert "No confirmed gain" in text and "Lose a point" in text and "reverted" in text


def test_only_writers_in_served_accounts_can_start_a_run(create, settle):
    repo, foreign = create(project()), create(project(), owner="stranger")
    repo.grant("tom", "triage")
    by_triage = repo.open_issue("Mine", labels=["tenet/agent:points"], by="tom")
    repo.grant("helper[bot]", "write")
    by_bot = repo.open_issue("Beep", labels=["tenet/agent:points"], by="helper[bot]")
    foreign.dispatch("tenet-run", {"agent": "points"})
    settle()

    assert "write access" in by_triage.comments[0].body
    assert by_bot.comments == repo.pulls == foreign.pulls == foreign.check_runs == []


def test_mistakes_are_answered_on_github(create, settle):
    repo = create(project(agent=AGENT.replace("guards", "gaurds")))
    issue = repo.open_issue("Go", labels=["tenet/agent:points"])
    repo.dispatch("tenet-run", {"agent": "pionts"})
    repo.dispatch("tenet-run", {"agent": "points", "rounds": "many"})
    repo.dispatch("tenet-run")
    settle()

    expected = ".tenet/agents/points.toml: [constraints] gaurds is not a known key. Did you mean"
    assert expected in issue.comments[0].body and issue.labels == ["tenet/agent:points"]
    assert [check["conclusion"] for check in repo.check_runs] == ["failure"] * 3
    answers = "".join(check["output"]["summary"] for check in repo.check_runs)
    for advice in ("Did you mean points?", "rounds should be a whole number", "agent is missing"):
        assert advice in answers


def test_writes_that_worked_but_were_never_answered_are_not_repeated(
    served, github, create, settle
):
    repo = create(project())
    for path in ("pulls", "issues/1/comments", "check-runs"):
        github.faults.fail(f"POST .*/{path}$", status=None, after=True)
    github.faults.fail("GET /app$")
    github.faults.fail("git-receive-pack")
    github.faults.fail("git-upload-pack", times=3)
    injected = github.faults.injected
    repo.dispatch("tenet-run", {"agent": "points"})
    settle()

    [pull] = repo.pulls
    assert github.faults.injected == injected + 8
    assert "waits: git fetch failed" in served.log
    assert (len(pull.comments), len(repo.check_runs), repo.read("points", pull.head)) == (
        1,
        1,
        "2\n",
    )


def test_a_refused_push_is_explained_and_its_gain_is_not_lost(create, settle):
    repo = create(project())
    repo.protect("tenet/*")
    issue = repo.open_issue("Go", labels=["tenet/agent:points"])
    settle()
    assert "The push to tenet/points was refused" in issue.comments[0].body and not repo.pulls

    repo.protected.clear()
    repo.push({"coder.sh": "true"})
    issue.unlabel("tenet/agent:points")
    issue.label("tenet/agent:points")
    settle()
    assert repo.read("points", repo.pulls[0].head) == "2\n"
    assert "This run kept no change" in issue.comments[1].body


def test_setup_gets_its_own_repositorys_secrets_and_never_shows_them(github, settle):
    def answer(name, secret):
        setup = f'secrets = ["{secret}"]\nsetup = "echo length ${{#{secret}}} ${secret}; false"'
        repo = github.create_repo(name, project(agent=AGENT.replace("setup = []", setup)))
        repo.dispatch("tenet-run", {"agent": "points"})
        settle()
        return repo.check_runs[0]["output"]["summary"]

    own = answer("acme/secretive", "INDEX_TOKEN")
    assert "length 12" in own and "s3cr3t-value" not in own
    for refused in (answer("acme/nosy", "INDEX_TOKEN"), answer("acme/nosier", "SERVICE_ONLY")):
        assert "length 12" not in refused and "length 20" not in refused
