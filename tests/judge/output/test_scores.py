import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenet.judge.output.scores import EvalOutput, NoScore, read_score
from tenet.judge.readings import lost_checks


@pytest.mark.parametrize(
    ("stdout", "score"),
    [
        ('{"speed": 1, "metric": 2, "score": 3}', 1),
        ('{"score": 3, "metric": 2}', 2),
        ('{"n": 4, "score": 3}', 3),
        ('{"metric": "speed", "value": 4}', 4),
        ('{"ms": 4, "ok": true}\nDone', 4),
        ('{"Speed": .5}', 0.5),
        ('{"speed": 1}\n{"level": 30}\n7', 1),
        ('{"level": 30}\n7', 7),
        ('log\n{\n  "speed": 6,\n  "more": {\n    "a": 1\n  }\n}', 6),
        ('{\n  a: 1\n}\n{"speed": 6}\n', 6),
        ("METRIC other=9\nMETRIC speed=1.5e2\nMETRIC last=3", 150),
        ("METRIC time=12ms", 12),
        ("METRIC a=1, speed=2 b=3", 2),
        ('{\n  "speed": 6\n}\ndone', 6),
        ("\ufeff\x1b[32m -3.5 \x1b[0m\r\n\r\n", -3.5),
        ("0", 0),
    ],
)
def test_every_form(stdout, score):
    assert read_score(EvalOutput(stdout), "speed").score == score


@pytest.mark.parametrize(
    "stdout",
    [
        *("", "7\nDone", "nan", "1e999", "1,5", "METRIC speed=1,5", "METRIC speed=", "[1]"),
        *('{"a": 1, "b": 2}', '{"speed": "3"}', '{"speed": true}', '{"speed": null, "n": 3}'),
        *('{"speed": NaN}', '{"speed": 1' + "0" * 400 + "}", "METRIC a=1\nMETRIC b=2"),
        '{"a":' * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_no_score_is_never_a_number(stdout):
    with pytest.raises(NoScore):
        read_score(EvalOutput(stdout), "speed")


def test_secondary_metrics():
    reading = read_score(EvalOutput('METRIC size=9\n{"speed": 1, "p99": 2, "ok": true}'), "speed")

    assert reading.secondary == {"size": 9, "p99": 2}


@pytest.mark.parametrize(
    "source",
    [
        EvalOutput(
            '{"score": 0.5, "checks": [{"name": "c", "pass": true}, {"name": "a"}, {"name": "b"}]}'
        ),
        EvalOutput('{"score": 0.5, "failed_checks": ["a", "b"]}'),
        EvalOutput("", "[eval] 15/17: failed: a, b\n", "0.5"),
    ],
)
def test_every_form_of_checks(source):
    assert read_score(source, "score").failing == ("a", "b")


PIECES = ["{", "}", '"speed"', '"checks"', ":", "[", "]", "1", ",", "\n", "METRIC speed=", "null"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)), st.floats(-1e9, 1e9))
def test_no_earlier_output_changes_the_last_line(pieces, score):
    stdout = "".join(pieces) + f'\n{{"speed": {score}}}\n'

    assert read_score(EvalOutput(stdout), "speed").score == score


@pytest.mark.parametrize(
    ("before", "after", "builds", "lost"),
    [
        ((2, []), (9, ["correct"]), False, ["correct"]),
        ((2, ["a.py:3 unused", "b"]), (9, ["a.py:2 unused"]), False, []),
        ((0.33, ["b", "c"]), (0.67, ["a"]), True, ["a"]),
        ((0, ["module exists"]), (0.67, ["b"]), True, []),
        ((0.5, ["loads"]), (0.8, ["b"]), True, []),
    ],
)
def test_lost_checks_where_only_failures_are_named(before, after, builds, lost):
    lines = (
        json.dumps({"score": score, "failed_checks": names}) for score, names in (before, after)
    )

    assert lost_checks(*(read_score(EvalOutput(line), "score") for line in lines), builds) == lost


def test_a_check_may_pass_with_a_one():
    line = '{"checks": [{"name": "a", "pass": 1}, {"name": "b", "pass": 0}]}'

    assert read_score(EvalOutput(line), "score", by_checks=True).score == 0.5


@pytest.mark.parametrize(
    ("stdout", "cause"),
    [
        ('log\n{"speed": 1,}', "line 2 of its output is not valid JSON"),
        ("{'speed': 1}", "enclosed in double quotes"),
        ('{\n  "speed": 1,\n  "p99": 2,\n}', "not valid JSON"),
        ('{"level": 30}\n{"speed": 1,5}', "line 2 of its output is not valid JSON"),
        ('{"speed": "3"}', "not a finite number but text"),
    ],
)
def test_a_score_that_cannot_be_read_is_refused_with_its_cause(stdout, cause):
    with pytest.raises(NoScore, match=cause):
        read_score(EvalOutput(stdout), "speed")


def test_checks_as_evals_really_print_them():
    checks = [
        {"name": "\x1b[32ma\x1b[0m", "pass": "True", "detail": "one\u2028two"},
        {"name": "a", "pass": False},
        {"pass": True},
    ]
    line = json.dumps({"score": 1, "checks": checks}, ensure_ascii=False)

    reading = read_score(EvalOutput(line), "score")

    named = {check.name: check.passed for check in reading.checks}
    assert named == {"a": True, "a (2)": False, "unnamed check": True}
    assert lost_checks(reading, reading, False) == []


@pytest.mark.parametrize(
    "extra", [r'{"sc\u006fre": 99}', f"METRIC {'a=1 ' * 200}score=99", '{\n"score"\n: 99\n}']
)
def test_every_line_that_is_read_as_the_score_is_counted(extra):
    reading = read_score(EvalOutput(f'{{"score": 1}}\n{extra}'), "score")

    assert (reading.score, reading.score_lines) == (99, 2)


@pytest.mark.parametrize(
    "stderr", ["[eval] 1/2: failed: a\n[eval]\x1b[0m 2/2", "[eval] 2/2 [eval] 1/2: failed: a"]
)
def test_every_summary_of_checks_is_counted(stderr):
    assert read_score(EvalOutput("1", stderr), "score").check_lines == 2
