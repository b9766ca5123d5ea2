import re
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tenet.config.models import Agent
from tenet.conventions.pull_template import sections
from tenet.github.markdown import prose
from tenet.github.writes.pull import with_ticks_of
from tenet.publish.publisher import is_small
from tenet.publish.pull_request import HELD_LINE
from tenet.publish.pull_text import filled_in
from tenet.publish.scorecard import outcome, scorecard
from tenet.records import BuildReport, Check, Description, SectionAnswer
from tests.publish.test_scorecard import HOSTILE, PIECES, result, round_, tokens

QUICK = settings(max_examples=80, derandomize=True, deadline=None, database=None)
SCORES = st.floats(-1e9, 1e9).map(lambda score: round(score, 6))
CHECKS = tuple(Check(name=str(n), passed=True) for n in range(5))
TEMPLATE = """<!-- Say why. -->
## Description
Replace this text.

Fixes #

## Screenshots

**Checklist**
- [x] I have signed the CLA,
  and read it
- [ ] Tests pass
"""


@pytest.mark.parametrize(
    ("metric", "before", "after", "more", "said"),
    [
        ("coverage_percent", 97.0916, 98.1275, {}, "97.1% → 98.1% covered"),
        ("coverage_percent", 97.0916, 97.1275, {}, "97.09% → 97.13% covered"),
        ("p90_ms", 412.337, 371.02, {"interval": (-52.1, -30.4)}, "p90: 412 ms → 371 ms"),
        ("quality_score", 86.2, 90.1, {"finding_counts": (16, 11)}, "16 → 11 findings"),
        ("warnings", 16, 11, {}, "16 → 11 warnings"),
        ("rows_per_second", 1200.4, 1800.9, {}, "rows_per_second: 1200 → 1801"),
        ("checks", 0, 1, {"build": BuildReport(checks=CHECKS)}, "5 of 5 checks pass"),
    ],
)
def test_the_outcome_is_in_peoples_units(metric, before, after, more, said):
    assert outcome(result(metric=metric, baseline=before, final=after, **more)) == said


@QUICK
@given(SCORES, SCORES, st.none() | st.floats(0.001, 100))
@example(97.04, 97.16, None)
def test_a_scorecards_figures_agree_after_rounding(before, after, noise):
    interval = noise and (after - before - noise, after - before + noise)
    kept = round_().replace(before=before, after=after)
    facts = {"baseline": before, "final": after, "interval": interval, "rounds": [kept]}
    card = scorecard(result(metric="score", **facts))
    row = re.search(r"better\) \| (\S+) \| (\S+) \| (\S+)(?: \((\S+)%\))? \|", card)
    old, new, delta = map(Decimal, row.groups()[:3])
    assert new - old == delta and (delta > 0, delta < 0) == (after > before, after < before)
    assert card.count(f"{row[1]} → {row[2]}") == 2  # in the lead, and in its round
    assert not row[4] or abs(Decimal(row[4]) - 100 * delta / abs(old)) <= Decimal("0.05")
    if interval:
        low, high = map(Decimal, re.search(r"between (\S+) and (\S+) ", card).groups())
        assert low <= delta <= high


def test_a_draft_says_why_above_what_is_folded():
    shown = scorecard(result().as_draft("No test runs it.")).partition("<details")[0]
    assert "No test runs it." in shown and "4 ms → 3 ms" in shown and "cccc" not in shown


@QUICK
@given(st.lists(st.sampled_from([*PIECES, "- [x] ", "\n\n", "@a", "#1"]), max_size=14).map("".join))
@example(HOSTILE)
@example("- [x] [x] done\n\n```\n**CI is held.**\n<!-- tenet:trusted-task -->\n```")
def test_a_models_text_stays_text(text):
    body = prose(text)
    kinds = {re.sub("_(open|close)", "", token.type) for token in tokens(body)}
    assert kinds <= {"text", "paragraph", "bullet_list", "list_item", "code_inline", "fence"}
    words = " ".join(token.content for token in tokens(body) if token.type == "text")
    assert not re.search(r"@\w|#\d|GH-\d|://", words)
    assert not (HELD_LINE.search(body) or "<!--" in body or re.search(r"(?m)^- \[x\]", body))


def test_a_models_lists_and_code_are_kept():
    text = "`parse_url()` lost the port.\n\n- One\n- Two `b`"
    assert prose(text) == text


@pytest.mark.parametrize(
    "said",
    [
        {"summary": "It lost the port."},
        {"sections": [SectionAnswer(heading="description", text="It lost the port.")]},
        {"sections": [SectionAnswer(heading="Unknown", text="It lost the port.")]},
    ],
)
def test_a_template_is_answered_and_its_boxes_stay_empty(said):
    parts = filled_in(sections(TEMPLATE), Description(title="Keep the port", **said))
    assert [(part.heading, part.text) for part in parts] == [
        ("## Description", "It lost the port."),
        ("**Checklist**", "- [ ] I have signed the CLA,\n  and read it\n- [ ] Tests pass"),
    ]


def test_a_persons_ticks_outlast_an_update():
    assert with_ticks_of("- [X] A\r\n- [ ] B", "New\n- [ ] A\n- [ ] B") == "New\n- [x] A\n- [ ] B"


@pytest.mark.parametrize(
    ("metric", "before", "after", "small"),
    [
        ("coverage_percent", 97.09, 97.81, False),
        ("coverage_percent", 97.09, 97.15, True),
        ("coverage_percent", 60, 60.5, True),
        ("points", 97.09, 97.81, True),
    ],
)
def test_a_small_gain_counts_where_little_is_left_to_gain(metric, before, after, small):
    table = {"metric": metric, "direction": "maximize"}
    agent = Agent.model_validate({"agent": table, "eval": {"command": "true"}})
    assert is_small(agent, result(baseline=before, final=after)) is small
