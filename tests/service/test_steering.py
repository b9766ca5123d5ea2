"""Commands on pull requests."""

import json

from tests.service.harness import alive, until
from tests.service.steps import COUNTING, MINER, ask, gems, mine, opened, sleepers


def test_more_drop_revise_and_a_review(create, settle):
    repo = create(mine())
    pull = opened(repo, settle)
    [card] = pull.comments
    ask(pull, "Nice.\r\n/Tenet MORE —rounds 1", settle)
    assert gems(repo, pull.head) == "0ab" and pull.comments[1].reactions and not pull.labels
    assert "- Round 1: Add a" in card.body and "| 2 | Add b |" in card.body

    said = ask(pull, "/tenet drop round 1", settle)
    assert "commit of round 1" in said and "1 → 2 points. Before, it gave 1 → 3 points" in said
    assert gems(repo, pull.head) == "0b" and "- Round 2: Add b" in card.body
    assert "These rounds have: 2" in ask(pull, "/tenet drop 1", settle)

    before = pull.head_sha
    said = ask(pull, "/tenet revise please: touch bomb", settle)
    assert "is as it was" in said and "the guard" in said and "gain" not in said
    repo.grant("tom", "read")
    pull.review("REQUEST_CHANGES", "please: touch toms", by="tom")
    assert "write access" in ask(pull, "/tenet more", settle, by="tom")
    told = len(pull.comments)
    ask(pull, "/tenet mroe", settle, by="tom")
    assert len(pull.comments) == told + 1  # his own: he has been told
    assert "/tenet more" in ask(pull, "/tenet run points", settle) and not pull.labels
    pull.review("COMMENT", "Hm.\n/tenet drop 7")
    settle()
    assert "Round 7 has no commit" in pull.comments[-1].body
    pull.base = "develop"
    assert "retargeted to develop" in ask(pull, "/tenet more", settle)
    assert (pull.head_sha, pull.base) == (before, "develop")
    pull.base = "main"

    pull.review("REQUEST_CHANGES", "Not this.", [("gems/b", 1, "please: mv gems/b b")])
    settle()
    assert gems(repo, pull.head) == "0" and pull.draft and repo.pulls == [pull]
    assert "No confirmed gain is left" in card.body and "1 → 1 points" in card.body
    assert repo.check_runs[-1]["head_sha"] == pull.head_sha


def test_commands_in_inline_comments(create, settle):
    repo = create(mine())
    pull = opened(repo, settle)
    quoted = [("gems/a", 1, "> /tenet drop 1"), ("gems/a", 1, "```\n/tenet drop 1\n```")]
    pull.review("COMMENT", "See `/tenet help`.", quoted)
    pull.review("COMMENT", "", [("gems/a", 1, "/tenet drop 1")], by="stranger")
    settle()
    assert "stranger has none" in pull.comments[1].body and len(pull.comments) == 2

    inline = [("gems/a", 1, "/tenet revise"), ("gems/a", 1, "please: touch gems/x")]
    pull.review("COMMENT", "", inline)
    settle()
    assert gems(repo, pull.head) == "0ax"


def test_a_moving_base_and_a_persons_commit(create, settle):
    repo = create(mine())
    pull = opened(repo, settle, rounds=2)
    repo.push({"gems/a": "mine\n"})
    settle()
    assert repo.log(f"main..{pull.head}") == ["Add c", "Add b"] and "Add a" not in pull.body
    assert "2 → 4" in pull.body and "resolved the conflict" in pull.comments[-1].body

    theirs = repo.push({"notes": "x"}, branch=pull.head, by="bob")
    repo.push({"other": "x"})
    ask(pull, "/tenet rebase", settle)
    assert repo.git("merge-base", theirs, pull.head) == theirs
    assert repo.git("merge-base", "main", pull.head) == repo.sha()
    assert "built on the commits by bob" in pull.comments[0].body
    assert "never rewrites a person" in ask(pull, "/tenet drop 2", settle)

    before = pull.head_sha
    repo.push({"notes": "y"})
    settle()
    assert "does not choose between people's changes" in pull.comments[-1].body
    assert (pull.head_sha, pull.state) == (before, "open")


def test_score_measures_a_fork_with_the_bases_eval_and_remembers_nothing(served, create, settle):
    repo = create(mine())
    forged = {".tenet/agents/points.toml": COUNTING.replace("ls gems | wc -l", "echo 99")}
    changes = forged | {"gems/x": "", "requirements.txt": "six\n"}
    pull = repo.open_pull("tenet/points", by="mallory", fork=changes)
    card = ask(pull, "/tenet score", settle)
    assert "| 1 | 2 | +1 (+100.0%) | **better** |" in card and pull.head_sha[:12] in card
    assert "requirements.txt were left out" in card
    own = "SELECT CAST(value AS TEXT) FROM memos JOIN repositories r ON r.id = repository_id"
    memos = [json.loads(row[0]) for row in served.sql(f"{own} WHERE github_id = {repo.id}")]
    assert not [memo for memo in memos if "reading" in memo]
    assert "try /tenet score" in ask(pull, "/tenet more", settle)

    repo.push({"gems/0": None, "gems/1": "", "bomb": ""}, branch="work")
    card = ask(repo.open_pull("work"), "/tenet score", settle)
    assert "| 1 | 1 | 0 | **fails**" in card and "fork" not in card


def test_stop_keeps_what_was_won_and_needs_no_free_worker(served, github, create, settle):
    repo = create(mine(f"[ $TENET_ROUND = 1 ] || sleep 200\n{MINER}"))
    first, queued = repo.open_issue("One"), repo.open_issue("Two")
    first.comment("/tenet run points --rounds 2")
    queued.comment("/tenet run points")
    [sleeper] = until(lambda: sleepers(served))
    said = queued.comment("/tenet stop")
    github.wait_for(lambda: said.reactions and "before it began" in queued.comments[1].body)
    assert alive(sleeper)

    repo.rename_default_branch("stem")
    ask(first, "/tenet stop", settle)
    [pull] = repo.pulls
    assert pull.base == "stem"
    assert not alive(sleeper) and gems(repo, pull.head) == "0a"
    assert "it was cancelled" in pull.comments[0].body and queued.labels == []
    assert "No run is queued" in ask(first, "/tenet stop", settle)

    ask(queued, "/tenet retry", settle)
    assert gems(repo, pull.head) == "0ab" and queued.labels == ["tenet/review"]

    pull.close()
    repo.push({"coder.sh": "[ $TENET_ROUND = 1 ] || sleep 200; touch gems/z; echo Afresh"})
    settle()
    assert queued.labels == []
    first.comment("/tenet run points --rounds 2")
    until(lambda: sleepers(served))
    pull.reopen()
    ask(first, "/tenet stop", settle)
    assert f"{pull.number} was reopened" in first.comments[-2].body
    assert gems(repo, pull.head) == "0ab" and queued.labels == ["tenet/review"]


def test_a_second_stop_ends_the_confirmation_and_the_next_run_takes_the_rounds_up(
    served, create, settle
):
    # Only the confirmation runs the holdout on a changed tree.
    agent = COUNTING.replace("[eval]", '[eval]\nholdout = "holdout/slow.sh"')
    slow = "[ -e gems/a ] && sleep 201; ls gems | wc -l"
    files = {".tenet/agents/points.toml": agent, "holdout/slow.sh": slow}
    repo = create(mine(f"[ $TENET_ROUND = 1 ] || sleep 200\n{MINER}") | files)
    issue = repo.open_issue("Go")
    issue.comment("/tenet run points --rounds 2")
    for seconds in ("200", "201"):
        sleeper = until(lambda seconds=seconds: served.named(f"sleep {seconds}"))[-1]
        issue.comment("/tenet stop")
        until(lambda sleeper=sleeper: not alive(sleeper))
    settle()
    assert repo.pulls == [] and issue.labels == []
    assert "next run" in issue.comments[1].body

    repo.push({".tenet/agents/points.toml": COUNTING})
    assert gems(repo, opened(repo, settle).head) == "0ab"


def test_rounds_won_while_the_pull_request_is_merged_get_one_of_their_own(served, create, settle):
    repo = create(mine(f"[ -e gems/a ] && sleep 200\n{MINER}"))
    merged = opened(repo, settle)
    tip = merged.head_sha
    merged.comment("/tenet more")
    [sleeper] = until(lambda: sleepers(served))
    merged.merge("squash")
    sleeper.kill()
    settle()

    [_, pull] = repo.pulls
    assert "merged during the run" in merged.comments[-1].body and merged.head_sha == tip
    assert repo.log(f"main..{pull.head}") == ["Add b"] and pull.title == "Add b"
    assert "2 → 3" in pull.body and "Add a" not in pull.body
