"""Each kind of call to Anthropic, under one small cap."""

import secrets
import time
from collections.abc import Callable
from contextlib import closing

from ...config.models import DEFAULT_MODEL
from ...errors import TenetError
from ...model.batch import Batch
from ...model.batching import CANCEL_SECONDS
from ...model.client import Model, open_client
from ...model.conversation import Conversation
from ...model.prices import Pricing, most_tokens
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
from .steps import NotTried, Trial

TURNS_SECONDS, BATCH_SECONDS = 120, 240
BATCH_TOKENS = 256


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
        pricing = Pricing.of(settings, DEFAULT_MODEL).for_batch(True)
        question = {"role": "user", "content": "Say OK."}
        request = {"model": DEFAULT_MODEL, "max_tokens": BATCH_TOKENS, "messages": [question]}
        worst = pricing.worst(most_tokens(request), BATCH_TOKENS)
        charge, _ = self._money.reserve(DEFAULT_MODEL, worst, worst)
        batch = Batch.send(open_client(settings), request)
        self._trial.removals[f"the batch {batch.id}"] = lambda: _discard(batch)
        deadline = time.monotonic() + BATCH_SECONDS
        with self._trial.stop.allowed():
            result = batch.wait(lambda: deadline - time.monotonic())
        if result is None:
            raise NotTried(f"the batch was accepted, but had no result in {BATCH_SECONDS} s.")
        if result.answer is None:
            raise TenetError(f"The batch's request failed: {result.fault}")
        self._money.settle(charge, pricing.cost(result.answer.usage), None)
        return "A batch of one request was answered."

    def _settings(self) -> Settings:
        if (settings := self._find_settings()).anthropic_api_key is None:
            raise NotTried("there is no Anthropic key.")
        return settings


def _discard(batch: Batch) -> None:
    batch.cancel(CANCEL_SECONDS)
    batch.delete()
