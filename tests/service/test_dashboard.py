"""The dashboard issue follows what needs a person, and its boxes start work."""

from tenet.night.outcomes import summaries
from tenet.service.context import Service
from tenet.service.dashboard import newly_ticked, reconcile
from tenet.service.repos.served import ServedRepo
from tenet.service.settings import ServiceSettings
from tenet.store.tables import RunRow
from tests.service.harness import project


def test_only_a_box_that_was_empty_and_is_now_ticked_counts():
    before = "- [ ] A\n  - [ ] B\n- [x] C\n- [ ] D\n- [ ] E"
    after = "- [X] A\r\n  - [x] B\r\n- [x] C\r\n- [x] D, reworded\r\n- [ ] E\r\n- [x] New"
    assert newly_ticked(before, after) == ["A", "B"]


def edits(github, issue):
    path = f"/repos/{issue.repo.full_name}/issues/{issue.number}"
    return sum((each.method, each.path) == ("PATCH", path) for each in github.requests)


def test_a_failed_build_is_listed_retried_and_forgotten_with_its_issue(
    github, create, settle, prefer
):
    repo = create({"README.md": "No agents, and the service has no API key."})
    issue = repo.open_issue("Add a greeting")
    issue.label("tenet/build")
    settle()
    board = repo.issues[-1]
    listed = board.body
    assert f"- #{issue.number} **failed:** Claude needs an API key" in listed

    repo.grant("triager", "triage")
    board.tick("again", by="triager")
    settle()
    assert "triager has none" in board.comments[-1].body and board.body == listed

    prefer(repo, paused=True)
    board.tick("again")
    settle()
    assert "paused" in board.comments[-1].body and board.body == listed

    prefer(repo, paused=False)
    copy = repo.open_issue("A copy", listed)
    copy.tick("again")
    board.edit(listed + "\n- [ ] Build issue 99 again")
    board.tick("issue 99")
    settle()
    assert "did not write it" in board.comments[-1].body and board.body == listed
    assert (len(issue.comments), copy.comments) == (1, [])

    board.tick("again")
    settle()
    before = edits(github, board)
    ticks = [d for d in github.deliveries if d.action == "edited" and "[x]" in str(d.payload)]
    for delivery in ticks[-2:]:  # the tick, and Tenet's edit that cleared it
        github.redeliver(delivery)
    issue.comment("/tenet help")
    settle()
    assert (len(issue.comments), board.body, edits(github, board)) == (4, listed, before)

    issue.close()
    settle()
    assert "Nothing needs you" in board.body and edits(github, board) == before + 1


def test_the_periodic_check_finds_new_agents_and_closed_issues(served, create, settle, monkeypatch):
    repo = create({"README.md": "Builds only."})
    issue = repo.open_issue("Add a greeting")
    issue.label("tenet/build")
    settle()
    issue.state = "closed"  # with no webhook
    repo.push(project())
    for name, value in served.env.items():
        monkeypatch.setenv(name, value)
    service = Service(ServiceSettings.load())
    [(id,)] = served.sql(f"SELECT id FROM repositories WHERE name = '{repo.full_name}'")
    reconcile(ServedRepo.load(service, id))
    service.wake(id)
    settle()
    assert "Nothing needs you" in repo.issues[-1].body and "Run `points`" in repo.issues[-1].body


def test_a_held_gain_is_released_and_an_agent_is_run(served, create, settle, prefer):
    repo = create(project())

    def outcomes():
        [(id,)] = served.sql(f"SELECT id FROM repositories WHERE name = '{repo.full_name}'")
        with served.store.read() as session:
            return [run.outcome for run in summaries(session, RunRow.repository_id == id)]

    prefer(repo, max_open_pulls=0)
    repo.dispatch("tenet-swarm", {"rounds": 1})
    settle()
    [board] = repo.issues
    assert board.body.split("\n")[1] == "## Gains held back" and "waits its turn" in board.body
    assert outcomes() == ["Held back"]

    board.tick("Open the pull request of `points`")
    settle()
    [pull] = repo.pulls
    assert f"- #{pull.number} from `points`: 1 → 2 points" in board.body
    assert "held back" not in board.body

    prefer(repo, hold_ci=True)
    board.tick("Run `points`")
    settle()
    assert "**CI is held:**" in board.body and pull.draft
    assert "1 → 3 points" in board.body and "[x]" not in board.body and not board.labels
    assert f"#{pull.number}" in board.comments[-1].body
    assert repo.read("points", pull.head) == "3\n" and outcomes() == ["Open"] * 3

    pull.close()
    settle()
    assert outcomes() == ["Closed"] * 3 and "| points | 2 | 2 | no | 0 |" in board.body
