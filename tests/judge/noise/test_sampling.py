import itertools
import random
import subprocess
import sys
from statistics import fmean

import pytest

from bench.noise import KINDS, Bench, tenet
from tenet.judge.noise.decision import detectable_gain
from tenet.judge.noise.models import Effect, Noise, Rule
from tenet.judge.noise.sampling import calibrate, compare, confirm

UP = Rule(1)
SETTLED = Noise().after_repeats(100)


class Eval:
    """Gives the scores in turn, over and over, and counts its runs."""

    def __init__(self, *scores):
        self.scores, self.runs = itertools.cycle(scores), 0

    def __call__(self):
        self.runs += 1
        return next(self.scores)


@pytest.fixture
def rng():
    return random.Random(0)


def gaussian(rng, mean):
    return lambda: rng.gauss(mean, 1)


def learned(rng):
    return confirm(gaussian(rng, 0), gaussian(rng, 0), UP, Noise(), rng).noise


def test_a_deterministic_baseline_costs_less_as_evidence_grows():
    first = calibrate(Eval(0.3, 0.1 + 0.2), UP, Noise())
    assert (first.score, len(first.samples), first.noise.sigma) == (0.3, 5, None)
    assert calibrate(Eval(0.4), UP, first.noise).samples == (0.4,)
    assert calibrate(Eval(), UP, first.noise, cached=0.0).score == 0


@pytest.mark.parametrize(("scores", "noisy"), [((1, 1), False), ((1, 2, 1, 1), True)])
def test_a_steady_baseline_takes_two_runs_or_four(scores, noisy):
    found = calibrate(Eval(*scores), Rule(1, steady=True), Noise())
    assert (found.samples, found.noise.noisy) == (scores, noisy)


def test_a_noisy_baseline_ignores_the_cache():
    noise = calibrate(Eval(1, 1, 1, 2), UP, Noise()).noise
    assert calibrate(Eval(1, 2, 3), UP, noise, cached=9).score == 2
    assert calibrate(Eval(1), Rule(1, timing=True), SETTLED, cached=9).noise.noisy


@pytest.mark.parametrize(
    ("score", "cached", "outcome", "runs"),
    [
        (1, None, Effect.NO_BETTER, 1),
        (0, None, Effect.WORSE, 1),
        (0, 0, Effect.WORSE, 0),
        (1.5, None, Effect.TOO_SMALL, 1),
        (2, None, Effect.BETTER, 3),
        (2, 2, Effect.BETTER, 2),
    ],
)
def test_what_a_deterministic_round_costs(rng, score, cached, outcome, runs):
    old, new = Eval(1), Eval(score)
    result = compare(old, new, 1, Rule(1, min_gain=1), SETTLED, rng, cached)
    assert (result.outcome, result.after, result.interval) == (outcome, score, None)
    assert old.runs + new.runs == runs


@pytest.mark.parametrize(
    ("old", "new", "cached"),
    [([1], [2, 1, 1, 0, 1], None), ([1], [1], 2), ([2], [2], None)],
    ids=["lucky first run", "stale candidate", "stale incumbent"],
)
def test_a_winner_that_does_not_repeat_is_judged_as_noisy(rng, old, new, cached):
    result = compare(Eval(*old), Eval(*new), 1, UP, SETTLED, rng, cached)
    assert result.outcome is Effect.NO_BETTER
    assert result.noise.noisy


def test_a_real_gain_that_brings_noise_is_kept(rng):
    result = compare(Eval(1), gaussian(rng, 9), 1, UP, SETTLED, rng)
    assert (result.outcome, result.noise.noisy) == (Effect.BETTER, True)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("gain", "min_gain", "outcome"),
    [(20, 0, Effect.BETTER), (20, 40, Effect.TOO_SMALL), (-20, 0, Effect.WORSE)],
)
def test_a_clear_noisy_case_takes_few_pairs(rng, sign, gain, min_gain, outcome):
    sides, rule = (gaussian(rng, 0), gaussian(rng, sign * gain)), Rule(sign, min_gain)
    result = compare(*sides, 0, rule, learned(rng), rng)
    assert result.outcome is outcome
    assert len(result.after_samples) <= 3
    assert confirm(*sides, rule, result.noise, rng).outcome is outcome


def test_going_second_is_no_gain(rng):
    warm = Eval(0, 5)  # one machine for both sides: every second run finds a warm cache
    results = [compare(warm, warm, 0, Rule(1, timing=True), Noise(), rng) for _ in range(100)]
    assert sum(result.outcome is Effect.BETTER for result in results) <= 2


@pytest.mark.parametrize("limit", range(2, 9))
def test_no_call_exceeds_the_runs_allowed(rng, limit):
    rule = Rule(1, max_runs=limit)
    for calm, noise in itertools.product(range(8), (Noise(), SETTLED, learned(rng))):
        evals = [Eval(*[5] * calm, *(rng.gauss(5, 1) for _ in range(9))) for _ in range(3)]
        calibrate(evals[0], rule, noise)
        compare(evals[1], evals[1], 0, rule, noise, rng)
        confirm(evals[2], evals[2], rule, noise, rng)
        assert max(each.runs for each in evals) <= limit


def test_too_little_time_is_undecided(rng):
    slow = Rule(1, max_runs=2)
    assert compare(Eval(1), Eval(2, 3), 1, slow, SETTLED, rng).outcome is Effect.UNDECIDED
    assert confirm(Eval(1), Eval(2), slow, Noise(), rng).outcome is Effect.UNDECIDED
    assert confirm(Eval(1), Eval(2), slow, SETTLED, rng).outcome is Effect.BETTER


def test_a_failing_eval_is_the_callers_to_handle(rng):
    with pytest.raises(ZeroDivisionError):
        compare(Eval(1), lambda: 1 / 0, 1, UP, SETTLED, rng)


def test_confirmed_figures_are_unbiased_covered_and_agree_with_the_outcome():
    results = Bench(0, 300).confirmations("spiky", 1.5)
    assert fmean(r.after - r.before for r in results) == pytest.approx(-1.5, abs=0.08)
    assert 0.92 <= fmean(r.interval[0] < -1.5 < r.interval[1] for r in results) <= 0.99
    assert max(r.interval[1] for r in results if r.outcome is Effect.BETTER) < 0


@pytest.mark.parametrize("limit", [4, 6, 20, 80])
def test_the_detectable_gain_is_mostly_kept_and_half_of_it_is_not(rng, limit):
    rule, noise = Rule(1, max_runs=limit), learned(rng)

    def kept(gain):
        sides = gaussian(rng, 0), gaussian(rng, gain)
        outcomes = [compare(*sides, 0, rule, noise, rng).outcome for _ in range(60)]
        return outcomes.count(Effect.BETTER) / 60

    gain = detectable_gain(noise, rule)
    assert kept(gain / 2) < 0.5 < 0.65 < kept(gain)


@pytest.mark.parametrize("kind", KINDS)
def test_whole_runs_keep_gains_and_little_else(kind):
    """A coarse tripwire; bench/noise.py measures the rates."""
    runs = [tenet(machine, 2) for machine in Bench(0, 80).machines(kind, "test")]
    assert fmean(run.kept_gain for run in runs) >= 0.88
    assert fmean(kept for run in runs for kept in run.kept_nothing) <= 0.02
    assert fmean(count for run in runs for count in run.runs_on_nothing) <= 13


def test_a_deterministic_eval_never_loads_scipy():
    script = """if True:
        import random, sys
        from tenet.judge.noise.sampling import *
        rule, rng = Rule(1), random.Random(0)
        noise = calibrate(lambda: 1, rule, Noise()).noise
        noise = compare(lambda: 1, lambda: 2, 1, rule, noise, rng).noise
        print(confirm(lambda: 1, lambda: 2, rule, noise, rng).outcome, "scipy" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "better False\n"
