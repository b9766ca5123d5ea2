"""What a run is made of. These are stored as JSON, so a new field needs a default."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from .config.models import Agent, Direction


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def replace(self, **changes: object) -> Self:
        """A copy with these fields changed."""
        assert changes.keys() <= type(self).model_fields.keys(), changes.keys()
        return self.model_copy(update=changes)


class Cap(Record):
    """A budget that several runs share."""

    scope: str  # its row in the ledger
    name: str
    usd: float


class NightContext(Record):
    """A run's part in a night."""

    night_id: int
    deadline: float
    caps: tuple[Cap, ...]
    position: int | None = None  # in the night's planned runs; None for a build from the backlog
    batch: bool = False  # its requests go through Message Batches


class Action(StrEnum):
    RUN = "run"
    MORE = "more"
    REVISE = "revise"
    DROP = "drop"
    REBASE = "rebase"
    FIX = "fix"
    SCORE = "score"
    CI = "ci"
    SETUP = "setup"
    ASK = "ask"


REPAIRS = (Action.REBASE, Action.FIX)  # Tenet also starts these unasked
AMENDMENTS = (Action.REVISE, Action.DROP, *REPAIRS)  # these change what was offered


class ReviewComment(Record):
    """A comment that asks for a revision, and is answered where it stands."""

    text: str
    thread: int | None = None  # the first comment of its inline thread; None in the conversation


class RequestDetails(Record):
    """What a request says beyond its agent and its task."""

    action: Action = Action.RUN
    pull: int | None = None  # the pull request that it is about
    head: str = ""  # where that stood when the writer asked
    text: str = ""  # what to revise
    comments: tuple[ReviewComment, ...] = ()  # the same, comment by comment
    round: int = 0  # which to drop
    label: str = ""  # that started it, and whose removal ends it
    outsider: bool = False  # someone without write access wrote part of the task


class LinkedIssue(Record):
    """An issue or a pull request that a task refers to."""

    number: int
    kind: str  # such as "closed pull request"
    text: str


class AttachedImage(Record):
    source: str  # its address in the task
    media_type: str
    data: str  # in Base64


class IssueContext(Record):
    """What came with an issue beyond its text, as it was when the run was asked for."""

    number: int | None = None
    linked: tuple[LinkedIssue, ...] = ()
    images: tuple[AttachedImage, ...] = ()
    notes: tuple[str, ...] = ()  # what was left out, and why


class Question(Record):
    """A writer's comment that a small model reads."""

    text: str
    run_id: int  # the run that it is about
    is_command: bool = False  # `/tenet ask`, which is answered whatever it says
    addressed: bool = False  # it names Tenet, so a question in it is for Tenet
    work: "Request | None" = None  # what starts if the comment calls for it

    @property
    def resumes(self) -> bool:
        """Whether a build waits for this comment to answer its questions."""
        return bool(self.work and self.work.from_spec)


class Request(Record):
    """What a person asked for."""

    agent: str
    rounds: int | None = None
    budget_usd: float | None = None
    task: str = ""
    issue: int | None = None
    sender: str = ""
    night_context: NightContext | None = None
    steer: RequestDetails = RequestDetails()
    from_spec: bool = False  # the agent and its checks are yet to be written
    discussion: str = ""  # what writers added to the task
    context: IssueContext = IssueContext()
    question: Question | None = None
    speed_target: str = ""  # what to make faster, for an agent that is yet to be written

    @property
    def is_upkeep(self) -> bool:
        """A rebase or a fix that nobody asked for."""
        return self.steer.action in REPAIRS and not self.sender

    @property
    def spec(self) -> str:
        return f"{self.task}\n\n{self.discussion}".strip()


class FailedCheck(Record):
    """One of the repository's own checks that fails on a pull request."""

    name: str
    output: str = ""  # its summary, annotations and the end of its log: untrusted, and redacted
    log_forbidden: bool = False  # the installation does not let Tenet read it


class Plan(Record):
    """Everything that a run depends on, frozen when it starts."""

    agent: Agent
    rounds: int
    budget_usd: float
    task: str
    base: str
    base_branch: str
    start: str  # the base, plus the unmerged commits of earlier runs
    eval_commit: str  # whose eval files judge every candidate
    branch: str
    branch_tip: str | None  # where the branch stood: it is moved only if it still stands there
    notes: tuple[str, ...] = ()
    failures: tuple[FailedCheck, ...] = ()  # what a fix is to mend


class Check(Record):
    name: str
    passed: bool
    detail: str = ""
    group: str = ""


class Reading(Record):
    """What one run of an eval said."""

    score: float
    unit: str = ""
    secondary: dict[str, float] = {}
    checks: tuple[Check, ...] = ()
    total_checks: int | None = None  # 0 where only failures are named; None without checks
    output: str = ""
    score_key: str = ""  # empty for a bare number
    score_lines: int = 1
    score_mentions: int = 1  # also those inside a line, or inside another object
    lines_after_score: int = 0  # that name the score, and could not be read
    score_shape: str = ""  # the form and the keys of its record; a bare number as it was printed
    check_lines: int | None = None
    stages: dict[str, int] = {}  # each stage of a pipe that ran, and how many times it failed

    @property
    def failing(self) -> tuple[str, ...]:
        return tuple(check.name for check in self.checks if not check.passed)


class Pattern(StrEnum):
    STALLED = "stalled"
    FILENAME_MISMATCH = "filename_mismatch"
    REPEATED_REVERTS = "repeated_reverts"


class Finding(Record):
    """What the supervisor saw after a round."""

    pattern: Pattern
    text: str


class Dispute(Record):
    """The builder's word that a check is wrong."""

    check: str
    reason: str


class RequestReport(Record):
    """The coder's word on one thing that a revision asks for."""

    comment: int  # counted from 1
    request: str
    done: bool
    explanation: str
    file: str = ""
    line: str = ""  # that it says it added to that file, or removed
    in_diff: bool = False  # the kept commit bears that out


class Round(Record):
    number: int
    task: str
    verdict: Literal["kept", "reverted"]
    reason: str
    before: float
    after: float | None = None  # None where the change was refused before it had a score
    interval: tuple[float, float] | None = None
    before_samples: tuple[float, ...] = ()
    after_samples: tuple[float, ...] = ()
    secondary: dict[str, float] = {}
    failing: tuple[str, ...] = ()
    commit: str | None = None
    provisional: bool = False  # it was kept on one run of the eval, or on some of the tests
    new_tests_only: bool = False  # it was kept without a run of the existing tests
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # for the scorecard
    focus: tuple[str, ...] = ()  # the checks that it was about
    checks: tuple[Check, ...] = ()  # of a build, as they stood on its change
    findings: tuple[Finding, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    reports: tuple[RequestReport, ...] = ()
    idea: str = ""  # what the policy head chose, if it did
    files_digest: str = ""  # a digest of its files as they were before it
    turns: int = 0
    cost_usd: float = 0
    saved_usd: float = 0  # what the same tokens would have cost more at the live price
    seconds: float = 0  # without the time that it waited for batches

    @property
    def kept(self) -> bool:
        return self.verdict == "kept"


class StopReason(StrEnum):
    ROUNDS = "rounds"
    COMPLETE = "complete"
    CEILING = "ceiling"
    BUDGET = "budget"
    GAVE_UP = "gave_up"
    CANCELLED = "cancelled"
    ERROR = "error"


class GuardReport(Record):
    command: str
    summary: str
    changed_tests: tuple[str, ...] = ()  # the base's tests that a build or a revision changed
    removed_tests: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # each makes the pull request a draft


class SectionAnswer(Record):
    heading: str  # in the repository's pull request template
    text: str


class Description(Record):
    """What a pull request says about its change."""

    title: str
    change_type: str = ""  # as in a conventional commit
    summary: str = ""  # the cause and the change
    sections: tuple[SectionAnswer, ...] = ()
    noticed: tuple[str, ...] = ()  # what the coder saw and left
    commits: tuple[str, ...] = ()  # the fingerprints of those that it describes


class Review(Record):
    """A second model's reading of the delivered diff."""

    reviewed: bool
    findings: tuple[str, ...] = ()
    description: Description | None = None


class ChangeKind(StrEnum):
    """What a spec asks for. The last four change no behaviour."""

    FEATURE = "feature"
    BUG = "bug"
    DOCS = "docs"
    REFACTOR = "refactor"  # a rename too
    DEPENDENCY = "dependency"
    SETTINGS = "settings"

    @property
    def changes_behaviour(self) -> bool:
        return self in (ChangeKind.FEATURE, ChangeKind.BUG)


class BuildReport(Record):
    checks: tuple[Check, ...]
    kind: ChangeKind = ChangeKind.FEATURE
    held_out: tuple[Check, ...] = ()
    left: tuple[str, ...] = ()  # what keeps it from being complete


class BenchmarkTime(Record):
    name: str
    unit: str
    before: float
    after: float
    interval: tuple[float, float] | None = None  # 95%, of after - before


class SpeedReport(Record):
    """The evidence of the built-in `speed`."""

    total: BenchmarkTime
    benchmarks: tuple[BenchmarkTime, ...] = ()
    peak_mb: tuple[float, float]  # before and after
    holdout: BenchmarkTime | None = None
    target: str = ""  # what `tenet speed` was asked for, if the agent has no file
    harness: str = ""  # the benchmark tool that took the times, where Tenet could not
    why: str = ""  # it is faster
    behaviour: tuple[str, ...] = ()  # what was compared with the base, a sentence each
    sources: dict[str, str] = {}  # the workload's files that the repository does not have


class Withdrawal(StrEnum):
    """Why Tenet closes a pull request of its own."""

    BASE_HAS_GAIN = "base_has_gain"
    ATTEMPT_FAILED = "attempt_failed"  # to resolve a conflict
    NO_GAIN = "no_gain"


class Result(Record):
    """A finished run. `branch` is set only where a gain was confirmed, on exactly `head`."""

    agent: str
    metric: str
    direction: Direction
    stop_reason: StopReason
    message: str = ""  # why it stopped early, or why nothing is delivered
    base: str
    head: str
    branch: str | None = None
    baseline: float | None = None
    final: float | None = None
    interval: tuple[float, float] | None = None  # 95%, of final - baseline, for a noisy eval
    samples: int = 0  # of each side, behind the confirmed figure
    holdout: tuple[float, float] | None = None
    unit: str = ""  # of the score, where the eval names one
    finding_counts: tuple[int, int] | None = None  # before and after, behind a quality score
    cost_usd: float = 0
    saved_usd: float = 0  # what the same tokens would have cost more at the live price
    rounds: tuple[Round, ...] = ()
    earlier_commits: tuple[str, ...] = ()  # subjects of what earlier runs left on the branch
    guards: tuple[GuardReport, ...] = ()
    review: Review | None = None
    notes: tuple[str, ...] = ()
    draft: bool = False
    draft_reasons: tuple[str, ...] = ()  # a sentence each
    changed_tests: tuple[str, ...] = ()  # the base's tests that a build or a revision altered
    changed_checks: tuple[str, ...] = ()  # what became of a build's checks on the branch
    unconfirmed: bool = False  # `head` holds kept rounds, and the run ended before confirming them
    reproduce: str = ""
    build: BuildReport | None = None
    speed: SpeedReport | None = None
    questions: tuple[str, ...] = ()  # about a spec that is too vague to check
    withdrawal: Withdrawal | None = None
    reproduced: tuple[str, ...] = ()  # CI's commands whose failure a fix saw in the sandbox
    output: str = ""  # of the guard or the eval, where the gain was not confirmed
    # The CLI sets these two. The service has them in the run's ticket and in the outbox.
    pull_request: str | None = None  # its URL
    publish_error: str = ""

    def as_draft(self, *reasons: str) -> Self:
        """A draft for these reasons too, if there are any."""
        all_reasons = tuple(dict.fromkeys([*self.draft_reasons, *filter(None, reasons)]))
        return self.replace(draft=self.draft or bool(all_reasons), draft_reasons=all_reasons)

    def reviewed(self, review: Review | None) -> Self:
        """A finding makes a delivery a draft, and so does a review that did not happen."""
        result = self.replace(review=review)
        if not (self.branch and review):
            return result
        if not review.reviewed:
            return result.as_draft("The diff was not reviewed by a second model.")
        return result.as_draft(*(f"The review found: {finding}" for finding in review.findings))

    @property
    def completes(self) -> bool:
        """Whether merging it settles the issue."""
        return bool(self.branch and self.build and not self.draft)

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(each.text for round in self.rounds for each in round.findings))

    @property
    def disputes(self) -> list[Dispute]:
        return [dispute for round in self.rounds for dispute in round.disputes]
