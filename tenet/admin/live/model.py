"""Each kind of call to Anthropic, under one small cap."""

import secrets
from collections.abc import Callable
from contextlib import closing
from typing import Any

from ...config.models import DEFAULT_MODEL
from ...errors import TenetError
from ...model.client import Model, explained_errors, open_client
from ...model.conversation import Conversation
from ...model.prices import Pricing, most_tokens
from ...model.stream import usage_of
from ...model.tools import bash_tool, editor_tool
from ...settings import Settings
from ...store.allowance import Allowance
from ...text import render
from ...workspace.files import scratch
from ...workspace.sandbox.base import SandboxSpec
from ...workspace.sandbox.bubblewrap import Bubblewrap
from ...workspace.sandbox.session import Session
from ...workspace.sandbox.shell import Shell
from ...workspace.sandbox.toolchain import Toolchain
from .steps import NotTried, Trial, poll

TURNS_SECONDS, BATCH_SECONDS, CANCEL_SECONDS = 120, 240, 60
BATCH_TOKENS, BATCH_DISCOUNT = 256, 0.5


class ModelChecks:
    def __init__(self, settings: Callable[[], Settings], money: Allowance, trial: Trial) -> None:
        self._find_settings, self._money, self._trial = settings, money, trial

    def two_turns(self) -> str:
        """The model can only say the word if its tool call ran, and the result reached it."""
        settings, word = self._settings(), secrets.token_hex(4)
        model = Model(settings, self._money, DEFAULT_MODEL, "low")
        sandbox = Bubblewrap(settings.home, Toolchain.find(settings.home))
        with (
            scratch(settings.home / "scratch") as layer,
            Session.open(sandbox, SandboxSpec((layer,), {})) as session,
            closing(Shell(session)) as shell,
            self._trial.stop.allowed(),
        ):
            shell.write("word.txt", word.encode())
            deadline = model.deadline_in(TURNS_SECONDS)
            tools = [bash_tool(shell, lambda: model.seconds_until(deadline)), editor_tool(shell)]
            end = Conversation(model, "", render("prompts/doctor.md"), "", tools, 2, deadline).run()
        if word not in end.text:
            raise TenetError(f"The model did not report the file's text ({end.kind}): {end.text}")
        return f"{DEFAULT_MODEL} called a tool in the sandbox, and read its result."

    def batch(self) -> str:
        settings = self._settings()
        pricing, batches = (
            Pricing.of(settings, DEFAULT_MODEL),
            open_client(settings).messages.batches,
        )
        params: Any = {"model": DEFAULT_MODEL, "max_tokens": BATCH_TOKENS}
        params["messages"] = [{"role": "user", "content": "Say OK."}]
        worst = pricing.worst(most_tokens(params), BATCH_TOKENS) * BATCH_DISCOUNT
        charge, _ = self._money.reserve(DEFAULT_MODEL, worst, worst)
        with explained_errors(DEFAULT_MODEL):
            id = batches.create(requests=[{"custom_id": "doctor", "params": params}], timeout=30).id
            self._trial.removals[f"the batch {id}"] = lambda: _discard(batches, id)
            if not self._trial.wait_for(lambda: _has_ended(batches, id), BATCH_SECONDS):
                raise NotTried(f"the batch was accepted, but had no result in {BATCH_SECONDS} s.")
            [result] = [each.result for each in batches.results(id, timeout=30)]
        if result.type != "succeeded":
            raise TenetError(f"The batch's request failed: {result.to_json(indent=None)}")
        self._money.settle(charge, pricing.cost(usage_of(result.message)) * BATCH_DISCOUNT, None)
        return "A batch of one request was answered."

    def _settings(self) -> Settings:
        if (settings := self._find_settings()).anthropic_api_key is None:
            raise NotTried("there is no Anthropic key.")
        return settings


def _has_ended(batches: Any, id: str) -> bool:
    return bool(batches.retrieve(id, timeout=30).processing_status == "ended")


def _discard(batches: Any, id: str) -> None:
    """Only a batch that has ended can be deleted."""
    with explained_errors(DEFAULT_MODEL):
        if not _has_ended(batches, id):
            batches.cancel(id, timeout=30)
            poll(lambda: _has_ended(batches, id), CANCEL_SECONDS)
        batches.delete(id, timeout=30)
