"""How long an agent's measurements took last time, for estimates and for planning a night."""

from typing import Self

from ..config.models import Agent
from ..records import Record
from ..store.tables import Json
from ..workspace.files import digest
from .noise.sampling import BASELINE_RUNS

TRACING = 2  # about how many times longer a suite takes while its coverage is measured
OTHER_BUILTIN_SECONDS = 10  # with installing its tools, on a small project


class Durations(Record):
    """The seconds for one run on the base. Both are 0 for an agent that was never measured."""

    eval: float = 0
    guards: float = 0  # all of them together

    @classmethod
    def of(cls, memo: Json | None) -> Self:
        return cls.model_validate(memo or {})

    @staticmethod
    def key(agent: str) -> str:
        return digest("durations", agent)


def baseline_seconds(agent: Agent, last: Durations, suite_seconds: float) -> float:
    """About how long measuring the eval's baseline takes. 0 if there is nothing to go by."""
    if last.eval:
        return last.eval * (BASELINE_RUNS if agent.eval.timing else 1)
    if agent.eval.builtin == "test-coverage":
        return TRACING * suite_seconds
    return OTHER_BUILTIN_SECONDS if agent.eval.builtin else 0
