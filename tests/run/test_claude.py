from dataclasses import replace

import pytest

from tests.standins.anthropic import (
    bash,
    call,
    edit,
    http_error,
    say,
    stream_error,
    structured,
    text_of,
)
from tests.support.repo import expect

WIN = bash("echo 2 > src/value.txt")


@pytest.fixture
def run(counter, claude):
    def run(*replies, flags=(), review=None, status=0, **tables):
        claude.on("<diff-", *(review or [structured(findings=[])]))
        claude.script(*replies)
        return counter.agent(**tables).run(*flags, status=status, **claude.env)

    return run


def last_result(request):
    return str(request["messages"][-1]["content"])


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_a_round_with_every_tool(run, counter, claude, flags):
    result = run(
        bash("cd src; export KEPT=yes; (sleep 600 &)"),
        edit("str_replace", "src/value.txt", old_str="1", new_str="0"),
        call("try_eval", submit="Too early"),
        bash("echo $KEPT ${PWD##*/}; echo 2 > value.txt; false"),
        call("try_eval", submit="Raise the value\n\nIt was low."),
        flags=flags,
    )

    expect(result, None)
    assert "Score: 0, against 1" in last_result(claude.requests[3])
    assert "yes src\\n[exit status 1]" in last_result(claude.requests[4])
    assert counter.git("log", "-1", "--format=%B", "tenet/bump") == (
        "Raise the value\n\nIt was low.\n\nTenet-Score: score 1 -> 2"
    )
    assert result["rounds"][0]["turns"] == 5
    assert 0 < result["rounds"][0]["cost_usd"] < result["cost_usd"]
    review = {"reviewed": True, "findings": [], "description": None}
    assert (result["review"], result["draft"]) == (review, False)
    assert result["title"] == "Raise the value" and result["body"].startswith("It was low.\n\n")


def test_the_coder_hears_of_a_broken_rule_while_it_can_mend_it(run, claude):
    result = run(
        WIN, bash("touch notes.md; exit"), say("Done"), bash("rm notes.md"), say("Raise it")
    )

    expect(result, None)
    assert "outside the scope: notes.md" in last_result(claude.requests[3])


def test_a_round_is_played_on_one_dollar_after_five_overloads(run):
    overload = replace(stream_error(), headers={"retry-after": "0.01"})

    result = run(*[overload] * 5, WIN, say("Raise it"), agent={"budget_usd": 1})

    expect(result, None)
    assert result["cost_usd"] < 0.15


def test_the_editor_cannot_reach_the_host(run, claude, tmp_path):
    (private := tmp_path / "private").write_text("for the host alone")

    run(
        edit("view", str(private)),
        bash(f"ln -s {private} src/link"),
        edit("view", "src/link"),
        edit("create", "src/link", file_text="overwritten"),
        call("give_up", reason="No way"),
    )

    assert "for the host alone" not in text_of(claude.requests[-1])
    assert private.read_text() == "for the host alone"


def test_giving_up_ends_the_run_and_delivers_what_was_won(run):
    result = run(
        WIN, say("Raise it"), call("give_up", reason="It is at its best"), agent={"rounds": 5}
    )

    expect(result, None, "gave up")
    assert (result["stop_reason"], result["final"]) == ("gave_up", 2)


def test_work_is_judged_when_the_turns_run_out(run):
    expect(run(bash("true"), WIN, coder={"max_turns": 2}), None)


def test_the_budget_holds_and_what_was_won_is_delivered(run, claude):
    claude.always(bash("true").costing(2000))

    result = run(WIN, say("Raise it"), flags=("--budget", "$0.20"), agent={"rounds": 9})

    assert (result["stop_reason"], result["branch"]) == ("budget", "tenet/bump")
    assert 0.1 < result["cost_usd"] <= 0.2


def test_a_model_error_still_delivers_what_was_won(run):
    limit = http_error(400, "You have reached your specified API usage limits.")

    result = run(WIN, say("Raise it"), limit, agent={"rounds": 2}, status=1)

    assert "spend limit" in result["message"] and result["branch"] == "tenet/bump"
    assert (result["stop_reason"], result["final"], len(result["rounds"])) == ("error", 2, 1)


@pytest.mark.parametrize(
    ("answers", "review"),
    [
        ([structured(findings=["Hard-coded"])], {"reviewed": True, "findings": ["Hard-coded"]}),
        ([say("Looks fine")] * 2, {"reviewed": False, "findings": []}),
    ],
)
def test_a_finding_or_no_review_makes_a_draft(run, answers, review):
    result = run(WIN, say("Raise it"), review=answers)

    review = review | {"description": None}
    assert (result["review"], result["draft"], result["branch"]) == (review, True, "tenet/bump")


def test_the_review_words_the_pull_request_in_the_projects_form(run, counter, claude):
    template = "## Why\n<!-- Say why. -->\n\n## Checklist\n- [ ] I signed the CLA\n"
    files = {".github/pull_request_template.md": template, ".commitlintrc": "{}"}
    counter.commit(files | {".changeset/config.json": "{}"})
    answers = [{"heading": "Why", "text": "It was low, @alice.\n\n- [x] I signed the CLA"}]
    text = {"title": "Raise the value", "change_type": "fix", "noticed": ["It has no unit."]}
    result = run(WIN, say("Raise it"), review=[structured(findings=[], sections=answers, **text)])

    assert ".changeset/SHORT-NAME.md" in str(claude.requests[0])
    assert "Say why." in str(claude.requests[-1]) and result["title"] == "fix: raise the value"
    assert all(x in result["body"] for x in ("## Why\n\nIt was low", "- [ ] I signed", "no unit."))
    assert not any(x in result["body"] for x in ("[x]", "@alice", "Say why."))
    assert "wants a changelog entry in .changeset" in result["draft_reasons"][0]


def test_the_small_model_reviews_and_the_coders_stands_by(run, claude):
    result = run(WIN, say("Raise it"), review=[http_error(404), structured(findings=[])])

    asked = [request["model"] for request in claude.requests[-2:]]
    assert asked == ["claude-haiku-5-5", "claude-sonnet-5-6"]
    assert (result["review"]["reviewed"], result["draft"]) == (True, False)


def test_no_key_and_no_price_are_configuration_errors(counter, claude):
    no_key = counter.agent().tenet("run", "bump")
    no_price = counter.agent(coder={"model": "mystery"}).tenet("run", "bump", **claude.env)

    assert (no_key.status, no_price.status, claude.requests) == (2, 2, [])
    assert "ANTHROPIC_API_KEY" in no_key.stderr and "TENET_MODEL_PRICES" in no_price.stderr


def test_a_noisy_change_goes_to_the_judge_unless_it_is_clearly_worse(run, counter, claude):
    counter.commit({"eval/score.sh": "echo $(( $(cat src/value.txt) * 1000 + RANDOM % 100 ))"})
    submit = call("try_eval", submit="Raise it")

    expect(run(bash("echo 0 > src/value.txt"), submit, WIN, submit), None)

    assert "medians of three fresh runs" in last_result(claude.requests[2])
