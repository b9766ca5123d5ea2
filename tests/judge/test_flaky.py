"""Flakiness, with each run of the guard scripted or drawn from a seeded generator."""

import random
from statistics import mean

import pytest

from tenet.judge.regression import WHOLE, GuardRun
from tenet.judge.trial import BaseRuns, CandidateRuns


def ran(**tests):
    failure = "exited with 1" if not tests or "failed" in tests.values() else ""
    return GuardRun(failure=failure, tests=tests, output="", seconds=1)


GREEN, RED = ran(a="passed", b="passed"), ran(a="passed", b="failed")


def scripted(*runs):
    """The last run repeats for ever."""
    left = list(runs)
    return lambda: left.pop(0) if len(left) > 1 else left[0]


def by_chance(generator, *rates):
    def status(rate):
        return "failed" if generator.random() < rate else "passed"

    return lambda: ran(**{f"t{number}": status(rate) for number, rate in enumerate(rates)})


def baseline(rerun, *known):
    return BaseRuns(list(known) or [rerun()], rerun, lambda _: None)


def settle(base, rerun):
    trial = CandidateRuns(base, rerun, [])
    return trial.settle(), len(trial.runs)


@pytest.mark.parametrize(("head", "runs"), [(GREEN, 1), (RED, 3)])
def test_a_plain_case_takes_few_runs_and_none_of_the_base(head, runs):
    base = baseline(scripted(GREEN))

    found, taken = settle(base, scripted(head))

    assert (found.regression, taken) == ("fails b" if head is RED else "", runs)
    assert len(base.runs) == 1


def test_a_remembered_failure_is_rerun_before_it_excuses_anything():
    found, _ = settle(baseline(scripted(GREEN), RED), scripted(RED))

    assert found.regression == "fails b"


def test_a_red_base_is_rerun_only_when_needed_and_only_for_one_candidate():
    base, counts = baseline(scripted(RED)), []

    for head in (GREEN, RED, RED):
        assert not settle(base, scripted(head))[0].regression
        counts.append(len(base.runs))

    assert counts[0] == 1 < counts[1] == counts[2]


def test_a_test_that_is_flaky_on_the_base_may_not_always_fail():
    base = baseline(scripted(GREEN), *[GREEN, RED] * 5)

    assert settle(base, scripted(RED))[0].regression == "fails b"
    assert settle(base, scripted(RED, RED, GREEN))[0].flaky == {"b"}


def test_a_guard_without_tests_is_judged_as_a_whole():
    fails, passes = ran(), ran().replace(failure="")

    assert settle(baseline(scripted(passes)), scripted(fails, passes))[0].flaky == {WHOLE}
    assert settle(baseline(scripted(passes)), scripted(fails))[0].regression == "exited with 1"


def test_a_flaky_test_does_not_hide_a_failure_of_the_whole():
    found, _ = settle(
        baseline(scripted(GREEN)), scripted(RED, GREEN.replace(failure="exited with 2"))
    )

    assert found.regression.endswith("exited with 2")


def test_ids_that_differ_in_any_way_are_learned_from_the_base():
    base = baseline(scripted(ran(red="passed"), ran(green="passed")))

    assert not settle(base, scripted(ran(blue="passed")))[0].regression


def test_a_steady_id_is_not_replaced_by_another():
    found, _ = settle(baseline(scripted(ran(red="passed"))), scripted(ran(blue="passed")))

    assert found.regression.startswith("no longer runs red")


def test_a_slightly_flaky_suite_keeps_honest_rounds():
    suite, refused = by_chance(random.Random(1), *[0.03] * 10), []

    for _ in range(30):
        base = baseline(suite)
        refused += [bool(settle(base, suite)[0].regression) for _ in range(30)]

    assert mean(refused) < 0.005


def test_a_change_that_fails_half_the_time_is_nearly_always_refused_once_seen():
    generator = random.Random(2)
    steady, halved = by_chance(generator, 0, 0), by_chance(generator, 0, 0.5)

    found = [settle(baseline(steady), halved)[0] for _ in range(300)]

    assert mean(bool(each.regression) for each in found if each.regression or each.flaky) > 0.88
