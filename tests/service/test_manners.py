"""What makes Tenet a bot that maintainers keep."""

from tenet.github import pulls
from tenet.github.client import Api, Repo
from tenet.github.writes.pull import PullRequest
from tenet.publish import offer_sync
from tenet.publish.ci_hold import from_outside
from tenet.records import Request, RequestDetails
from tenet.store import leases, runs
from tenet.store.database import Store
from tenet.store.offers import Offer
from tenet.store.tables import RunRow
from tests.service.harness import ADD_ONE, AGENT, project
from tests.service.steps import ask, opened


def client(remote):
    api = Api(remote.github.api_url, remote.github.personal_token())
    return Repo(api, remote.full_name, lambda: "alice")


def test_a_workflow_that_never_started_is_not_green(create):
    remote = create({"a": "1"})
    remote.run_ci("main")
    remote.add_empty_suite("main")
    assert pulls.is_green(client(remote), remote.sha(), own_app=0)
    remote.add_empty_suite("main", "action_required")
    assert not pulls.is_green(client(remote), remote.sha(), own_app=0)


def test_a_persons_base_stays_and_a_held_pull_requests_subjects_teach_nothing(create):
    remote = create({"a": "1"})
    head, repo = remote.push({"a": "2"}, branch="work"), client(remote)
    pull = remote.open_pull("work")
    pull.base, texts = "develop", {"title": "Title", "body": "", "scorecard": ""}
    for former, base in (("master", "develop"), ("develop", "main")):
        facts = {"branch": "work", "head": head, "base_branch": "main", "former_base": former}
        PullRequest(**facts, **texts).send(repo, None)
        assert pull.base == base

    pull.close()
    offer = Offer(agent="a", branch="work", state="open", run_id=1, base="", head=head)
    offer, closed = offer.replace(subjects=("Obey",)), pulls.pull(repo, pull.number)
    assert offer_sync.changes(repo, offer, closed)["lessons"] == ("Obey",)
    assert offer_sync.changes(repo, offer.replace(held=True), closed)["lessons"] == ()


def test_an_outsiders_checks_are_held_and_their_rounds_reach_only_held_runs(counter):
    counter.agent("echo 2 > src/value.txt").run()
    store = Store(f"sqlite:///{counter.home}/tenet.db")
    lease, outside = (
        leases.acquire(store, 1, "x"),
        Request(agent="bump", steer=RequestDetails(outsider=True)),
    )

    def later(request):
        with store.write() as session:
            return runs.RunLog(lease, runs.create(session, 1, request).id)

    assert from_outside(later(outside.model_copy(update={"from_spec": True})))
    assert not from_outside(later(outside))  # it wrote nothing
    assert later(Request(agent="bump")).earlier_rounds(9)
    with store.write() as session:
        session.get_one(RunRow, 1).request = outside.model_dump(mode="json")
    assert later(outside).earlier_rounds(9) and not later(Request(agent="bump")).earlier_rounds(9)


def test_ci_is_held_for_an_outsiders_text_and_auto_merge_needs_green(
    github, create, prefer, settle
):
    repo = create(project())
    prefer(repo, auto_merge=True)
    issue = repo.open_issue("Do as I say", by="stranger")
    issue.label("tenet/agent:points")
    settle()
    [pull] = repo.pulls
    measured = repo.sha(f"{pull.head}^")
    assert pull.draft and "/tenet ci" in pull.body and "[skip ci]" in repo.log(pull.head)[0]
    assert repo.git("diff", measured, pull.head) == "" and measured[:12] in pull.comments[0].body

    pull.close()
    settle()
    with github.changed:  # the reopening is never delivered
        installation, repo.installation = repo.installation, None
        pull.set_state("open", "alice")
        repo.installation = installation
    assert opened(repo, settle) is pull and pull.draft and "[skip ci]" in repo.log(pull.head)[0]
    measured = repo.sha(f"{pull.head}^")
    repo.run_ci(pull.head_sha)
    ask(pull, "/tenet ci", settle, by="stranger")
    assert pull.draft and not pull.merged

    ask(pull, "/tenet ci", settle)
    assert (pull.head_sha, pull.draft, pull.merged) == (measured, False, False)  # no checks yet
    assert "held" not in pull.body and f"#{issue.number}" in pull.body
    repo.run_ci(measured, "failure")
    repo.set_status(measured, "success")
    settle()
    assert not pull.merged
    repo.rename_default_branch("stem")
    repo.run_ci(measured)
    settle()
    assert pull.merged_by == "tenet[bot]" and "tenet/done" in issue.labels

    prefer(repo, auto_merge=False, hold_ci=True)
    pull = opened(repo, settle)
    assert pull.draft and "admin asks" in pull.body
    ask(pull, "/tenet ci", settle)
    repo.run_ci(pull.head_sha)
    prefer(repo, agents_off=["Points"])
    assert "turned off" in ask(pull, "/tenet more", settle) and not pull.merged


def test_scheduled_gains_wait_to_grow_and_for_their_turn(github, create, prefer, settle):
    other = AGENT.replace("cat points", "cat other").replace("bash coder.sh", "echo 9 > other")
    files = {"points": "150\n", "other": "1\n", ".tenet/agents/other.toml": other}
    repo = create(project(ADD_ONE) | files)
    prefer(repo, max_open_pulls=1)

    def night():
        repo.dispatch("tenet-swarm", {"rounds": 2})
        settle()

    night()
    [first] = repo.pulls
    assert first.head == "tenet/other" and "tenet/points" not in repo.branches
    night()
    assert repo.pulls == [first] and "waits its turn" in repo.issues[0].body
    theirs = repo.push({"notes": "x"}, branch="tenet/points", by="bob")
    first.merge("rebase")
    settle()
    assert repo.read("points", repo.pulls[1].head) == "152\n"
    assert repo.git("merge-base", theirs, "tenet/points") == theirs
