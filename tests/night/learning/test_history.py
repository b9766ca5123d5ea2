import json

import pytest

from tenet.night.learning.context import ContextSources
from tenet.night.learning.history import SkippedLine, read
from tenet.night.learning.tuples import BranchStatus, exported


def buffered(delta, score=200, agent="speed", **reward):
    state, action = (
        {"composite_score": score},
        {"description": "Cache it", "files_affected": ["a.py"]},
    )
    reward |= {"composite_delta": delta}
    return {
        "ts": "2026-03-11T00:09:35.790Z",
        "agent": agent,
        "state": state,
        "action": action,
        "reward": reward,
    }


def one(line, minimizers=()):
    [found] = read([json.dumps(line).encode()], minimizers)
    return found


@pytest.mark.parametrize(
    ("line", "reward"),
    [
        (buffered(50), 0.2),
        (buffered(0.05, score=0.2), 0.2),
        (buffered("50", score="200"), 0.2),
        (buffered(3, score=0), 1),
        (buffered(-50, improved=True), -0.25),
        (buffered(-50, agent="Latency"), 0.25),
        (buffered(-50, agent="latency", improved=True), 0.25),
        (buffered(50, agent="latency", improved=True), 0.25),
        (buffered(50, agent="latency", improved=False), -0.2),
        (buffered(None, quality_score=1), None),
        (buffered(float("nan")), None),
        ({"title": "R1", "summary": "Score: 250, delta: 50", "score_delta": 50}, 0.2),
        ({"title": "Add a cache", "type": "feature", "status": "complete"}, None),
        ({"agent": "b", "hint": "The checks look in src/", "timestamp": 1773187775790}, None),
    ],
)
def test_rewards_are_measured_signed_and_comparable(line, reward):
    found = one(line, {"latency"})
    assert found.reward == pytest.approx(reward)
    assert one(exported(found), {"latency"}) == found


def test_what_people_did_amends_the_reward():
    won = one(buffered(50))
    assert [won.model_copy(update={"fate": fate}).reward for fate in BranchStatus] == [
        0,
        0.2,
        0.2,
        0,
        -0.2,
    ]


def test_bad_lines_are_marked_and_untidy_ones_are_read():
    good = json.dumps(buffered(50)).encode()
    bad = [
        b"<<<<<<< HEAD",
        good[:-9],
        b"[1]",
        b"{}",
        b"[" * 100_000,
        b'{"title": "x", "ts": "soon"}',
    ]
    found = list(read([b"\xef\xbb\xbf" + good + b"\r\n", b" \r\n", *bad]))
    assert found[0] == one(buffered(50)) and all(
        isinstance(line, SkippedLine) for line in found[1:]
    )
    assert [line.number for line in found[1:]] == [3, 4, 5, 6, 7, 8]
    assert all("JSON object" in found[at].cause for at in (1, 2, 3, 5))
    assert "no description" in found[4].cause and "SOON" in found[6].cause


def test_the_context_is_bounded_and_leaves_out_clutter():
    lines = tuple(f"{n} " + "long " * 500 for n in range(100))
    readme = (
        "# Widgets\n[![CI](ci.svg)](ci)\n<!-- hidden -->Makes widgets.\n```\npip install\n```\n"
    )
    sources = ContextSources(
        readme=readme + "More. " * 9999, commits=lines, journal=lines, lessons=lines, reviews=lines
    )
    assert (
        sources.summary().startswith("Widgets Makes widgets. More.")
        and len(sources.summary()) < 5300
    )
