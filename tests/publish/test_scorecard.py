import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tenet.github.markdown import GAP
from tenet.html_comments import visible
from tenet.publish.scorecard import scorecard
from tenet.records import (
    BenchmarkTime,
    BuildReport,
    Check,
    GuardReport,
    Result,
    Review,
    Round,
    SpeedReport,
)

PIECES = [*"`*_~|\\<>[]()!#@&:$-+=\n\r ", "```", "a", "1", "1. ", "<!--", "<img src=x>", "://"]
HOSTILE = "@alice fixes #1, GH-2 and https://github.com/a/b/issues/3 ![x](//e.example/x) |\n# `"


def round_(number=1, text="Inline the loop", verdict="kept", **more):
    return Round(number=number, task=text, verdict=verdict, reason=text, before=4, after=3, **more)


def result(**more):
    fields = {"agent": "speed", "metric": "p90_ms", "direction": "minimize", "baseline": 4}
    fields |= {"stop_reason": "rounds", "base": "b" * 40, "head": "c" * 40, "final": 3}
    return Result(**fields | {"branch": "tenet/speed", "rounds": [round_()]} | more)


def saying(text):
    return result(
        metric=text,
        message=text,
        notes=[text],
        draft_reasons=[text],
        changed_tests=[text],
        earlier_commits=[text],
        review=Review(reviewed=True, findings=[text]),
        guards=[GuardReport(command=text, summary=text)],
        rounds=[round_(text=text, notes=[text], failing=[text], secondary={text: 1})],
        reproduce=text,
    )


def tokens(body):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(body)
    return [token for block in blocks for token in block.children or [block]]


def shape(body):
    return [token.type for token in tokens(body) if token.type != "text"]


def test_every_field_of_a_result_shows():
    changes = {
        "agent": "other",
        "metric": "other",
        "direction": "maximize",
        "stop_reason": "budget",
        "message": "Out of money",
        "base": "d" * 40,
        "head": "e" * 40,
        "branch": "tenet/other",
        "baseline": 9,
        "final": 1,
        "interval": (-1.5, -0.5),
        "samples": 12,
        "holdout": (7, 6),
        "unit": "s",
        "finding_counts": (16, 11),
        "cost_usd": 0.62,
        "rounds": [round_(verdict="reverted")],
        "earlier_commits": ["Cache the table"],
        "guards": [GuardReport(command="pytest", summary="12 pass")],
        "review": Review(reviewed=False),
        "notes": ["Noisy"],
        "draft_reasons": ["No test runs a.py:3."],
        "changed_tests": ["removed: test_a"],
        "changed_checks": ["The checks in test_a.py were deleted."],
        "saved_usd": 0.3,
        "speed": SpeedReport(
            total=BenchmarkTime(name="a", unit="s", before=2, after=1), peak_mb=(1, 2)
        ),
        "unconfirmed": True,
        "reproduce": "tenet check speed",
    }
    changes["build"] = BuildReport(checks=(Check(name="adds", passed=True),))
    # Questions, withdrawals and fixes get comments of their own. A draft shows by its reasons.
    for_pages = {"output", "pull_request", "publish_error"}
    elsewhere = {"questions", "draft", "withdrawal", "reproduced", *for_pages}
    assert changes.keys() == Result.model_fields.keys() - elsewhere
    usual = scorecard(result())
    assert "| p90_ms (lower is better) | 4 ms | 3 ms | -1 ms (-25.0%) |" in usual
    assert [k for k, v in changes.items() if scorecard(result(**{k: v})) == usual] == []


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
@example(HOSTILE)
@example("12. a")
def test_text_stays_text(text):
    body = scorecard(saying(text))
    assert shape(body) == shape(scorecard(saying("words")))
    prose = " ".join(token.content for token in tokens(body) if token.type == "text")
    assert not re.search(r"@\w|#\d|GH-\d|://", prose)
    assert " ".join(text.split()) in prose.replace(GAP, "")


def test_a_thousand_wordy_rounds_fit_and_the_kept_ones_stay():
    rounds = [round_(n, "<é>" * 200, "reverted") for n in range(2, 1001)]
    body = scorecard(result(rounds=[round_(), *rounds], reproduce="tenet check speed"))
    assert len(body.encode()) < 65_000
    assert "Inline the loop" in body and "don't fit here" in body and "tenet check speed" in body


def test_hidden_comments_are_not_part_of_a_task():
    assert visible("a<!-- x\r\ny -->b\r\nc<!-- never closed") == "ab\nc"
