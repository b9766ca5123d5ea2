"""Training a policy head, and deciding whether it is good enough to adopt."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from .head import Features, Head, LinearModel, features
from .tuples import Tuple

RETRAIN_AFTER = 50
MOST_TUPLES = 3000  # the newest
MOST_FEATURES = 3000
HELD_BACK = 0.3
CLEARLY = 2.0  # standard errors


@dataclass(frozen=True)
class Training:
    head: Head | None  # the one to use from now on
    adopted: bool
    reason: str


def train(tuples: Sequence[Tuple], current: Head | None = None) -> Training:
    """Learn from the earlier tuples, and stand the test of the later ones."""
    judged = sorted((t for t in tuples if t.kept is not None), key=lambda t: t.at)
    cut = round(len(judged) * (1 - HELD_BACK))
    earlier, later = judged[:cut], judged[cut:]
    if len(later) < 10 or len({t.won for t in earlier}) < 2:
        return Training(current, False, "there are too few kept and reverted rounds to learn from")
    rows = [features(t.state, t.idea) for t in earlier]
    head = Head(keep=_classifier(rows, earlier), gain=_regressor(rows, earlier))
    rivals = _base_rates(earlier, later)
    lead = _lead(head, rivals, later)
    evidence = f"on {len(later)} later tuples, it leads the base rate by {lead:.1f} standard errors"
    if lead >= CLEARLY:
        return Training(head, True, evidence)
    standing = current if current and _lead(current, rivals, later) > 0 else None
    return Training(standing, False, f"{evidence}, and {CLEARLY:.0f} are needed")


def _base_rates(earlier: Sequence[Tuple], later: Sequence[Tuple]) -> list[list[float]]:
    """The plain one, and one for each agent and state: knowing those alone ranks no ideas."""
    blind = _classifier([features(t.state, None) for t in earlier], earlier)
    return [
        [fmean(t.won for t in earlier)] * len(later),
        [blind.probability(features(t.state, None)) for t in later],
    ]


def _lead(head: Head, rivals: list[list[float]], later: Sequence[Tuple]) -> float:
    """How far its Brier score is below the closest rival's, in standard errors."""
    ours = [(head.chance(t.state, t.idea) - t.won) ** 2 for t in later]
    leads = []
    for chances in rivals:
        saved = [(p - t.won) ** 2 - loss for p, t, loss in zip(chances, later, ours, strict=True)]
        leads.append(fmean(saved) * math.sqrt(len(saved)) / max(stdev(saved), 0.01))
    return min(leads)


def _classifier(rows: list[Features], tuples: Sequence[Tuple]) -> LinearModel:
    from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

    return _fit(LogisticRegression(C=0.3, max_iter=300), rows, [t.won for t in tuples])


def _regressor(rows: list[Features], tuples: Sequence[Tuple]) -> LinearModel:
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
