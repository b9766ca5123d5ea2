import math
import random

import pytest

from tenet.judge.noise.decision import (
    PairedRuns,
    detectable_gain,
    exact_effect,
    final_effect,
    interim_effect,
)
from tenet.judge.noise.models import MAX_STEPS, Effect, Noise, Rule
from tenet.judge.noise.stats import steps_of, typical

UP = Rule(1)


def learned(sigma, runs=200):
    rng = random.Random(0)
    return Noise().after_steps(steps_of([rng.gauss(0, sigma) for _ in range(runs)]), UP)


def trial(gains, rule=UP, history=()):
    return PairedRuns((100.0,) * len(gains), tuple(100.0 + gain for gain in gains), history, rule)


@pytest.mark.parametrize(
    ("before", "after", "rule", "outcome"),
    [
        (1, 2, UP, Effect.BETTER),
        (1, 2, Rule(-1), Effect.WORSE),
        (0.3, 0.1 + 0.2, UP, Effect.NO_BETTER),
        (0, 0.1 + 0.2 - 0.3, UP, Effect.NO_BETTER),
        (1e9, 1e9 + 1, UP, Effect.BETTER),
        (2e-12, 1e-12, Rule(-1), Effect.BETTER),
        (0.2, 0.3, Rule(1, 0.1), Effect.BETTER),
        (0.3, 0.2, Rule(-1, 0.1), Effect.BETTER),
        (0.2, 0.2999999, Rule(1, 0.1), Effect.TOO_SMALL),
        (0.3, 0.25, Rule(-1, 0.1), Effect.TOO_SMALL),
    ],
)
def test_exact_scores(before, after, rule, outcome):
    assert exact_effect(before, after, rule) is outcome


def test_noise_is_bounded_and_survives_storage():
    noise = learned(3, runs=5000)
    assert len(noise.steps) == MAX_STEPS
    assert noise.sigma == pytest.approx(3, rel=0.2)
    assert Noise.model_validate_json(noise.model_dump_json()) == noise


def test_an_eval_that_has_long_been_calm_is_deterministic_again_unless_declared_noisy():
    assert learned(1).after_steps([0] * 50, UP).noisy
    assert learned(1).after_steps([0] * 100, UP).sigma is None
    assert learned(1).after_steps([0] * 100, Rule(1, timing=True)).noisy


def test_a_spike_does_not_move_the_baseline():
    assert typical([9.9, 10.1, 10.0, 10.2, 9.8, 50]) == pytest.approx(10)


def test_stored_noise_decides_what_two_pairs_alone_cannot():
    slow = Rule(1, max_runs=4)
    assert interim_effect(trial([5, 7], slow)) is Effect.UNDECIDED
    assert interim_effect(trial([5, 7], slow, learned(1).steps)) is Effect.BETTER
    assert interim_effect(trial([5, 7], slow, learned(5).steps)) is Effect.UNDECIDED


def test_stored_noise_is_not_trusted_once_the_eval_is_noisier():
    history = learned(1).steps
    assert interim_effect(trial([20, 30], Rule(1, max_runs=4), history)) is Effect.UNDECIDED
    assert interim_effect(trial([6, 9, 6], UP, history)) is None
    assert interim_effect(trial([6, 7, 6], UP, history)) is Effect.BETTER


def test_spikes_neither_make_nor_hide_a_gain():
    wobble = [0.3, -0.4, 0.5, -0.2, 0.1, -0.6] * 3
    assert final_effect(trial([*wobble, 50, 50])) is not Effect.BETTER
    hidden = trial([*(2 + gain for gain in wobble), -50, -50])
    assert final_effect(hidden) is Effect.BETTER
    assert hidden.estimate.after - hidden.estimate.before == pytest.approx(1.95)


def test_frequent_large_losses_are_not_written_off_as_spikes():
    often = trial([1, 1.1, 0.9, 1.2, 0.8, 1, 1] * 2 + [-50] * 6)
    assert final_effect(often) is not Effect.BETTER
    assert often.estimate.after < often.estimate.before


def test_detectable_gain_falls_with_more_time():
    gains = [detectable_gain(learned(1), Rule(1, max_runs=runs)) for runs in (2, 4, 6, 20, 80)]
    assert gains == sorted(set(gains), reverse=True)
    assert detectable_gain(Noise(), UP) is None
    assert detectable_gain(Noise(noisy=True), Rule(1, max_runs=2)) == math.inf
