"""Which of a pull request's failing checks are Tenet's to mend, and what those checks said."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ...github import checks
from ...github.checks import CommitCheck
from ...github.client import Refused, Repo
from ...publish.commits import without_hold
from ...records import FailedCheck
from ...store.offers import Offer
from ...text import clip, one_line
from ...workspace.git.commits import commits, people
from .served import ServedRepo

MOST_CHECKS = 4  # whose logs are read; a matrix fails many times in the same way
SUMMARY_KEPT, ANNOTATIONS_KEPT, LOG_KEPT = 1500, 3000, 5000  # characters


@dataclass(frozen=True)
class RedCi:
    served: ServedRepo
    offer: Offer
    tip: str

    @property
    def refusal(self) -> str:
        """Why nothing may be mended on this commit. Empty if it may."""
        mirror = self.served.mirror
        if self.offer.held or without_hold(mirror, self.tip) != self.tip:
            return "CI is held on this pull request. Read the change, then comment /tenet ci."
        if names := people(commits(mirror, f"{self.tip}^", self.tip, "-1")):
            return (
                f"The last commit is by {names}, and Tenet mends CI only on its own commits. "
                "Say what to change with /tenet revise."
            )
        return ""

    def failing(self, asked: bool) -> list[CommitCheck]:
        """The checks that fail here and pass on the base.

        A writer can also ask for those that have no result on the base.
        """
        failed = (check for check in self._on_tip if check.failed)
        wanted = (True, None) if asked else (True,)
        return [check for check in failed if self._passes_on_base(check) in wanted]

    @property
    def is_settled(self) -> bool:
        """Whether no more checks can join `failing`, so that one attempt sees them all."""
        return not any(check.pending and self._passes_on_base(check) for check in self._on_tip)

    def reports(self, failing: list[CommitCheck]) -> tuple[FailedCheck, ...]:
        read, rest = failing[:MOST_CHECKS], failing[MOST_CHECKS:]
        return (*map(self._report, read), *(FailedCheck(name=self._name(each)) for each in rest))

    def _report(self, check: CommitCheck) -> FailedCheck:
        """Each text is redacted before it is cut, since half of a secret would not be found."""
        logs = self._log_reader if check.is_actions_job else None
        annotations = map(self._redact, checks.annotations(self._repo, check))
        parts = (
            clip(self._redact(check.summary), SUMMARY_KEPT),
            "\n".join(one_line(each, 2000) for each in annotations)[:ANNOTATIONS_KEPT],
            self._redact(checks.log_end(logs, check))[-LOG_KEPT:] if logs else "",
        )
        return FailedCheck(
            name=self._name(check),
            output="\n\n".join(filter(None, map(str.strip, parts))),
            log_forbidden=check.is_actions_job and not logs,
        )

    def _name(self, check: CommitCheck) -> str:
        return one_line(self._redact(check.name))

    def _redact(self, text: str) -> str:
        return self.served.service.redactor(self.served.row).text(text.replace("\0", ""))

    def _passes_on_base(self, check: CommitCheck) -> bool | None:
        """None where the base has no result for it."""
        same = [each for each in self._on_base if each.name == check.name]
        if any(each.failed for each in same):
            return False
        return any(each.outcome == "success" for each in same) or None

    @cached_property
    def _on_tip(self) -> list[CommitCheck]:
        return self._checks_of(self.tip)

    @cached_property
    def _on_base(self) -> list[CommitCheck]:
        """Today's base counts too: CI usually runs on the pull request merged with it."""
        bases = {self.offer.base, self.served.base}
        return [check for base in bases for check in self._checks_of(base)]

    def _checks_of(self, commit: str) -> list[CommitCheck]:
        return checks.checks_of(self._repo, commit, self.served.app.identity["id"])

    @cached_property
    def _repo(self) -> Repo:
        return self.served.repo_with(statuses="read")

    @cached_property
    def _log_reader(self) -> Repo | None:
        """None where the installation has not granted the permission: GitHub refuses the token."""
        with suppress(Refused):
            return self.served.repo_with(actions="read")
        return None
