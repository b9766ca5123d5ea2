"""The onboarding pull request: what `tenet init` would write, with each agent tried."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ...config.models import Agent
from ...conventions.commit_style import commit_style
from ...errors import TenetError
from ...github.markdown import render
from ...github.writes.pull import PullRequest
from ...judge.preflight import Preflight, preflight
from ...night.config import night_table, with_preferences
from ...night.planning.plan import check_price, night_cost
from ...publish import signing
from ...run.assemble import JudgeInputs, find_recipe, open_judge
from ...run.build.placing import commit_files
from ...run.onboard import Survey, survey, with_recipes
from ...run.recipe.readiness import readiness
from ...run.recipe.tried import NO_RECIPE, TriedRecipe
from ...stop import Stop
from ...store.leases import Lease
from ...store.memos import Memos
from ...store.queue import outbox
from ...store.setup_pull import BRANCH
from ...workspace.git.commits import commits, people
from ...workspace.project import Project
from ...workspace.sandbox.bubblewrap import check_sandbox
from .served import ServedRepo, has_agent_files

TITLE = "Set up Tenet"
EMPTY = "The repository has no commits yet."


@dataclass(frozen=True)
class AgentTrial:
    """What trying an agent without a coder has shown."""

    name: str
    metric: str = ""
    found: Preflight | None = None
    headroom: float | None = None
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def open_pull_request(served: ServedRepo, lease: Lease, stop: Stop) -> None:
    if not _is_wanted(served):
        return
    served.fetch()
    if served.tip_of(served.default_branch) is None:
        raise TenetError(EMPTY)
    mirror, tip = served.mirror, served.tip_of(BRANCH)
    found = survey(project := Project.of(mirror, mirror.entries(served.base), "."))
    if not found.files or has_others_commits(served, tip):
        return
    served.check_publishable(BRANCH, served.base)
    found = with_recipes(project, found, partial(_recipe, served, lease, stop))
    head = commit(served, found.files, TITLE)
    pull = describe(served, found, head, lease, stop)
    served.refresh()  # the trials took a while
    if _is_wanted(served):
        push(served, lease, head, tip)
        with lease.write() as session:
            outbox.put(session, served.id, [pull])


def has_others_commits(served: ServedRepo, tip: str | None) -> bool:
    return bool(tip and people(commits(served.mirror, served.base, tip)))


def commit(served: ServedRepo, files: Mapping[str, str], title: str) -> str:
    mirror, base = served.mirror, served.base
    tree = mirror.tree_of(commit_files(mirror, base, dict(files)))
    return mirror.commit(tree, base, commit_style(mirror, base).message(title, "chore"))


def push(served: ServedRepo, lease: Lease, head: str, tip: str | None) -> None:
    if signing.is_required(served, served.default_branch, BRANCH):
        head = signing.signed_tip(served, served.base, head, BRANCH)
    served.push(head, BRANCH, tip, lease.renew)  # a worker that was paused stops here


def pull_request(served: ServedRepo, head: str, title: str, body: str) -> PullRequest:
    title = commit_style(served.mirror, served.base).subject(title, "chore")
    base = served.default_branch
    return PullRequest(
        branch=BRANCH, head=head, base_branch=base, title=title, body=body, scorecard=""
    )


def _is_wanted(served: ServedRepo) -> bool:
    """Asked without a clone. A pull request that was closed stays closed."""
    return not has_agent_files(served.repo.api, served.repo.name) and not served.pull_of(BRANCH)


def _recipe(served: ServedRepo, lease: Lease, stop: Stop, agent: Agent) -> TriedRecipe:
    host = served.service.host_for(served.row)
    subject = JudgeInputs(agent, served.base, served.base)
    try:
        check_sandbox(host.settings.home)
    except TenetError:
        return NO_RECIPE  # each agent's trial reports it
    with stop.allowed():
        return find_recipe(subject, served.mirror, host, Memos(lease), lambda _: None, again=True)


def describe(served: ServedRepo, found: Survey, head: str, lease: Lease, stop: Stop) -> PullRequest:
    trials = [_try(served, each.name, head, lease, stop) for each in found.offers if each.applies]
    idle = [trial.name for trial in trials if not trial.found or trial.found.ceiling]
    doubts = [doubt for each in found.projects for doubt in each.recipe.doubts]
    doubts += [doubt for trial in trials for doubt in trial.doubts]
    chosen = served.preferences
    schedule = with_preferences(night_table(served.agent_files(head).defaults), chosen)
    body = render(
        "onboarding.md",
        trials=trials,
        doubts=list(dict.fromkeys(doubts)),
        projects=found.projects,
        schedule=schedule,
        when=_in_words(schedule.schedule),
        most_open=chosen.max_open_pulls,
        offers=found.offers,
        base=served.base,
        notes=served.submodule_notes(head),
        night=served.query(night_cost, served.agent_files(head), idle),
    )
    return pull_request(served, head, TITLE, body)


def _in_words(cron: str) -> str:
    daily = re.fullmatch(r"(\d+) (\d+) \* \* \*", cron)
    return f"every day at {daily[2]:0>2}:{daily[1]:0>2}" if daily else f"on the schedule {cron}"


def _try(served: ServedRepo, name: str, head: str, lease: Lease, stop: Stop) -> AgentTrial:
    host, memos = served.service.host_for(served.row), Memos(lease)
    try:
        check_sandbox(host.settings.home)
        agent = served.agent_files(head).load(name).agent
        # On the base, where the recipe was tried. The branch adds only the agents' files.
        subject = JudgeInputs(agent, served.base, served.base)
        with stop.allowed():
            recipe = find_recipe(subject, served.mirror, host, memos, lambda _: None)
        subject = replace(subject, recipe=recipe)
        with (
            open_judge(subject, served.mirror, host, memos, lambda _: None) as (_, judge),
            stop.allowed(),
        ):
            found = preflight(judge)
            doubts = readiness(judge, recipe, bool(served.submodule_notes(head))).doubts
        if found.ceiling:
            return AgentTrial(name, agent.agent.metric, found, 0, (f"{found.ceiling}.",), doubts)
        room = None if found.best is None else abs(found.best - found.base.score)
        check_price(agent, host.settings)
    except TenetError as error:
        return AgentTrial(name, notes=(str(error),))
    return AgentTrial(name, agent.agent.metric, found, room, found.advice, doubts)
