"""Flakiness, with each run of the guard scripted: no sandbox keeps the state to fake it."""

from types import SimpleNamespace

import pytest

from tenet.judge.guards import Guard, GuardBroken
from tenet.judge.refusal import Refusal
from tenet.judge.regression import GuardRun, regression


def ran(**tests):
    failure = "exited with 1" if not tests or "failed" in tests.values() else ""
    return GuardRun(failure=failure, tests=tests, output="", seconds=1)


GREEN, RED = ran(a="passed", b="passed"), ran(a="passed", b="failed")


def guard(**runs):
    class Scripted(Guard):
        def _run(self, view, installed_for=None):
            return runs[view].pop(0) if len(runs[view]) > 1 else runs[view][0]

        _remembered = _run

        def _refuse_if_helped(self, diff, run):
            pass

    return Scripted("suite", SimpleNamespace(base="base", view=str, mirror=None), None, None)


def test_a_guard_that_fails_only_sometimes_on_the_base_is_named_flaky():
    with pytest.raises(GuardBroken, match="is flaky on the base"):
        guard(base=[ran(), ran(), GREEN]).on_base()


def test_a_test_that_is_flaky_on_the_base_too_is_named_and_excused():
    report = guard(base=[GREEN, GREEN, RED], head=[RED, GREEN]).check("head")

    assert report.summary.endswith("flaky on the base too: b")


def test_flakiness_that_the_change_brought_is_refused():
    with pytest.raises(Refusal, match="is flaky: one run in two fails b"):
        guard(base=[GREEN], head=[RED, GREEN]).check("head")


@pytest.mark.parametrize(
    ("file", "inside", "other"),
    [("t.test_b", "t.test_b.x", "t.test_bar.x"), ("a.js", "a.js: x", "a.jsx: x")],
)
def test_a_file_that_did_not_load_excuses_only_its_own_tests(file, inside, other):
    base = ran(**{file: "uncollected", other: "passed"})

    assert not regression(base, ran(**{inside: "failed", other: "passed"}), set())
    assert regression(base, ran(**{inside: "passed", other: "failed"}), set()).tests == (other,)
    assert "no longer runs" in regression(base, ran(**{other: "passed"}), set()).what
