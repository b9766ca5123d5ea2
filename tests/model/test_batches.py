"""A night's requests, on a simulated clock."""

import itertools
import signal
import time

import pytest
from sqlalchemy import select

from tenet.model.conversation import End, Tool
from tenet.night.batches import clear_away
from tenet.night.learning.mining import mine_runs
from tenet.night.report import scorecard
from tenet.records import Request
from tenet.stop import Cancelled, Paused, Stop
from tenet.store import runs
from tenet.store.ledger import OverBudget
from tenet.store.queue import tickets
from tenet.store.tables import ChargeRow, JournalRow
from tenet.workspace.sandbox.cpu import working_time
from tests.standins.anthropic import bash, http_error, say
from tests.support.clock import simulated_clock
from tests.support.night_run import NightRun

from .test_client import BASH, sonnet_price

LONG_TASK = "The task. " * 2000


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr("tenet.model.batch.FIRST_PAUSE", 60)
    monkeypatch.setattr("tenet.model.batch.LONGEST_PAUSE", 300)
    with simulated_clock():
        yield


@pytest.fixture
def night(claude, ledger_store, request):
    return lambda **table: NightRun(ledger_store, claude, request.node.name, **table)


def shell(seconds=0):
    """Prints something else at each call."""
    count = itertools.count()
    return Tool(BASH, lambda _: time.sleep(seconds) or f"Call {next(count)}.", timed=False)


def journal(run):
    with run.store.read() as session:
        return session.scalars(select(JournalRow).join(ChargeRow).filter_by(run_id=run.id)).all()


def lifetimes(claude):
    marks = (body["messages"][-1]["content"][-1].get("cache_control") for body in claude.requests)
    return [mark and mark.get("ttl", "5m") for mark in marks]


def test_batches_cost_half_take_none_of_the_coders_time_and_are_deleted(claude, night, talk):
    run, claude.batches.latency = night(), 120
    claude.script(bash("ls"), say("Done."))
    began = working_time()
    assert talk(shell(), model=run.model(), seconds=100, stable=LONG_TASK).run().kind == End.DONE
    half = sum(map(sonnet_price, claude.usages)) / 2
    assert (run.ledger.spent(), run.ledger.saved()) == pytest.approx((half, half))
    assert (claude.batches.created, claude.batches.stored) == (2, {})
    assert claude.usages[1]["cache_read_input_tokens"]
    assert working_time() - began < 100


def test_a_cap_holds_at_the_batch_price(claude, night, talk):
    run = night(budget_usd=0.03)  # the smallest live request would reserve more
    claude.always(bash("ls").costing(10**6))
    with pytest.raises(OverBudget, match="The night's budget"):
        talk(shell(), model=run.model()).run()
    assert 0.02 < run.ledger.spent() <= 0.03 and claude.batches.created == len(claude.usages)


@pytest.mark.parametrize("under_way", [False, True])
def test_a_slow_batch_is_cancelled_in_time_for_the_planned_rounds(claude, night, talk, under_way):
    run, claude.batches.held, claude.batches.under_way = night(), True, under_way
    claude.script(bash("ls"), say("Done."))
    assert talk(shell(), model=run.model()).run().kind == End.DONE
    assert 5 * 300 < run.deadline - time.time() < 6 * 300
    first, second = map(sonnet_price, claude.usages)
    assert run.ledger.spent() == pytest.approx(first / (2 if under_way else 1) + second)
    assert (claude.batches.created, claude.batches.stored) == (1, {})


def test_a_cancelled_batch_that_is_billed_after_the_run_is_settled_then(claude, night, talk):
    run, batches = night(), claude.batches
    batches.held, batches.under_way, batches.cancel_latency = True, True, 600
    claude.always(say("Done."))
    talk(model=run.model()).run()
    with run.store.write() as session:
        runs.abandon(session, run.id, "It is over.")
        mine_runs(session, run.repository)
    assert run.log.result().cost_usd > 0.08 and batches.stored  # the worst case still counts

    time.sleep(600)
    clear_away(run.store, run.repository, run.settings)

    live, late = map(sonnet_price, claude.usages)
    assert run.log.result().cost_usd == pytest.approx(live + late / 2, abs=1e-6)
    with run.store.read() as session:
        card, result = scorecard(session, run.repository), run.log.result()
    assert (card.cost_usd, card.saved_usd) == (result.cost_usd, result.saved_usd)
    assert not batches.stored and not journal(run)


@pytest.mark.parametrize(
    ("fault", "tried"), [("no batches", 0), ("errors", 2), ("expiry", 1), ("a person waits", 0)]
)
def test_what_a_batch_does_not_answer_goes_live(claude, night, talk, monkeypatch, fault, tried):
    run, replies = night(), iter([bash("ls"), bash("ls"), say("Done.")])
    claude.batches.offered, claude.batches.held = fault != "no batches", fault == "expiry"
    monkeypatch.setattr("tests.standins.anthropic_batches.EXPIRY_SECONDS", 1500)
    claude.always(lambda body: next(replies) if body.get("stream") else http_error(500))
    if fault == "a person waits":
        with run.store.write() as session:
            tickets.add(session, run.repository, Request(agent="Task", sender="alice"), None)
    assert talk(shell(), model=run.model()).run().kind == End.DONE
    assert run.ledger.spent() == pytest.approx(sum(map(sonnet_price, claude.usages)))
    assert (claude.batches.created, claude.batches.stored, run.ledger.saved()) == (tried, {}, 0)


class Crash(BaseException):
    pass


@pytest.mark.parametrize("ending", [Crash, Paused])
def test_the_next_worker_pays_for_no_turn_again(claude, night, talk, monkeypatch, ending):
    run, tool, claude.batches.latency = night(), shell(), 30
    claude.script(bash("one"), bash("two"), say("Done."))
    sleep = time.sleep

    def die_in_the_third_wait(seconds):
        if claude.batches.created == 3:
            raise ending
        sleep(seconds)

    with monkeypatch.context() as patch, pytest.raises(ending):
        patch.setattr(time, "sleep", die_in_the_third_wait)
        talk(tool, model=run.model()).run()
    run.take_up()
    clear_away(run.store, run.repository, run.settings)  # leaves a run that is going on alone

    assert talk(tool, model=run.model()).run().text == "Done."
    assert tool.run({}) == "Call 4."  # both commands were run again, to restore the files
    assert (len(claude.usages), claude.batches.created, claude.batches.stored) == (3, 3, {})
    assert run.ledger.spent() == pytest.approx(sum(map(sonnet_price, claude.usages)) / 2)


def test_a_secret_is_not_kept_in_the_journal(claude, night, talk):
    def hide(value):
        return "[secret]" if "hunter2" in str(value) else value

    (run := night()).take_up(hide=hide)
    claude.script(bash("echo hunter2"), say("Done."))
    talk(Tool(BASH, lambda _: "hunter2"), model=run.model()).run()
    with run.store.read() as session:
        stored = str(session.execute(select(JournalRow.prompt, JournalRow.answer)).all())
    assert "The task." in stored and "hunter2" not in stored


def test_a_stop_while_the_batch_is_made_still_cancels_it(claude, night, talk, monkeypatch):
    run, stop, create = night(), Stop(), claude.batches._create
    claude.batches.held = True
    monkeypatch.setattr(claude.batches, "_create", lambda r: stop.request(Cancelled()) or create(r))
    with stop.listening(signal.SIGUSR2), pytest.raises(Cancelled), stop.allowed():
        talk(model=run.model()).run()
    assert (claude.batches.created, claude.batches.stored, run.ledger.spent()) == (1, {}, 0)


def test_slow_evals_get_the_long_cache_in_a_live_run(claude, connect, talk):
    model, ledger = connect()
    claude.always(bash("ls"))
    talk(shell(400), model=model, turns=6, stable=LONG_TASK).run()
    assert lifetimes(claude)[0] == "5m" and lifetimes(claude)[-3:] == ["1h"] * 3
    assert claude.usages[-1]["cache_read_input_tokens"] > 5000
    hour = [u for u, ttl in zip(claude.usages, lifetimes(claude), strict=True) if ttl == "1h"]
    dearer = sum(usage["cache_creation_input_tokens"] for usage in hour) * 1.5 / 1e6
    assert ledger.spent() == pytest.approx(sum(map(sonnet_price, claude.usages)) + dearer)


def test_a_long_conversation_leaves_batches_that_miss_the_cache(claude, night, talk):
    run, claude.batches.cache_hits = night(), False
    claude.always(bash("ls"))
    talk(shell(), model=run.model(), turns=8, stable=LONG_TASK).run()
    live = [bool(body.get("stream")) for body in claude.requests]
    assert live[:2] == [False] * 2 and live[-3:] == [True] * 3
    assert claude.usages[-1]["cache_read_input_tokens"] > 5000
