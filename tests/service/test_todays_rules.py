"""Open pull requests after a force-push or a tighter scope."""

from tests.service.steps import COUNTING, ask, gems, mine, opened
from tests.standins.github.webhooks import action

AGENT_FILE = ".tenet/agents/points.toml"


@action
def force_push(repo, commit):
    repo.move("main", commit, "alice")


def test_a_pull_request_is_repaired_unasked_and_only_then_merged(create, prefer, settle):
    repo = create(mine())
    clean, leak = repo.sha(), repo.push({"leak": "a password"})
    pull = opened(repo, settle)
    repo.run_ci(pull.head_sha)
    settle()
    prefer(repo, auto_merge=True)

    force_push(repo, clean)
    settle()
    assert not pull.merged and leak not in repo.git("rev-list", pull.head)

    repo.run_ci(pull.head_sha)
    settle()
    assert pull.merged and gems(repo, "main") == "0a" and leak not in repo.git("rev-list", "main")


def test_a_persons_commit_over_a_purged_one_stops_every_push(create, settle):
    repo = create(mine())
    clean, leak = repo.sha(), repo.push({"leak": "a password"})
    pull = opened(repo, settle)
    theirs = repo.push({"notes": "mine"}, branch=pull.head)

    force_push(repo, clean)
    settle()

    assert leak[:12] in pull.comments[-1].body
    assert leak[:12] in ask(pull, "/tenet revise please: touch gems/z", settle)
    assert pull.head_sha == theirs


def test_a_tighter_scope_takes_a_round_out_of_the_pull_request(create, settle):
    repo = create(mine())
    pull = opened(repo, settle, rounds=2)

    tighter = COUNTING.replace("[constraints]", '[constraints]\nfiles_readonly = ["gems/a"]')
    repo.push({AGENT_FILE: tighter})
    settle()

    assert gems(repo, pull.head) == "0b" and "Left out" in pull.comments[0].body
