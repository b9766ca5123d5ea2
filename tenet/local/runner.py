"""Runs in a developer's checkout: the service's run code, with no Redis and no GitHub."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..agents.assemble import Subject, open_judge
from ..agents.events import Event, Listener, Progress, RoundFinished
from ..agents.host import Host
from ..agents.plan import Start, start_run
from ..agents.records import Plan, Request, Result, StopReason
from ..agents.run import run_agent
from ..build.placing import suite_of
from ..build.spec import Drafter
from ..config.load import DEFAULTS, AgentFiles, Loaded
from ..config.models import Agent
from ..errors import ConfigError
from ..judge.judge import Judge
from ..model.client import check_model
from ..night.config import night_table
from ..settings import Settings
from ..stop import Stop
from ..store import leases, repositories, retention, runs
from ..store.database import Store
from ..store.ledger import cap_month
from ..store.memos import Memos
from ..store.runs import RunLog
from ..text import render
from ..workspace.limits import Limits
from ..workspace.mirror import Mirror
from ..workspace.sandbox import check_sandbox
from ..workspace.sweep import sweep_daily
from .build import has_checks, learn, save
from .checkout import Base, Checkout
from .freeze import freeze_eval
from .root import checkout_root

if TYPE_CHECKING:
    from ..github.personal import PersonalPublisher
    from ..github.writes.asker import Asker

TENETS_OWN = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|GH_TOKEN|LINEAR_API_KEY"
    r"|TENET_(PRIVATE_KEY|.*_SECRETS?|SECRET_KEY)"
)


@dataclass(frozen=True)
class Finished:
    result: Result
    plan: Plan | None = None  # with the remote's tip, where it will be published


class Local:
    def __init__(
        self, sandboxed: bool = True, publish: bool = False, run_id: int | None = None
    ) -> None:
        self._run_id = run_id  # where a night has made the run's row
        self.checkout, self.settings = Checkout(checkout_root()), Settings.load()
        self.files = AgentFiles.in_folder(self.checkout.path)
        secrets = {
            name: value for name, value in os.environ.items() if not TENETS_OWN.fullmatch(name)
        }
        self.host = Host(self.settings, secrets, sandboxed, self.checkout.path)
        self.publisher = self._publisher() if publish else None

    @cached_property
    def mirror(self) -> Mirror:
        if self.host.sandboxed:
            check_sandbox(self.settings.home)
        if sweep_daily(self.settings.home, Limits.load().cache_gb * 1e9):
            retention.prune(self.store, self.settings.transcripts_gb * 1e9)
        return Mirror(self.settings.home, self.checkout.key)

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.sqlite_url)

    @cached_property
    def repository_id(self) -> int:
        with self.store.write() as session:
            return repositories.register(session, self.checkout.key, str(self.checkout.path)).id

    def base_of(self, agent: Agent) -> Base:
        if agent.builds:
            return self.checkout.head(self.mirror)
        return self.checkout.default(self.mirror, self.publisher.remote if self.publisher else None)

    def run(
        self,
        loaded: Loaded,
        request: Request,
        listener: Listener,
        stop: Stop,
        run_id: int | None = None,
    ) -> Finished:
        """Leaves a branch in the checkout if a gain is confirmed. A night brings the run's row."""
        agent = loaded.agent
        base = self.base_of(agent)
        evals = freeze_eval(self.checkout, self.mirror, agent, base.commit)
        if not agent.coder.command:
            check_model(self.settings, agent.coder.model)
        request = request.model_copy(update={"agent": agent.name})
        with self._logged(request, stop) as log:
            return self._play(log, self._plan(log, loaded, request, base, evals), listener, stop)

    def build(
        self, request: Request, checks_only: bool, listener: Listener, stop: Stop
    ) -> Finished:
        """Write the checks and the agent file for a spec, unless they are there, and run it."""
        root, base = self.checkout.path, self.checkout.head(self.mirror)
        defaults = (root / DEFAULTS).read_bytes() if (root / DEFAULTS).is_file() else b""
        written = has_checks(self.files, request)
        with self._logged(request, stop) as log:
            drafter = Drafter(log, self.mirror, self.host, request, base.commit, defaults)
            if not written:
                if isinstance(drafted := drafter.draft(listener, stop), Result):
                    return Finished(drafted)
                save(root, request.agent, drafted.files)
                base = replace(base, notes=(drafted.note,))
            loaded = AgentFiles.in_folder(root).load(request.agent)
            agent = loaded.agent
            evals = freeze_eval(self.checkout, self.mirror, agent, base.commit)
            if checks_only:
                said = render(
                    "messages/checks_written.md", agent=agent, groups=suite_of(agent).groups
                )
                return Finished(drafter.end(StopReason.ROUNDS, said))
            return self._play(log, self._plan(log, loaded, request, base, evals), listener, stop)

    def publish(self, finished: Finished, asker: "Asker | None" = None) -> str | None:
        """The pull request's URL, where one was asked for and there is a gain."""
        if not (self.publisher and finished.plan and finished.result.branch):
            return None
        result = finished.result.model_copy(update={"branch": finished.plan.branch})
        return self.publisher.publish(self.mirror, finished.plan, result, asker)

    @contextmanager
    def judge(self, agent: Agent, base: str, listener: Listener, stop: Stop) -> Iterator[Judge]:
        """A judge with no coder. It can work beside a run of the same agent."""
        subject = Subject(agent, base, freeze_eval(self.checkout, self.mirror, agent, base))
        held = f"check:{agent.name}" if self.host.sandboxed else agent.name
        with (
            leases.hold(self.store, self.repository_id, held, stop) as lease,
            open_judge(
                subject, self.mirror, self.host, Memos(lease), lambda t: listener(Progress(t))
            ) as judge,
        ):
            yield judge

    @contextmanager
    def _logged(self, request: Request, stop: Stop) -> Iterator[RunLog]:
        if self.checkout.resolve("refs/heads/tenet"):
            raise ConfigError("The branch `tenet` is in the way of tenet/NAME. Rename it.")
        with leases.hold(self.store, self.repository_id, request.agent, stop) as lease:
            with lease.write() as session:
                log = RunLog(
                    lease, self._run_id or runs.create(session, self.repository_id, request).id
                )
                cap_month(
                    session, self.repository_id, night_table(self.files.defaults).month_budget_usd
                )
            yield log

    def _plan(self, log: RunLog, loaded: Loaded, request: Request, base: Base, evals: str) -> Plan:
        start = Start(base.commit, base.branch, evals, self._tip, base.notes)
        return start_run(log, self.mirror, loaded, request, start)

    def _play(self, log: RunLog, plan: Plan, listener: Listener, stop: Stop) -> Finished:
        def listen(event: Event) -> None:
            if isinstance(event, RoundFinished) and event.round.findings:
                learn(self.checkout.path, plan.agent.name, event.round)
            listener(event)

        listener(Progress(f"{plan.agent.name} starts at {plan.base_branch} ({plan.base[:8]})"))
        result = self._deliver(log, plan, run_agent(log, self.mirror, self.host, listen, stop))
        return Finished(
            result, plan.model_copy(update={"branch_tip": self._remote_tip(plan.branch)})
        )

    def _deliver(self, log: RunLog, plan: Plan, result: Result) -> Result:
        if not result.branch:
            return result
        name = self.checkout.deliver(
            self.mirror, result.agent, plan.branch, result.head, plan.branch_tip
        )
        if name != plan.branch:
            note = f"{plan.branch} is checked out or has other commits, so the gain is on {name}."
            log.finish(
                result := result.model_copy(update={"branch": name, "notes": (*result.notes, note)})
            )
        return result

    def _tip(self, branch: str) -> str | None:
        local, remote = (
            self.checkout.copy(self.mirror, f"refs/heads/{branch}"),
            self._remote_tip(branch),
        )
        behind = remote and not (local and self.mirror.is_ancestor(remote, local))
        return remote if behind else local

    def _remote_tip(self, branch: str) -> str | None:
        return self._remote_tips.get(branch)

    @cached_property
    def _remote_tips(self) -> dict[str, str]:
        if self.publisher is None:
            return {}
        self.mirror.fetch(self.publisher.remote, "+refs/heads/tenet/*:refs/heads/tenet/*")
        listed = self.mirror.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split() for line in listed.splitlines())

    def _publisher(self) -> "PersonalPublisher":
        from ..github.personal import PersonalPublisher

        return PersonalPublisher(self.settings, self.checkout.remote_url())
