"""The policy head: an idea's chance to be kept, and its gain. Two linear models, kept as JSON."""

import math
import posixpath
import random
import re
from collections.abc import Sequence
from statistics import fmean

from ...config.models import Policy
from ...records import Record
from .tuples import AgentState, Idea

FILLER = frozenset(["the", "and", "for", "with", "that", "from", "into", "its", "this", "are"])

Features = dict[str, float]


class LinearModel(Record):
    bias: float
    weights: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)

    def __call__(self, features: Features) -> float:
        return self.bias + sum(self.weights.get(name, 0) * x for name, x in features.items())

    def probability(self, features: Features) -> float:
        """For a model of log odds."""
        return (1 + math.tanh(self(features) / 2)) / 2


class Head(Record):
    keep: LinearModel  # log odds
    gain: LinearModel  # the logarithm of a kept round's gain

    def chance(self, state: AgentState, idea: Idea) -> float:
        return self.keep.probability(features(state, idea))

    def expected_gain(self, state: AgentState, idea: Idea) -> float:
        return self.chance(state, idea) * math.exp(min(0, self.gain(features(state, idea))))

    def choose(
        self, state: AgentState, ideas: Sequence[Idea], policy: Policy, luck: random.Random
    ) -> Idea:
        rate = policy.exploration_rate - policy.decay_per_round * state.played
        if luck.random() < max(rate, min(policy.min_exploration, policy.exploration_rate)):
            return luck.choice(ideas)
        return max(ideas, key=lambda idea: self.expected_gain(state, idea))


def words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in set(re.findall(r"\w{3,}", text.lower())) - FILLER}


def features(state: AgentState, idea: Idea | None) -> Features:
    found = {f"agent:{state.agent}": 1.0, "played": math.log1p(max(0, state.played)) / 2}
    found["recent"] = fmean(gain > 0 for gain in state.recent) if state.recent else 0.0
    if idea is None:
        return found
    places = {f"in:{posixpath.dirname(path)}" for path in idea.files}
    places |= {f"file:{path}" for path in idea.files}
    for names in (words(idea.description), places):
        # A long description must not outweigh a short one.
        found |= dict.fromkeys(sorted(names), min(1.0, math.sqrt(8 / max(1, len(names)))))
    return found | {"files:count": math.log1p(len(idea.files)) / 2}
