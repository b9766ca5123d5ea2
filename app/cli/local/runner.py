"""A run in a developer's checkout: the service's run code, ending in a local branch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from tenet.config.load import AgentFiles, Loaded
from tenet.errors import ConfigError, TenetError
from tenet.model.client import check_model
from tenet.night.config import night_table
from tenet.night.guidance import guidance_for
from tenet.publish import force_push
from tenet.publish.branch import without_hold
from tenet.publish.branch_rules import leave_out_forbidden
from tenet.publish.plan import Start, start_run
from tenet.records import Plan, Request, Result, StopReason
from tenet.run.build.placing import suite_of
from tenet.run.build.spec import SpecPlanner
from tenet.run.events import Event, Listener, Progress, RoundFinished
from tenet.run.run import run_agent
from tenet.stop import Stop
from tenet.store import leases, runs
from tenet.store.ledger import cap_month
from tenet.store.runs import RunLog
from tenet.text import render
from tenet.workspace.git.repository import GitError

from .build import has_checks, record_learnings, save_checks
from .checkout import BaseCommit
from .context import Local
from .freeze import freeze_eval

if TYPE_CHECKING:
    from tenet.github.writes.reply_target import ReplyTarget


@dataclass(frozen=True)
class Finished:
    result: Result
    plan: Plan | None = None  # None where it ended before its first measurement
    holds_ci: bool = False


@dataclass(frozen=True)
class LocalRunner:
    local: Local
    listener: Listener
    stop: Stop
    run_id: int | None = None  # where a night has made the run's row

    def run(self, request: Request, checks_only: bool = False) -> Finished:
        """Leaves a branch in the checkout if a gain is confirmed."""
        return self._build(request, checks_only) if request.from_spec else self._improve(request)

    def publish(self, finished: Finished, reply_to: "ReplyTarget | None" = None) -> str | None:
        """The pull request's URL, where one was asked for and there is a gain."""
        publisher, plan = self.local.publisher, finished.plan
        if not (publisher and plan and finished.result.branch):
            return None
        # The local branch may have had to take another name, and may stand elsewhere.
        result = finished.result.replace(branch=plan.branch)
        plan = plan.replace(branch_tip=self._remote_tips.get(plan.branch))
        return publisher.publish(self.local.mirror, plan, result, reply_to, finished.holds_ci)

    def _improve(self, request: Request) -> Finished:
        local = self.local
        loaded = local.files.load(request.agent)
        agent = loaded.agent
        start = self._start(loaded, local.base_of(agent))
        if not agent.coder.command:
            self._check_model(loaded)
        request = request.replace(agent=agent.name)
        with self._logged(request) as log:
            return self._play(log, start_run(log, local.mirror, loaded, request, start))

    def _check_model(self, loaded: Loaded) -> None:
        """A misspelt `[coder]` is a likely reason to be asked for a key."""
        try:
            check_model(self.local.settings, loaded.agent.coder.model)
        except ConfigError as error:
            raise ConfigError("\n".join([*loaded.warnings, str(error)])) from None

    def _build(self, request: Request, checks_only: bool) -> Finished:
        """Write the checks and the agent file for a spec, unless they are there, and run it."""
        local, root = self.local, self.local.checkout.path
        base, written = local.checkout.head(local.mirror), has_checks(local.files, request)
        with self._logged(request) as log:
            drafter = SpecPlanner(
                log, local.mirror, local.host, request, base.commit, local.files.defaults
            )
            if not written:
                if isinstance(
                    drafted := drafter.prepare(
                        self.listener, self.stop, guidance_for(log).deadline
                    ),
                    Result,
                ):
                    return Finished(drafted)
                save_checks(root, request.agent, drafted.files)
                base = replace(base, notes=(drafted.note,))
            loaded = AgentFiles.in_folder(root).load(request.agent)
            start = self._start(loaded, base)
            if checks_only:
                groups = suite_of(loaded.agent).groups
                said = render("messages/checks_written.md", agent=loaded.agent, groups=groups)
                return Finished(drafter.end(StopReason.ROUNDS, said))
            return self._play(log, start_run(log, local.mirror, loaded, request, start))

    def _start(self, loaded: Loaded, base: BaseCommit) -> Start:
        evals = freeze_eval(self.local.checkout, self.local.mirror, loaded.agent, base.commit)
        return Start(base.commit, base.branch, evals, self._tip, base.notes)

    @contextmanager
    def _logged(self, request: Request) -> Iterator[RunLog]:
        local, repository_id = self.local, self.local.repository_id
        if local.checkout.resolve("refs/heads/tenet"):
            raise ConfigError("The branch `tenet` is in the way of tenet/NAME. Rename it.")
        month_usd = night_table(local.files.defaults).month_budget_usd
        with leases.hold(local.store, repository_id, request.agent, self.stop) as lease:
            with lease.write() as session:
                run_id = self.run_id or runs.create(session, repository_id, request).id
                cap_month(session, repository_id, month_usd)
            yield RunLog(lease, run_id)

    def _play(self, log: RunLog, plan: Plan) -> Finished:
        name = plan.agent.name
        self.listener(Progress(f"{name} starts at {plan.base_branch} ({plan.base[:8]})"))
        # A build at a detached HEAD is on no branch that could be rewritten.
        on_branch = not plan.agent.builds or self._base_now(plan) == plan.base

        def play() -> Result:
            mirror, host = self.local.mirror, self.local.host
            leave_out_forbidden(log, mirror, host)
            listener = partial(self._listen, name)
            return run_agent(log, mirror, host, listener, self.stop, guidance_for(log))

        result = play()
        while result.branch and on_branch and self._follows_force_push(log):
            result = log.result() or play()
        plan = log.plan() or plan
        if not result.branch:
            return Finished(result, plan)
        return Finished(self._deliver(log, plan, result), plan, self._holds_ci(log, plan))

    def _follows_force_push(self, log: RunLog) -> bool:
        """Whether the base was rewritten. If the run can't move off it, it delivers nothing."""
        plan, result = log.plan(), log.result()
        assert plan and result, "the run has ended"
        base = self._base_now(plan) or plan.base
        try:
            return force_push.follow(log, self.local.mirror, plan, base)
        except TenetError as error:
            log.finish(
                result.replace(branch=None, stop_reason=StopReason.ERROR, message=str(error))
            )
            return True

    def _base_now(self, plan: Plan) -> str | None:
        """Where the base's branch stands. None if that can't be told."""
        local = self.local
        if plan.agent.builds:
            return local.checkout.copy(local.mirror, f"refs/heads/{plan.base_branch}")
        with suppress(GitError):
            base = local.base_of(plan.agent)
            if base.branch == plan.base_branch and not base.notes:  # notes: the remote is silent
                return base.commit
        return None

    def _holds_ci(self, log: RunLog, plan: Plan) -> bool:
        if self.local.publisher is None:
            return False
        from tenet.publish import ci_hold

        pushed = plan.replace(branch_tip=self._remote_tips.get(plan.branch))
        return ci_hold.is_needed(log, self.local.mirror, pushed) or _has_outsiders_spec(log)

    def _listen(self, agent: str, event: Event) -> None:
        if isinstance(event, RoundFinished) and event.round.findings:
            record_learnings(self.local.checkout.path, agent, event.round)
        self.listener(event)

    def _deliver(self, log: RunLog, plan: Plan, result: Result) -> Result:
        branch = self.local.checkout.deliver(
            self.local.mirror, result.agent, plan.branch, result.head, plan.branch_tip
        )
        if branch != plan.branch:
            note = f"{plan.branch} is checked out or has other commits, so the gain is on {branch}."
            result = result.replace(branch=branch, notes=(*result.notes, note))
            log.finish(result)
        return result

    def _tip(self, branch: str) -> str | None:
        """The local branch, unless the remote one has commits that it lacks."""
        mirror = self.local.mirror
        own = self.local.checkout.copy(mirror, f"refs/heads/{branch}")
        remote = self._remote_tips.get(branch)
        behind = remote and not (own and mirror.is_ancestor(without_hold(mirror, remote), own))
        return remote if behind else own

    @cached_property
    def _remote_tips(self) -> dict[str, str]:
        """Read once, as the run is planned, so that a later push is never overwritten."""
        mirror, publisher = self.local.mirror, self.local.publisher
        if publisher is None:
            return {}
        mirror.fetch(publisher.remote, "+refs/heads/tenet/*:refs/heads/tenet/*")
        listed = mirror.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split() for line in listed.splitlines())


def _has_outsiders_spec(log: RunLog | None) -> bool:
    """A build leaves its agent file in the checkout, so later runs have the same spec."""
    while log and not log.request().from_spec:
        log = log.previous()
    return bool(log and log.request().steer.outsider)
