"""The onboarding pull request: what `tenet init` would write, with each agent tried."""

from dataclasses import dataclass

from ...errors import TenetError
from ...github.markdown import render
from ...github.writes.pull import PullRequest
from ...judge.preflight import Preflight, preflight
from ...night.planning.plan import check_price, night_cost
from ...run.assemble import JudgeInputs, open_judge
from ...run.build.placing import commit_files
from ...run.onboard import Survey, survey
from ...stop import Stop
from ...store.leases import Lease
from ...store.memos import Memos
from ...store.queue import outbox
from ...workspace.git.commits import commits, people
from ...workspace.project import Project
from ...workspace.sandbox.bubblewrap import check_sandbox
from .served import ServedRepo, has_agent_files

BRANCH, TITLE = "tenet/set-up", "Set up Tenet"
EMPTY = "The repository has no commits yet."


@dataclass(frozen=True)
class AgentTrial:
    """What trying an agent without a coder has shown."""

    name: str
    metric: str = ""
    found: Preflight | None = None
    headroom: float | None = None
    notes: tuple[str, ...] = ()


def open_pull_request(served: ServedRepo, lease: Lease, stop: Stop) -> None:
    if not _is_wanted(served):
        return
    served.fetch()
    if served.tip_of(served.default_branch) is None:
        raise TenetError(EMPTY)
    mirror, base, tip = served.mirror, served.base, served.tip_of(BRANCH)
    found = survey(Project.of(mirror, mirror.entries(base), "."))
    if not found.files or (tip and people(commits(mirror, base, tip))):
        return
    tree = mirror.tree_of(commit_files(mirror, base, dict(found.files)))
    head = mirror.commit(tree, base, f"{TITLE}\n")
    pull = _describe(served, found, head, lease, stop)
    served.refresh()  # the trials took a while
    if _is_wanted(served):
        remote = served.remote("write")
        lease.renew()  # a worker that was paused stops here
        mirror.push(remote, head, BRANCH, tip)
        with lease.write() as session:
            outbox.put(session, served.id, [pull])


def _is_wanted(served: ServedRepo) -> bool:
    """Asked without a clone. A pull request that was closed stays closed."""
    return not has_agent_files(served.repo.api, served.repo.name) and not served.pull_of(BRANCH)


def _describe(
    served: ServedRepo, found: Survey, head: str, lease: Lease, stop: Stop
) -> PullRequest:
    trials = [_try(served, each.name, head, lease, stop) for each in found.offers if each.applies]
    idle = [trial.name for trial in trials if not trial.found or trial.found.ceiling]
    body = render(
        "onboarding.md",
        trials=trials,
        offers=found.offers,
        base=served.base,
        notes=served.submodule_notes(head),
        night=served.query(night_cost, served.agent_files(head), idle),
    )
    base = served.default_branch
    return PullRequest(
        branch=BRANCH, head=head, base_branch=base, title=TITLE, body=body, scorecard=""
    )


def _try(served: ServedRepo, name: str, head: str, lease: Lease, stop: Stop) -> AgentTrial:
    host = served.service.host_for(served.row)
    try:
        check_sandbox(host.settings.home)
        agent = served.agent_files(head).load(name).agent
        subject = JudgeInputs(agent, head, head)
        with (
            open_judge(subject, served.mirror, host, Memos(lease), lambda _: None) as (_, judge),
            stop.allowed(),
        ):
            found = preflight(judge)
        if found.ceiling:
            return AgentTrial(name, agent.agent.metric, found, 0, notes=(f"{found.ceiling}.",))
        room = None if found.best is None else abs(found.best - found.base.score)
        check_price(agent, host.settings)
    except TenetError as error:
        return AgentTrial(name, notes=(str(error),))
    return AgentTrial(name, agent.agent.metric, found, room, found.advice)
