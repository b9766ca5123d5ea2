"""Which tests of two runs are the same, and what that leaves as a regression."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenet.judge.regression import GuardComparison, GuardRun, pair
from tenet.languages.results import Status

STATUS = {"!": "failed", "~": "skipped", "?": "uncollected"}


def ran(*names):
    """A test passes, unless its name starts with one of the marks in STATUS."""
    tests = {name.lstrip("!~?"): STATUS.get(name[0], "passed") for name in names}
    return GuardRun(failure="", tests=tests, output="", seconds=1)


@pytest.mark.parametrize(
    ("base", "run"),
    [
        (["m.t[2024-01-01 10:00:01]"], ["m.t[2024-01-01 10:00:09]"]),
        (["a.js: made at 0x7f3a"], ["a.js: made at 0x11bc"]),
        (["m.t[value0]", "!m.t[value1]"], ["m.t[value0]", "m.t[value1]", "!m.t[value2]"]),
        (["works", "!works (2)"], ["works", "works (2)", "!works (3)"]),
        (["old.C.t[a]", "!old.C.t[b]"], ["new.C.t[a]", "!new.C.t[b]"]),
        (["test/a.js: adds up"], ["spec/b.js: adds up"]),
    ],
)
def test_the_same_tests_under_other_ids(base, run):
    assert not GuardComparison(ran(*base), ran(*run)).faults()


@pytest.mark.parametrize(
    ("base", "run", "words"),
    [
        (["m.t[1]", "m.t[2]"], ["m.t[3]"], "no longer runs"),
        (["m.t[1]", "m.t[2]"], ["m.t[3]", "~m.t[4]"], "no longer runs"),
        (["m.t[a]"], ["~m.t[a]", "m.t[b]"], "no longer runs m.t[a]"),
        (["m.t[a]", "!m.t[b]"], ["!m.t[a]", "m.t[b]"], "fails m.t[a]"),
        (["m.t[1]", "!m.t[2]"], ["!m.t[3]", "!m.t[4]"], "fails"),
        (["works", "works (2)"], ["works"], "no longer runs"),
        (["m.t"], ["m.other"], "no longer runs m.t"),
        (["m.t"], ["?m"], "fails to load m"),
    ],
)
def test_a_loss_or_a_failure_still_shows(base, run, words):
    changes = GuardComparison(ran(*base), ran(*run))

    assert changes.faults()
    assert changes.describe(changes.faults()).startswith(words)


@pytest.mark.parametrize(
    ("file", "inside", "other"),
    [("t.test_b", "t.test_b.x", "t.test_bar.y"), ("a.js", "a.js: x", "a.jsx: y")],
)
def test_a_file_that_did_not_load_excuses_only_its_own_tests(file, inside, other):
    base = ran(f"?{file}", other)

    assert not GuardComparison(base, ran(f"!{inside}", other)).faults()
    assert GuardComparison(base, ran(inside, f"!{other}")).faults() == {other}
    assert GuardComparison(base, ran(other)).lost == [file]


RESULTS = st.dictionaries(st.text("ab1.[] ()2:", max_size=8), st.sampled_from(Status))


@given(RESULTS, RESULTS)
def test_no_test_stands_for_two(old, new):
    pairs = pair(old, new, old)

    assert len(set(pairs.values())) == len(pairs) == min(len(old), len(new))


def test_a_large_suite_whose_ids_all_change():
    base, run = (ran(*(f"m.t[{side}{n}]" for n in range(50_000 - side))) for side in (0, 1))

    assert len(GuardComparison(base, run).lost) == 1
