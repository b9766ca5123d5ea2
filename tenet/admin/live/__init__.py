"""`tenet doctor --live`: each kind of call that Tenet depends on, against the real services."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import select

from ...service.context import Service
from ...settings import Settings
from ...stop import Interruption, Stop
from ...store.allowance import Allowance
from ...store.tables import RepositoryRow
from ...text import dollars, listing, one_line
from ..doctor import Diagnosis, Outcome, Severity
from .github import GitHubChecks
from .model import ModelChecks
from .steps import NotTried, Trial, cause_of

CAP_USD = 0.10
INTERRUPTED = "Not tried to the end: it was interrupted."


@dataclass(frozen=True)
class LiveCheck:
    name: str
    run: Callable[[], str]
    needs: str = ""  # the check that must have passed


def examine_live(
    service: Service, repository: str, stop: Stop, show: Callable[[Diagnosis], object]
) -> bool:
    """Show each result as it comes, then clean up. Returns False if it was interrupted."""
    trial, money = Trial(stop), Allowance(service.store, CAP_USD)
    github = GitHubChecks(service, repository, trial)
    model = ModelChecks(lambda: _settings(service, github), money, trial)
    passed, interrupted = {""}, False
    try:
        for check in _checks(github, model):
            try:
                outcome = (
                    (Severity.SKIPPED, INTERRUPTED) if interrupted else _run(check, passed, stop)
                )
            except Interruption:
                outcome, interrupted = (Severity.SKIPPED, INTERRUPTED), True
            show(Diagnosis(check.name, *outcome))
    finally:
        state, said = _clean_up(trial)
        show(Diagnosis("Clean-up", state, f"{said} Spent at most {dollars(sum(money.charges))}."))
    return not interrupted


def _checks(github: GitHubChecks, model: ModelChecks) -> list[LiveCheck]:
    return [
        LiveCheck("Token scopes", github.token_scopes),
        LiveCheck("Push", github.push, needs="Token scopes"),
        LiveCheck("Signed commit", github.signed_commit, needs="Push"),
        LiveCheck("Pull request", github.pull_request, needs="Push"),
        LiveCheck("Draft and ready", github.draft_and_ready, needs="Pull request"),
        LiveCheck("Comment", github.comment, needs="Pull request"),
        LiveCheck("Reaction", github.reaction, needs="Comment"),
        LiveCheck("Check run", github.check_run, needs="Push"),
        LiveCheck("Webhook", github.webhook, needs="Pull request"),
        LiveCheck("Two turns", model.two_turns),
        LiveCheck("Batch", model.batch),
    ]


def _run(check: LiveCheck, passed: set[str], stop: Stop) -> Outcome:
    try:
        with stop.allowed():  # a Ctrl-C that came during a write takes effect here
            if check.needs not in passed:
                raise NotTried(f'"{check.needs}" did not pass.')
        said = check.run()
    except NotTried as reason:
        return Severity.SKIPPED, f"Not tried: {reason}"
    except Exception as error:
        return Severity.FAILED, one_line(cause_of(error), 1000)
    passed.add(check.name)
    return Severity.OK, said


def _clean_up(trial: Trial) -> Outcome:
    faults = []
    for what, remove in reversed(trial.removals.items()):
        try:
            remove()
        except Exception as error:
            faults.append(f"Could not remove {what}: {one_line(cause_of(error), 500)}")
    lasting = [f"GitHub keeps {listing(trial.lasting)}."] if trial.lasting else []
    rest = "Nothing else is left." if faults or lasting else "Nothing is left."
    return Severity.FAILED if faults else Severity.OK, " ".join([*faults, *lasting, rest])


def _settings(service: Service, github: GitHubChecks) -> Settings:
    """With the key that a run in this repository would use."""
    if github.installed:
        known = select(RepositoryRow).filter_by(github_id=github.installed.github_id)
        with service.store.read() as session:
            if row := session.scalar(known):
                return service.host_for(row).settings
    return service.configured()
