"""How often to run an eval, and in what order. decision.py says what the scores prove."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace

from .decision import PairedRuns, exact_effect, final_effect, interim_effect
from .models import Baseline, Comparison, Effect, Noise, Rule
from .stats import difference, steps_of, typical

Measure = Callable[[], float]  # runs the eval once, on one tree

FIRST_REPEATS = 4  # identical repeats before a new eval is taken for deterministic
FIRST_STEPS = 7  # steps that give a first idea of a noisy eval's spread
STEADY_REPEATS, STEADY_STEPS = 1, 3  # both for a built-in, which may run a whole test suite
BASELINE_RUNS = 3  # the fewest for a noisy eval
CONFIRM_PAIRS = 20


def calibrate(measure: Measure, rule: Rule, noise: Noise, cached: float | None = None) -> Baseline:
    """Measure the baseline, and find out whether the eval is deterministic."""
    if cached is not None and _deterministic(noise, rule):
        return Baseline(cached, (), noise)
    first_repeats = STEADY_REPEATS if rule.steady else FIRST_REPEATS
    first_steps = STEADY_STEPS if rule.steady else FIRST_STEPS
    samples = [measure()]
    while _deterministic(noise, rule) and not any(steps_of(samples)):
        repeats = len(samples) - 1
        if noise.repeats + repeats >= first_repeats or len(samples) >= rule.runs:
            return Baseline(samples[0], tuple(samples), noise.after_repeats(repeats))
        samples.append(measure())
    wanted = min(rule.runs, max(BASELINE_RUNS, first_steps + 1 - len(noise.steps)))
    samples += [measure() for _ in range(wanted - len(samples))]
    return Baseline(typical(samples), tuple(samples), noise.after_steps(steps_of(samples), rule))


def compare(
    incumbent: Measure,
    candidate: Measure,
    known: float,
    rule: Rule,
    noise: Noise,
    rng: random.Random,
    cached: float | None = None,
) -> Comparison:
    """Judge one change, and stop as soon as the answer is clear.

    `known` is the incumbent's score so far, and `cached` the candidate's.
    """
    if _deterministic(noise, rule):
        exact = _compare_exactly(incumbent, candidate, known, rule, noise, cached)
        rule, noise = _runs_left(rule, exact), exact.noise
        if not noise.noisy or rule.max_runs < 2:
            return exact
    for trial in _pair_by_pair(incumbent, candidate, rule, noise, rng):
        if outcome := interim_effect(trial):
            break
    if rule.pairs == 1:  # a lone pair has no repeat of its own to learn from
        noise = noise.after_steps(steps_of((known, *trial.before)), rule)
    return _comparison(outcome or Effect.UNDECIDED, trial, noise)


def confirm(
    base: Measure, head: Measure, rule: Rule, noise: Noise, rng: random.Random
) -> Comparison:
    """Judge a whole branch on fresh runs.

    Their number is fixed: stopping once the answer looks good would flatter the reported gain.
    """
    if _deterministic(noise, rule):
        exact = _confirm_exactly(base, head, rule, noise, rng)
        rule, noise = _runs_left(rule, exact), exact.noise
        if not noise.noisy or rule.max_runs < 2:
            return exact
    rule = replace(rule, max_runs=min(rule.runs, 2 * CONFIRM_PAIRS))
    *_, trial = _pair_by_pair(base, head, rule, noise, rng)
    return _comparison(final_effect(trial), trial, noise)


def _deterministic(noise: Noise, rule: Rule) -> bool:
    return not (noise.noisy or rule.timing)


def _runs_left(rule: Rule, spent: Comparison) -> Rule:
    return replace(rule, max_runs=rule.runs - len(spent.before_samples + spent.after_samples))


def _compare_exactly(
    incumbent: Measure,
    candidate: Measure,
    known: float,
    rule: Rule,
    noise: Noise,
    cached: float | None,
) -> Comparison:
    """Compare for a deterministic eval.

    One run is enough to reject. A gain must repeat, or else the eval is noisy and the result
    UNDECIDED.
    """
    before: list[float] = []
    after = [candidate()] if cached is None else []
    score = after[0] if cached is None else cached
    outcome = exact_effect(known, score, rule)
    if outcome is Effect.NO_BETTER:  # a tie is as good as a repeat
        noise = noise.after_repeats(len(after))
    elif outcome is Effect.BETTER:
        # The incumbent runs too: its score may date from before something else changed.
        new, old = (candidate, after, score), (incumbent, before, known)
        repeats = [new, old] if noise.settled else [new, old, new]
        for measure, samples, expected in repeats[: rule.runs - len(after)]:
            samples.append(measure())
            if step := abs(difference(expected, samples[-1])):
                outcome, noise = Effect.UNDECIDED, noise.after_steps([step], rule)
                break
            noise = noise.after_repeats(1)
    return Comparison(outcome, known, score, None, tuple(before), tuple(after), noise)


def _confirm_exactly(
    base: Measure, head: Measure, rule: Rule, noise: Noise, rng: random.Random
) -> Comparison:
    """Confirm for a deterministic eval.

    Both trees must repeat their scores, more often while the eval has few runs behind it.
    """
    pairs = 2 if noise.settled else 3 if noise.repeats >= FIRST_REPEATS else 4
    for trial in _pair_by_pair(base, head, rule, noise, rng):
        steps = steps_of(trial.before, trial.after)
        if any(steps):
            return _comparison(Effect.UNDECIDED, trial, noise)
        if trial.pairs == pairs:
            break
    before, after, noise = trial.before[0], trial.after[0], noise.after_repeats(len(steps))
    outcome = exact_effect(before, after, rule)
    if not noise.repeats and outcome is not Effect.NO_BETTER:  # it has never been run twice
        outcome = Effect.UNDECIDED
    return Comparison(outcome, before, after, None, trial.before, trial.after, noise)


def _pair_by_pair(
    old: Measure, new: Measure, rule: Rule, noise: Noise, rng: random.Random
) -> Iterator[PairedRuns]:
    """Yield the runs after each new pair. The order in a pair is random, to cancel drift."""
    before: list[float] = []
    after: list[float] = []
    for _ in range(rule.pairs):
        for measure, samples in rng.sample([(old, before), (new, after)], 2):
            samples.append(measure())
        yield PairedRuns(tuple(before), tuple(after), noise.steps, rule)


def _comparison(outcome: Effect, trial: PairedRuns, noise: Noise) -> Comparison:
    """The figures of the paired runs, and the noise estimate updated with them."""
    found = trial.estimate
    noise = noise.after_steps(steps_of(trial.before, trial.after), trial.rule)
    return Comparison(
        outcome, found.before, found.after, found.interval, trial.before, trial.after, noise
    )
