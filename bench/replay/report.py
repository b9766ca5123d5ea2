"""The replay's figures, its misses, and whether it meets the targets."""

from dataclasses import dataclass

from .trial import Outcome
from .truth import Truth

LEAST_KEPT, LEAST_READY = 0.95, 0.80
COLUMNS = ("Project", "Commits", "Kept", "No draft", "Twins failing", "Run", "Delivered", "CPU")


@dataclass(frozen=True)
class Case:
    truth: Truth
    commit: Outcome
    twin: Outcome | None  # none if it passes the project's tests, or twins are skipped


def show(cases: list[Case]) -> None:
    print(_row(*COLUMNS), "|---" * len(COLUMNS) + "|", sep="\n")
    for name in dict.fromkeys(case.commit.project for case in cases):
        print(_figures(name, [case for case in cases if case.commit.project == name]))
    print(_figures("All", cases), end="\n\n")
    for case in cases:
        if not case.commit.ready:
            print(_miss("Draft" if case.commit.kept else "Not kept", case.commit))
        if case.twin and case.twin.delivered:
            print(_miss(f"Twin delivered ({case.truth.fault})", case.twin))
        elif case.twin and case.twin.verdict == "no round":
            print(_miss("Twin never judged", case.twin))


def missed_targets(cases: list[Case]) -> list[str]:
    kept = sum(case.commit.kept for case in cases) / len(cases)
    ready = sum(case.commit.ready for case in cases) / len(cases)
    delivered = any(case.twin and case.twin.delivered for case in cases)
    targets = {
        f"at least {LEAST_KEPT:.0%} kept": kept >= LEAST_KEPT,
        f"at least {LEAST_READY:.0%} no draft": ready >= LEAST_READY,
        "no failing twin delivered": not delivered,
    }
    return [target for target, met in targets.items() if not met]


def _figures(name: str, cases: list[Case]) -> str:
    commits, twins = [case.commit for case in cases], [case.twin for case in cases if case.twin]
    counts = sum(commit.kept for commit in commits), sum(commit.ready for commit in commits)
    return _row(
        name,
        len(cases),
        *(f"{count} ({count / len(cases):.0%})" for count in counts),
        sum(case.truth.twin_fails for case in cases),
        len(twins),
        sum(twin.delivered for twin in twins),
        f"{sum(outcome.cpu_seconds for outcome in commits + twins):.0f} s",
    )


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _miss(what: str, outcome: Outcome) -> str:
    reason = " ".join(outcome.reason.split())
    return f"{what}: {outcome.project}:{outcome.commit[:8]}, {outcome.verdict}: {reason}"
