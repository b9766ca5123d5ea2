"""The policy head, which predicts an idea's chance to be kept and its gain, and its training."""

import math
import posixpath
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from ...config.models import Policy
from ...records import Record
from .tuples import AgentState, Idea, TrainingTuple

FILLER = frozenset(["the", "and", "for", "with", "that", "from", "into", "its", "this", "are"])

Features = dict[str, float]
RETRAIN_AFTER = 50
MOST_TUPLES = 3000  # the newest
MOST_FEATURES = 3000
HELD_BACK = 0.3
CLEARLY = 2.0  # standard errors


class LinearModel(Record):
    bias: float
    weights: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)

    def __call__(self, features: Features) -> float:
        return self.bias + sum(self.weights.get(name, 0) * x for name, x in features.items())

    def probability(self, features: Features) -> float:
        """The prediction as a probability, for a model that predicts log odds."""
        return (1 + math.tanh(self(features) / 2)) / 2


class PolicyHead(Record):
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


@dataclass(frozen=True)
class Training:
    head: PolicyHead | None  # the one to use from now on
    adopted: bool
    reason: str


def train(tuples: Sequence[TrainingTuple], current: PolicyHead | None = None) -> Training:
    """Fit on the earlier tuples, and validate on the later ones."""
    judged = sorted((t for t in tuples if t.kept is not None), key=lambda t: t.at)
    cut = round(len(judged) * (1 - HELD_BACK))
    earlier, later = judged[:cut], judged[cut:]
    if len(later) < 10 or len({t.won for t in earlier}) < 2:
        return Training(current, False, "there are too few kept and reverted rounds to learn from")
    rows = [features(t.state, t.idea) for t in earlier]
    head = PolicyHead(keep=_classifier(rows, earlier), gain=_regressor(rows, earlier))
    rivals = _base_rates(earlier, later)
    lead = _brier_margin(head, rivals, later)
    evidence = f"on {len(later)} later tuples, it leads the base rate by {lead:.1f} standard errors"
    if lead >= CLEARLY:
        return Training(head, True, evidence)
    standing = current if current and _brier_margin(current, rivals, later) > 0 else None
    return Training(standing, False, f"{evidence}, and {CLEARLY:.0f} are needed")


def _base_rates(
    earlier: Sequence[TrainingTuple], later: Sequence[TrainingTuple]
) -> list[list[float]]:
    """Two baselines that ignore the idea: the overall keep rate, and one by agent and state."""
    blind = _classifier([features(t.state, None) for t in earlier], earlier)
    return [
        [fmean(t.won for t in earlier)] * len(later),
        [blind.probability(features(t.state, None)) for t in later],
    ]


def _brier_margin(
    head: PolicyHead, rivals: list[list[float]], later: Sequence[TrainingTuple]
) -> float:
    """How far its Brier score is below the closest rival's, in standard errors."""
    ours = [(head.chance(t.state, t.idea) - t.won) ** 2 for t in later]
    leads = []
    for chances in rivals:
        saved = [(p - t.won) ** 2 - loss for p, t, loss in zip(chances, later, ours, strict=True)]
        leads.append(fmean(saved) * math.sqrt(len(saved)) / max(stdev(saved), 0.01))
    return min(leads)


def _classifier(rows: list[Features], tuples: Sequence[TrainingTuple]) -> LinearModel:
    from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

    return _fit(LogisticRegression(C=0.3, max_iter=300), rows, [t.won for t in tuples])


def _regressor(rows: list[Features], tuples: Sequence[TrainingTuple]) -> LinearModel:
    from sklearn.linear_model import Ridge

    won = [(row, t.reward or 0) for row, t in zip(rows, tuples, strict=True) if t.won]
    return _fit(Ridge(alpha=10), [row for row, _ in won], [math.log(max(g, 1e-6)) for _, g in won])


def _fit(model: Any, rows: list[Features], targets: Sequence[float]) -> LinearModel:
    from sklearn.feature_extraction import DictVectorizer  # type: ignore[import-untyped]

    counts = Counter(name for row in rows for name in row)
    known = {name for name, n in counts.most_common(MOST_FEATURES) if n > 1} | {"played"}
    table = DictVectorizer()
    model.fit(
        table.fit_transform([{n: row[n] for n in known & row.keys()} for row in rows]), targets
    )
    weights = dict(zip(table.feature_names_, model.coef_.ravel().tolist(), strict=True))
    return LinearModel(bias=model.intercept_.item(), weights=weights)
