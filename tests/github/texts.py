"""Every text that Tenet posts, with realistic values.

To read them as GitHub would show them: python -m tests.github.texts > texts.html
"""

from datetime import UTC, datetime
from types import SimpleNamespace as Values

from markdown_it import MarkdownIt

from tenet.github.markdown import render
from tenet.github.writes.pull import PullRequest
from tenet.github.writes.replies import ReplyTarget
from tenet.night.nights import Night, NightRequest, StepResult
from tenet.night.outcomes import RunOutcome
from tenet.night.report import NightReport, Scorecard, ScorecardLine
from tenet.publish.scorecard import figures, outcome, scorecard
from tenet.records import (
    AMENDMENTS,
    BenchmarkTime,
    BuildReport,
    Check,
    GuardReport,
    Result,
    Review,
    Round,
    SpeedReport,
)
from tenet.service import dashboard
from tenet.service.attention import Attention, HeldGain, HoldReason, PullToReview, StuckBuild
from tenet.service.commands import VERBS
from tenet.store.offers import Offer
from tests.github.answer_texts import answer_texts
from tests.github.repair_texts import repair_texts

BASE, HEAD = "3f9c2a7d41be" * 3, "b81e05c97a24" * 3
PAGE = "https://tenet.example/repos/acme/shop/runs"
ERROR = "Setup failed: `pip install -e .` exited with 1: No matching distribution for lxml==9.9"
QUESTIONS = ("Should an empty cart cost 0, or raise an error?", "Which currencies must work?")
CHECKS = (Check(name="adds VAT", passed=True), Check(name="rounds half up", passed=False))
KEPT = Round(
    number=1,
    task="Cache the tax table",
    verdict="kept",
    reason="improves the score",
    before=412.3,
    after=371.0,
    cost_usd=0.21,
    seconds=48,
    files=("shop/tax.py",),
)
REVERTED = KEPT.replace(
    number=2, task="Skip validation", verdict="reverted", reason="breaks 2 tests", after=None
)
GAIN = Result(
    agent="speed",
    metric="p90_ms",
    direction="minimize",
    stop_reason="rounds",
    base=BASE,
    head=HEAD,
    branch="tenet/speed",
    baseline=412.3,
    final=371.0,
    interval=(-52.1, -30.4),
    samples=12,
    holdout=(398.0, 366.0),
    cost_usd=0.43,
    rounds=(KEPT, REVERTED),
    guards=(GuardReport(command="pytest", summary="212 pass"),),
    review=Review(reviewed=True),
    reproduce="tenet check speed",
)
TIME = BenchmarkTime(name="python bench.py", unit="ms", before=412, after=371, interval=(-52, -30))
FASTER = GAIN.replace(
    metric="time",
    unit="ms",
    speed=SpeedReport(
        total=TIME,
        peak_mb=(28, 23),
        why="The tax table is read once.",
        behaviour=("The workload gives the base's exit status and output (6 lines).",),
        sources={"bench.py": "print(total(CART))\n"},
    ),
)
NO_GAIN = GAIN.replace(branch=None, rounds=(REVERTED,), message="No round brought a gain.")
PARTIAL = GAIN.replace(
    agent="issue-12",
    interval=None,
    build=BuildReport(checks=CHECKS, held_out=CHECKS[:1], left=("rounds half up",)),
    changed_tests=("edited: tests/test_cart.py: test_total",),
    changed_checks=("The checks in tests/test_vat.py were measured as the branch has them.",),
).as_draft("The build is not complete: rounds half up.")
AMENDING = Values(rounds=2, base_branch="main", branch_tip=HEAD)
OFFER = Offer(agent="speed", branch="tenet/speed", state="open", run_id=7, base=BASE, head=HEAD)


def board():
    attention = Attention(
        pulls=[
            PullToReview(31, OFFER, outcome(GAIN)),
            PullToReview(33, OFFER.replace(issue=12, draft=True, held=True), outcome(PARTIAL)),
        ],
        gains=[
            HeldGain(OFFER.replace(agent="tests"), "91.2% → 91.5% covered", HoldReason.SMALL, ""),
            HeldGain(OFFER.replace(agent="lint"), "16 → 9 findings", HoldReason.TOO_MANY_OPEN, ""),
        ],
        builds=[StuckBuild(14, 8, (), ERROR), StuckBuild(15, 9, QUESTIONS, "")],
    )
    steps = {"tuples": StepResult(ok=True, text="0 new tuples")}
    steps["linear"] = StepResult(ok=False, text="Linear answered 502: Bad Gateway.")
    night = Night(order=NightRequest(), steps=steps, skipped={"docs": "the deadline came first"})
    line = ScorecardLine(agent="speed", rounds=8, kept=2, signal=True, gain=41.3, cost_usd=1.9)
    began = datetime(2027, 1, 2, 2, tzinfo=UTC)
    return render(
        "dashboard.md",
        attention=attention,
        facts=dashboard.RepositoryFacts(agents=("lint", "speed", "tests"), runs_url=PAGE),
        most_open=3,
        box=dashboard.box_label,
        outcome=outcome,
        last=dashboard.EndedNight(NightReport(night, {7: GAIN}, {7: RunOutcome.OPEN}), began, ""),
        card=Scorecard(agents=(line,), rounds=8, kept=2, keep_rate=0.25, cost_usd=1.9),
    )


def delivered(asked_on, **more):
    fields = {"branch": "tenet/speed", "head": HEAD, "base_branch": "main", "body": ""}
    reply_to = ReplyTarget(name="request", issue=asked_on)
    pull = PullRequest(title=KEPT.task, scorecard="card", reply_to=reply_to, **fields, **more)
    return render("delivered.md", pull=pull, number=31, closed=False)


def pull(result, **values):
    parts = [Values(heading="", text="`total()` read the tax table from disk on every call.")]
    noticed = ["`Cart.add` accepts a negative count."]
    shared = {"parts": parts, "noticed": noticed, "outcome": outcome(result)}
    return render("pull.md", result=result, **shared, **values)


def progress():
    running = {"plan": Values(rounds=5, base=BASE), "checks": CHECKS, "done": 2, "page": PAGE}
    return render(
        "progress.md", agent="speed", action="run", shown=GAIN.rounds, **running, **figures(GAIN)
    )


def score():
    found = Values(before=412.337, after=371.02, interval=(-52.1, -30.4))
    found.outcome = Values(name="BETTER")
    scores = [
        Values(agent="speed", metric="p90_ms", found=found, problem="", guards=["pytest: 9 pass"]),
        Values(agent="lint", metric="findings", found=None, problem=ERROR, guards=[]),
    ]
    it = Values(head=HEAD, base=BASE, evals=BASE, fork=True, left_out=["pyproject.toml"])
    return render("score.md", it=it, scores=scores)


def setting_up():
    step = Values(role=Values(value="guards"), command="pytest", source="ci.yml")
    left = Values(command="make e2e", source="ci.yml", why="it needs Docker")
    recipe = Values(note="", steps=[step], left_out=[left], by_model=False, doubts=[ERROR])
    project = Values(recipe=recipe, workdir=".", known_language=True, to_add="", file="config.toml")
    found = Values(base=Values(score=91.2), sigma=None)
    cost = Values(expected_usd=1.5, most_usd=15)
    onboarding = render(
        "onboarding.md",
        trials=[Values(name="tests", metric="coverage", found=found, headroom=8.8, notes=[])],
        base=BASE,
        night=Values(of=lambda name: cost, total=cost, agents=["tests"], method=""),
        doubts=[ERROR],
        projects=[project],
        schedule=Values(schedule="0 2 * * *", timezone="UTC"),
        when="at 02:00",
        most_open=3,
        offers=[],
        notes=[],
    )
    setup = [render(name, projects=[project]) for name in ("setup.md", "setup_same.md")]
    return [onboarding, *setup]


def texts():
    held = render("held.md", outsider=True, command="")
    asked = ReplyTarget(name="request", issue=12)
    return [
        board(),
        render("tick_refused.md", refused={"Run `speed` now": "Tenet is paused."}),
        render("gain_released.md", agent="lint"),
        pull(GAIN, file=".tenet/agents/speed.toml", issue=None, held=""),
        pull(PARTIAL, file="", issue=12, held=held),
        *(scorecard(result, PAGE) for result in (GAIN, FASTER, NO_GAIN, PARTIAL)),
        render("progress.md", agent="speed", action="run", plan=None),
        progress(),
        *(render("progress.md", agent="speed", action=it, plan=AMENDING) for it in AMENDMENTS[2:]),
        render("progress.md", agent="speed", action="revise", plan=AMENDING),
        delivered(12),
        delivered(31),
        delivered(12, completes=True, checklist="- [x] adds VAT"),
        delivered(12, draft=True, checklist="- [x] adds VAT"),
        delivered(12, partial=True, checklist=render("built.md", result=PARTIAL)),
        delivered(12, gained=False),
        score(),
        asked.failed("Tenet could not run speed", ERROR)[0].body,
        render("questions.md", questions=QUESTIONS),
        render("help.md", verbs=VERBS),
        render("stopped.md", why="alice closed its pull request.", kept=True),
        render("unmerged.md", message="At least 1 approving review is required."),
        render("refused_write.md", message="GitHub answered with 403.", page=PAGE),
        render("unread.md", notes=["The image a.png was not read: it is too large."]),
        *repair_texts(GAIN, PAGE),
        *answer_texts(GAIN),
        render("linear.md", result=PARTIAL, url="https://github.com/acme/shop/pull/33"),
        render("linear.md", result=NO_GAIN.replace(questions=QUESTIONS), url=None),
        *setting_up(),
    ]


if __name__ == "__main__":
    markdown = MarkdownIt("commonmark", {"breaks": True}).enable("table")
    print("<meta charset=utf-8><style>body{font:14px/1.5 sans-serif} td,th{padding:2px 10px}")
    print("article{border:1px solid #ccc;margin:12px;padding:0 12px;max-width:800px}</style>")
    print(*(f"<article>{markdown.render(text)}</article>" for text in texts()), sep="\n")
