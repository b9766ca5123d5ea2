import json
import time
from dataclasses import replace

import pytest

from tenet.model.conversation import ConversationEnd, End, Finish, Tool, ToolError
from tenet.model.failures import ModelError
from tenet.stop import Cancelled
from tests.standins.anthropic import call, http_error, say, text_of, together, truncated_call
from tests.support.clock import simulated_clock

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


@pytest.fixture
def ran():
    return []


@pytest.fixture
def echo(ran):
    def run(arguments):
        ran.append(text := arguments["text"])
        if error := {"fail": ToolError, "finish": Finish, "cancel": Cancelled}.get(text):
            raise error(f"It said {text}.")
        return {"long": "start" + "x" * 10**6 + "end", "bytes": "caf\udce9"}.get(text, text)

    return Tool({"name": "echo", "description": "Echoes.", "input_schema": SCHEMA}, run)


def echoes(*texts):
    return together(*(call("echo", text=text) for text in texts))


def results(request):
    blocks = request["messages"][-1]["content"]
    return [(b["content"], b.get("is_error", False)) for b in blocks if b["type"] == "tool_result"]


def test_tools_run_until_the_model_is_done_and_a_followup_goes_on(claude, talk, echo):
    claude.script(together(say("Looking."), echoes("a", "fail")), say("Done."), say("Again."))
    conversation = talk(echo)
    assert conversation.run() == ConversationEnd(End.DONE, "Done.")
    assert results(claude.requests[1]) == [("a", False), ("It said fail.", True)]
    assert conversation.run("Not yet.") == ConversationEnd(End.DONE, "Again.")
    assert "Not yet." in text_of(claude.requests[2]["messages"][-1])
    assert (conversation.turns, conversation.turns_left) == (3, 12)
    assert len(json.loads(json.dumps(conversation.transcript))) == 6


def test_output_is_clipped_and_made_valid(claude, talk, echo):
    claude.script(echoes("long", "bytes", " \n"), say("Done."))
    talk(echo).run()
    long, undecodable, blank = (text for text, _ in results(claude.requests[1]))
    assert len(long) < 12_100 and long.startswith("start") and long.endswith("end")
    assert (undecodable, blank) == ("caf?", "(no output)")


def test_bad_calls_get_error_results(claude, talk, echo, ran):
    claude.script(together(call("nope"), call("echo"), call("echo", text=3)), say("Sorry."))
    assert talk(echo).run().kind == End.DONE
    assert results(claude.requests[1]) == [
        ("There is no such tool. The tools are: echo.", True),
        ("`text` is required.", True),
        ("`text` must be of type string.", True),
    ]
    assert ran == []


def test_finish_ends_at_once_and_every_call_still_gets_a_result(claude, talk, echo, ran):
    claude.script(echoes("a", "finish", "b"), say("Done."))
    conversation = talk(echo)
    assert conversation.run() == ConversationEnd(End.FINISHED, "It said finish.")
    assert conversation.run("Try again.").kind == End.DONE
    assert ran == ["a", "finish"]
    assert [failed for _, failed in results(claude.requests[1])] == [False, False, True]


def test_the_history_is_valid_after_an_exception(claude, talk, echo):
    claude.script(echoes("a", "cancel"), http_error(401), say("Done."))
    conversation = talk(echo)
    with pytest.raises(Cancelled):
        conversation.run()
    assert len(results({"messages": conversation.transcript})) == 2
    with pytest.raises(ModelError):
        conversation.run()
    assert conversation.run("Go.").kind == End.DONE


@pytest.mark.parametrize(
    ("reply", "end", "told"),
    [
        (truncated_call("echo", text="half of it"), None, "cut off"),
        (say("", "max_tokens"), None, "cut off"),
        (say("Wait.", "pause_turn"), None, "Go on"),
        (say("No call.", "tool_use"), None, "Go on"),
        (echoes("a").stopping("schema_enforcement_failed"), None, "discarded"),
        (echoes("a").stopping("a_future_reason"), None, "not run"),
        (echoes("a").stopping("end_turn"), End.DONE, "not run"),
        (say("Stop.", "stop_sequence"), End.DONE, "Go on"),
        (say(" \n"), End.DONE, "The task."),
        (echoes("a").stopping("refusal"), End.REFUSED, "The task."),
        (echoes("a").stopping("model_context_window_exceeded"), End.CONTEXT, "The task."),
        (http_error(400, "prompt is too long: 9 tokens > 8 maximum"), End.CONTEXT, "The task."),
    ],
)
def test_every_stop_reason_leaves_a_history_that_can_go_on(
    claude, talk, echo, ran, reply, end, told
):
    claude.script(reply, say("Done."))
    conversation = talk(echo)
    if end:
        assert conversation.run().kind == end
    assert conversation.run() == ConversationEnd(End.DONE, "Done.")
    assert told in text_of(claude.requests[1]["messages"][-1])
    assert ran == []


def test_turns_run_out_with_warning(claude, talk, echo, ran):
    claude.always(echoes("a"))
    conversation = talk(echo, turns=4)
    assert conversation.run().kind == conversation.run("More.").kind == End.TURNS
    told = [text_of(request["messages"][-1]) for request in claude.requests]
    assert "turns left" not in told[0] and "3 turns left" in told[1] and "last turn" in told[3]
    assert len(told) == len(ran) == 4


def test_time_runs_out_with_warning(claude, talk, echo, monkeypatch):
    now, passed = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: now() + sum(passed))
    claude.script(echoes("a"), echoes("b", "c"))
    slow = Tool(echo.definition, lambda _: passed.append(160) or "Slept.")
    assert talk(slow, seconds=200).run().kind == End.TIME
    assert ["seconds remain" in text_of(request) for request in claude.requests] == [False, True]
    assert len(passed) == 2


def test_the_judges_time_is_free_and_a_late_answer_is_used(claude, talk, echo, ran):
    judge = Tool(echo.definition | {"name": "judge"}, lambda _: time.sleep(900) or "", timed=False)
    claude.script(call("judge", text=""), lambda _: time.sleep(250) or echoes("a", "b"))
    with simulated_clock():
        assert talk(echo, judge, seconds=200).run().kind == End.TIME
    assert (len(claude.requests), ran) == (2, ["a", "b"])


def test_an_answer_under_way_is_not_cut_off_at_the_deadline(claude, talk):
    claude.script(say("This loads the SDK."), replace(say("Done."), seconds=1))
    talk().run()
    assert talk(seconds=0.7).run() == ConversationEnd(End.DONE, "Done.")


def test_many_parallel_calls_do_not_lose_the_cache(claude, talk, echo):
    claude.script(echoes("a" * 5000), echoes(*"abcdefghijklmnop"), say("Done."))
    talk(echo).run()
    before, after = claude.usages[1:]
    assert after["cache_read_input_tokens"] == sum(before.values()) - before["output_tokens"]
