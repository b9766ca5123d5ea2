"""What Tenet delivered for each issue, against the project's own checks and the human fix."""

import json
import statistics
from dataclasses import dataclass

from tenet.records import ChangeKind

from ..projects import run
from . import ClosedIssue
from .attempt import delivered_commit
from .project_ci import ProjectCI

COLUMNS = ("Issue", "Kind", "Delivered", "Checks", "On the base", "Upstream's tests", "Lines")
OUTCOMES = {True: "pass", False: "FAIL", None: "none"}


@dataclass(frozen=True)
class JudgedBranch:
    ready: bool
    failing: list[str]
    passes_upstream: bool | None
    lines: int


def validate(issue: ClosedIssue) -> bool:
    """Whether the commands can judge: the fix passes them all, and new behaviour fails before."""
    ci, base = ProjectCI.of(issue), issue.base()
    on_base, tests_on_base = ci.failing_checks(base), ci.passes_upstream_tests(base)
    on_fix, tests_on_fix = ci.failing_checks(issue.fix), ci.passes_upstream_tests(issue.fix)
    print(
        f"{issue.name}: checks on the base {summary(on_base)}, on the fix {summary(on_fix)};",
        f"its tests on the base {OUTCOMES[tests_on_base]}, on the fix {OUTCOMES[tests_on_fix]}",
        flush=True,
    )
    proves_nothing = tests_on_base and ChangeKind(issue.kind).changes_behaviour
    return not on_fix and tests_on_fix is not False and not proves_nothing


def judge(issues: list[ClosedIssue]) -> None:
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    delivered = []
    for issue in issues:
        if delivery := measure(issue):
            delivered.append((issue, delivery))
        print(f"| {' | '.join(row(issue, delivery))} |", flush=True)
    clean = sum(not delivery.failing for _, delivery in delivered)
    passing = sum(bool(delivery.passes_upstream) for _, delivery in delivered)
    print(f"\n{clean} of {len(issues)} pass the project's own checks.")
    print(f"{passing} of {sum(bool(i.tests) for i in issues)} with upstream tests pass those.")
    if wrong := [i.name for i, d in delivered if d.ready and d.passes_upstream is False]:
        print(f"Called ready, but failing upstream's tests: {', '.join(wrong)}.")
    if ratios := [d.lines / lines_changed(i, i.fix) for i, d in delivered]:
        print(f"The median diff is {statistics.median(ratios):.2f} times the human one.")


def measure(issue: ClosedIssue) -> JudgedBranch | None:
    checkout = issue.run_folder / "checkout"
    if not checkout.exists() or not (tip := delivered_commit(issue)):
        return None
    run(["git", "fetch", "-q", "--no-tags", checkout, tip], issue.upstream())
    ci, result = ProjectCI.of(issue), (issue.run_folder / "result.json").read_text()
    ready = json.loads(result or "{}").get("draft") is False
    failing, upstream = ci.failing_checks(tip), ci.passes_upstream_tests(tip)
    return JudgedBranch(ready, failing, upstream, lines_changed(issue, tip))


def row(issue: ClosedIssue, delivery: JudgedBranch | None) -> list[str]:
    if delivery is None:
        state = "nothing" if issue.run_folder.exists() else "not run"
        return [issue.name, issue.kind, state, "", "", "", ""]
    human = lines_changed(issue, issue.fix)
    return [
        *(issue.name, issue.kind, "ready" if delivery.ready else "draft"),
        summary(delivery.failing),
        summary(ProjectCI.of(issue).failing_checks(issue.base())),
        OUTCOMES[delivery.passes_upstream],
        f"{delivery.lines} against {human} ({delivery.lines / human:.2f})",
    ]


def summary(failing: list[str]) -> str:
    return f"FAIL ({', '.join(failing)})" if failing else "pass"


def lines_changed(issue: ClosedIssue, commit: str) -> int:
    """Added plus removed lines. A lock file is generated, so it counts on neither side."""
    command = ["git", "diff", "--numstat", issue.base(), commit, "--", ":!package-lock.json"]
    rows = run(command, issue.upstream()).splitlines()
    return sum(int(count) for line in rows for count in line.split()[:2] if count.isdigit())
