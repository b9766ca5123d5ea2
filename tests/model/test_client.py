import random
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from pydantic import BaseModel, Field

from tenet.errors import ConfigError, TenetError
from tenet.model import client, stream
from tenet.model.client import check_model
from tenet.model.conversation import End, Tool
from tenet.model.failures import ModelError, Outage
from tenet.model.prices import Pricing, Usage
from tenet.settings import Settings
from tenet.stop import Cancelled, Stop
from tenet.store.ledger import Ledger, OverBudget
from tests.standins.anthropic import (
    bash,
    cut_stream,
    http_error,
    say,
    stall,
    stream_error,
    structured,
)

BASH = {"type": "bash_20250124", "name": "bash"}


class Count(BaseModel):
    count: int = Field(gt=0)


def ask(model):
    return model.parse("Count.", "Some text \udcff.", Count)


def sonnet_price(usage):
    """In dollars, from the published rates."""
    rates = {"input": 2, "cache_creation_input": 2.5, "cache_read_input": 0.1, "output": 10}
    return sum(usage[f"{kind}_tokens"] * rate for kind, rate in rates.items()) / 1e6


def test_an_answer_is_parsed_and_charged_by_its_usage(claude, connect):
    model, ledger = connect(effort="low")
    claude.script(structured(count=3))
    assert ask(model) == Count(count=3)
    assert claude.requests[0]["output_config"]["effort"] == "low"
    assert ledger.spent() == pytest.approx(sonnet_price(claude.usages[0]))


@pytest.mark.parametrize(
    "reply",
    [say("Three"), say(""), structured(count=0)]
    + [
        structured(count=3).stopping(r)
        for r in ("refusal", "max_tokens", "schema_enforcement_failed")
    ],
)
def test_an_unusable_answer_is_none_but_still_paid_for(claude, connect, reply):
    model, ledger = connect()
    claude.script(reply)
    assert ask(model) is None
    assert ledger.spent() == pytest.approx(sonnet_price(claude.usages[0]))


@pytest.mark.parametrize(
    ("settings", "name", "named"),
    [
        ({"ANTHROPIC_API_KEY": None}, "claude-sonnet-5-6", "ANTHROPIC_API_KEY"),
        ({"ANTHROPIC_API_KEY": "sk-\nsecret"}, "claude-sonnet-5-6", "ANTHROPIC_API_KEY"),
        ({"ANTHROPIC_BASE_URL": "localhost"}, "claude-sonnet-5-6", "ANTHROPIC_BASE_URL"),
        ({}, "claude-sonnet-9", "TENET_MODEL_PRICES"),
    ],
)
def test_bad_settings_are_refused_before_any_request(claude, connect, settings, name, named):
    with pytest.raises(ConfigError, match=named):
        check_model(Settings(**claude.env | settings), name)
    with pytest.raises(ConfigError, match=named):
        connect(name=name, **settings)


def test_an_empty_base_url_means_anthropic(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    model = client.Model(Settings(ANTHROPIC_API_KEY="key"), None, "claude-sonnet-5-6")
    assert model._client.base_url.host == "api.anthropic.com"


def test_making_a_model_does_not_import_the_sdk():
    code = (
        "import sys, tenet.judge.review, tenet.model.tools, tenet.model.client as c;"
        "c.Model(c.Settings(ANTHROPIC_API_KEY='k'), None, 'claude-sonnet-5-6');"
        "assert 'anthropic' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_prices_follow_tiers_and_configuration():
    settings = Settings(model_prices={"Claude-Sonnet-5-6": {"input": 4, "output": 8}})
    usage = Usage(input=10**6, cache_write=10**6, cache_read=10**6, output=10**6)
    assert Pricing.of(settings, "claude-sonnet-5-6").cost(usage) == 4 + 5 + 4 + 8
    haiku = Pricing.of(settings, "claude-haiku-5-5")
    assert haiku.cost(Usage(cache_read=100_000)) == pytest.approx(0.001)
    assert haiku.cost(Usage(cache_read=200_000)) == pytest.approx(0.01)


def test_http_errors_are_retried_at_no_cost_when_the_service_says(claude, connect, monkeypatch):
    model, ledger = connect()
    waits = []
    monkeypatch.setattr(client.time, "sleep", waits.append)
    claude.script(http_error(529), http_error(429, retry_after=7), structured(count=1))
    assert ask(model) == Count(count=1)
    assert waits[1:] == [7]
    assert ledger.spent() == pytest.approx(sonnet_price(claude.usages[0]))


@pytest.mark.parametrize("broken", [cut_stream(), cut_stream(cleanly=True)])
def test_a_broken_stream_is_retried_and_counts_in_full(claude, connect, broken):
    model, ledger = connect()
    claude.script(broken, structured(count=1))
    assert ask(model) == Count(count=1)
    at_worst = claude.usages[0] | {"output_tokens": claude.requests[0]["max_tokens"]}
    assert ledger.spent() > sonnet_price(at_worst) + sonnet_price(claude.usages[1])


def test_five_overloads_leave_a_dollar_almost_whole(claude, connect, talk):
    model, ledger = connect(budget=1)
    claude.script(*[stream_error()] * 5, say("Done"))
    assert talk(model=model).run().kind == End.DONE
    assert sum(map(sonnet_price, claude.usages)) < ledger.spent() < 0.1
    assert ledger.answered() == pytest.approx(sonnet_price(claude.usages[-1]))


@pytest.mark.parametrize(
    ("text", "seconds", "least"),
    [("x" * 9000, 0, 9000), ("x", 0.2, 4000), ("x" * 50_000, 0, 16_000)],
    ids=["streamed", "hidden thinking", "max_tokens"],
)
def test_an_error_in_a_stream_pays_for_the_output_so_far(
    claude, connect, monkeypatch, text, seconds, least
):
    monkeypatch.setattr(stream, "MARGIN_TOKENS_A_SECOND", 20_000 if seconds else 0)
    model, ledger = connect()
    claude.script(replace(stream_error("billing_error"), blocks=say(text).blocks, seconds=seconds))
    with pytest.raises(ModelError):
        ask(model)
    low, high = (sonnet_price(claude.usages[0] | {"output_tokens": n}) for n in (least, 16_000))
    assert low - 1e-9 <= ledger.spent() <= high + 1e-9


@pytest.mark.parametrize(
    ("reply", "fix"),
    [
        (http_error(401), "ANTHROPIC_API_KEY"),
        (http_error(402), "Add credit"),
        (http_error(429, error_code="enforced_spend_limit_reached"), "spend limit"),
        (http_error(400, "Your credit balance is too low"), "Add credit"),
        (http_error(400, "You have reached your specified API usage limits."), "spend limit"),
        (http_error(400, "You have reached your specified workspace API usage limits"), "spend"),
        (http_error(404), "`model`"),
        (stream_error("billing_error"), "Add credit"),
    ],
)
def test_a_lasting_error_names_its_fix_and_is_not_retried(claude, connect, reply, fix):
    claude.always(reply)
    with pytest.raises(ModelError, match=fix) as raised:
        ask(connect()[0])
    assert not isinstance(raised.value, Outage)
    assert len(claude.requests) == 1


@pytest.mark.parametrize(
    ("asked", "requests", "wait"), [(None, 6, 60), (900, 1, 900), (10**9, 1, 3600)]
)
def test_a_long_outage_is_handed_to_the_caller(claude, connect, asked, requests, wait):
    claude.always(http_error(529, "Overloaded", retry_after=asked))
    with pytest.raises(Outage, match="Overloaded") as raised:
        ask(connect()[0])
    assert (len(claude.requests), raised.value.retry_after) == (requests, wait)


def test_the_time_that_an_outage_takes_is_given_back(claude, connect, talk):
    model = connect()[0]
    claude.script(say("This loads the SDK."), http_error(529, retry_after=3), say("Done"))
    ask(model)
    assert talk(model=model, seconds=2.9).run().kind == End.DONE


def test_an_unreachable_service_costs_nothing(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model, ledger = connect(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Outage, match=r"127\.0\.0\.1"):
            ask(model)
    assert ledger.spent() == 0


@pytest.mark.parametrize(
    ("reply", "latency"), [(stall(), 0), (stall(pings=False), 0), (say("Hi"), 600)]
)
def test_the_deadline_ends_a_stalled_request(claude, connect, talk, monkeypatch, reply, latency):
    model, ledger = connect()
    claude.script(say("This loads the SDK."), reply)
    ask(model)
    claude.latency = latency
    monkeypatch.setattr(client, "SLOWEST_OUTPUT", 10**6)
    assert talk(model=model, seconds=1).run().kind == End.TIME
    assert ledger.spent() > 0.16


def test_an_interruption_passes_through_a_request(claude, connect):
    (model, ledger), stop = connect(), Stop()

    def interrupt(_):
        stop.request(Cancelled())
        return stall()

    claude.script(interrupt)
    with stop.listening(signal.SIGUSR2), pytest.raises(Cancelled), stop.allowed():
        ask(model)
    assert len(claude.requests) == 1
    assert ledger.spent() > 0.16


def test_a_small_budget_shortens_the_answer_and_then_stops(claude, connect):
    model, ledger = connect(budget=0.08)
    claude.always(structured(count=1).costing(10**6))
    assert ask(model) is None
    with pytest.raises(OverBudget):
        ask(model)
    assert len(claude.requests) == 1
    assert 0.07 < ledger.spent() <= 0.08


@pytest.mark.parametrize("seed", range(4))
def test_no_request_costs_more_than_it_reserved(claude, connect, talk, monkeypatch, seed):
    """Even with a token for every byte, hidden thinking, broken streams and a lost cache."""
    chance, reserved, reserve = random.Random(seed), [], Ledger.reserve
    monkeypatch.setattr("tests.standins.anthropic_rules.BYTES_PER_TOKEN", 1)
    monkeypatch.setattr(Ledger, "reserve", lambda *a: reserved.append(r := reserve(*a)) or r)

    def reply(_):
        if chance.random() < 0.6:
            claude.cache.clear()
        return (
            cut_stream()
            if chance.random() < 0.1
            else bash("ls").costing(chance.choice([0, 900, 10**6]))
        )

    claude.always(reply)
    model, ledger = connect(budget=chance.uniform(0.5, 2))
    noisy = Tool(BASH, lambda _: chance.choice("a語🙂") * chance.randrange(9000))
    with pytest.raises(OverBudget):
        talk(noisy, model=model, turns=99).run()
    prices = [sonnet_price(usage) for usage in claude.usages]
    assert all(price <= held for price, (_, held) in zip(prices, reserved, strict=True))
    assert sum(prices) - 1e-9 <= ledger.spent() <= ledger.budget_usd + 1e-9


def test_half_a_dollar_pays_for_a_round_that_is_mostly_read_from_the_cache(claude, connect, talk):
    model, ledger = connect(budget=0.5)
    claude.always(bash("cat module.py").costing(300))
    tool = Tool(BASH, lambda _: f"{time.monotonic()}" + "some code\n" * 300)
    brief = {"model": model, "system": "Rules. " * 400, "stable": "The task. " * 1200}
    assert talk(tool, **brief).run().kind == End.TURNS
    total = sum(sum(usage.values()) - usage["output_tokens"] for usage in claude.usages)
    share = sum(usage["cache_read_input_tokens"] for usage in claude.usages) / total
    print(f"{share:.1%} of {total} input tokens read from the cache, ${ledger.spent():.3f}")
    assert len(claude.usages) == 15
    assert share >= 0.85
    assert ledger.spent() == pytest.approx(sum(map(sonnet_price, claude.usages)))

    talk(tool, turns=1, **brief).run()
    assert (
        claude.usages[-1]["cache_creation_input_tokens"]
        < 100
        < claude.usages[-1]["cache_read_input_tokens"]
    )


def test_a_key_for_several_workspaces_is_sent_with_the_id_or_the_error_names_it(claude, connect):
    claude.always(say("Hello")).workspace = "wrkspc_01"
    for wrong in (None, "Default", "wrkspc_02", "wrkspc_\n01"):
        with pytest.raises(TenetError, match="ANTHROPIC_WORKSPACE_ID"):
            ask(connect(ANTHROPIC_WORKSPACE_ID=wrong)[0])
    assert len(claude.refusals) == 2
    ask(connect(ANTHROPIC_WORKSPACE_ID="wrkspc_01")[0])
    assert len(claude.usages) == 1


def test_a_wait_for_the_cpus_extends_the_deadline(monkeypatch):
    model = client.Model(Settings(ANTHROPIC_API_KEY="key"), None, "claude-sonnet-5-6")
    monkeypatch.setattr(client.waits, "seconds", 1000)
    deadline = model.deadline_in(60)
    client.waits.seconds += 500
    assert 500 < model.seconds_until(deadline) <= 560
