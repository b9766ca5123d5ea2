"""From a request to its plan: on which branch, from which commit, and with which lessons."""

from dataclasses import dataclass, replace
from functools import cached_property

from ...agents.branch import Branch, branch_names, replay
from ...agents.host import Host
from ...agents.plan import Start, record, start_run
from ...agents.records import Plan, Request, Result
from ...build.placing import commit_files
from ...build.spec import Drafted, Drafter
from ...config.load import DEFAULTS, Loaded
from ...config.models import Agent
from ...config.tables import MAX_BYTES
from ...errors import ConfigError
from ...night.config import night_table
from ...steer.action import Action
from ...steer.commits import bare, commits, onto, people
from ...stop import Stop
from ...store import offers
from ...store.ledger import cap_month
from ...store.offers import Offer, State
from ...store.runs import RunLog
from ...text import listing, render
from ...workspace.trees import FIXED_DATE
from ..repos.served import Site
from .progress import Reporter

AMENDS = (Action.REVISE, Action.DROP, Action.REBASE)
REVISIONS, LESSONS = 2, 3


@dataclass
class Starter:
    site: Site
    log: RunLog
    request: Request

    def plan(self, host: Host, reporter: Reporter, stop: Stop) -> Result | None:
        """A result, where a build ends before it has checks."""
        site, request, mirror = self.site, self.request, self.site.mirror
        night = night_table(mirror.agent_files(site.base, site.repository.name).defaults)
        with self.log.lease.write() as session:
            cap_month(session, site.repository.id, night.month_budget_usd)
        if request.steer.action in AMENDS:
            self._amend(self.required())
            return None
        start = Start(site.base, site.default_branch, site.base, site.tip_of)
        loaded, evals = self._agent(site.base) if not request.from_spec else (None, "")
        branch, notes = self._branch(loaded.agent.name if loaded else request.agent), list[str]()
        if loaded is None:
            if isinstance(drafted := self._draft(host, reporter, stop), Result):
                return drafted
            loaded, evals = drafted.loaded, commit_files(mirror, site.base, drafted.files)
            notes.append(drafted.note)
        notes += site.submodules(site.base)
        start = replace(start, eval_commit=evals, notes=tuple(notes), branch=branch)
        budget = self._budget(loaded.agent, request.rounds or loaded.agent.agent.rounds)
        taught = request.model_copy(
            update={"task": self._task(), "from_spec": False, "budget_usd": budget}
        )
        start_run(self.log, mirror, self._preferred(loaded), taught, start)
        return None

    @cached_property
    def offer(self) -> Offer | None:
        site, (offer, pull) = self.site, self.site.offer_of(self.request.agent)
        if offer is None:
            return None
        if pull and site.retargeted(offer, pull) and self.request.steer.action is not Action.CI:
            raise ConfigError(
                f"Pull request {pull.number} was retargeted to {pull.base.ref}, and Tenet measures "
                f"against {site.default_branch}, so it stands back. Merge it, close it, or change "
                "its base back."
            )
        self.site.mirror.unbundle(self._earlier(offer).bundles())
        with self.log.lease.write() as session:
            return offers.amend(session, offer, taken_by=self.log.run_id)

    def required(self) -> Offer:
        if not self.offer or self.request.steer.pull not in (None, self.offer.number):
            raise ConfigError("This pull request is no longer open. Reopen it first.")
        return self.offer

    def _earlier(self, offer: Offer) -> RunLog:
        return RunLog(self.log.lease, offer.run_id)

    def _draft(self, host: Host, reporter: Reporter, stop: Stop) -> Drafted | Result:
        site, request, mirror = self.site, self.request, self.site.mirror
        issue = request.issue and site.repo.api.get(f"{site.repo.path}/issues/{request.issue}")
        if issue and issue["state"] != "open":
            raise ConfigError(f"Issue {request.issue} is closed. Reopen it first.")
        reporter.show()
        config = mirror.entries(site.base, DEFAULTS).get(DEFAULTS)
        defaults = mirror.read(config, MAX_BYTES + 1) if config else b""
        drafter = Drafter(self.log, mirror, host, request, site.base, defaults, site.chosen.model)
        return drafter.draft(reporter, stop)

    def _agent(self, base: str) -> tuple[Loaded, str]:
        """With the commit of its eval. An issue's agent and checks exist only in its last plan."""
        mirror, steered = self.site.mirror, self.request.steer.action is not Action.RUN
        was = self._earlier(self.required()).plan() if steered else None
        if was is None or was.eval_commit == was.base:
            return mirror.agent_files(base, self.site.repository.name).load(
                self.request.agent
            ), base
        tree = mirror.tree_with(base, mirror.changes(was.base, was.eval_commit))
        return Loaded(was.agent, ()), mirror.commit(tree, base, "The checks", FIXED_DATE)

    def _preferred(self, loaded: Loaded) -> Loaded:
        if not (model := self.site.chosen.model):
            return loaded
        coder = loaded.agent.coder.model_copy(update={"model": model})
        return replace(loaded, agent=loaded.agent.model_copy(update={"coder": coder}))

    def _budget(self, agent: Agent, rounds: int) -> float:
        asked, cap = self.request.budget_usd, self.site.chosen.run_budget_usd
        budget = agent.budget_for(rounds) if asked is None else asked
        return budget if cap is None else min(budget, cap)

    def _task(self) -> str:
        with self.log.lease.store.read() as session:
            closed = offers.find(
                session, self.site.repository.id, [State.CLOSED], self.request.agent
            )
        task = "" if self.request.from_spec else self.request.task
        return render("steer/lessons.md", task=task, closed=closed[:LESSONS])

    def _branch(self, agent: str) -> Branch:
        site, offer = self.site, self.offer
        if offer and offer.state is State.OPEN:
            return self._carried(offer.branch)
        branch = self._free(agent)
        if offer is None:
            return branch
        # The gain that waits goes on top of whatever has come onto the branch since.
        start, notes = onto(site.mirror, offer.base, offer.head, branch.start)
        return replace(branch, start=start, notes=tuple(dict.fromkeys((*branch.notes, *notes))))

    def _free(self, agent: str) -> Branch:
        """After a merge or a refusal, the branch starts again from the base."""
        site, notes = self.site, tuple[str, ...]()
        for name in branch_names(agent):
            if (tip := site.tip_of(name)) is None:
                return Branch(name, None, site.base, notes, settled=True)
            if (pull := site.pull_of(name)) is None or pull.is_open:
                return self._carried(name)
            reviewed = pull.merged_at and site.mirror.resolve(pull.head.sha)
            if not (names := people(site.mirror, reviewed or site.base, tip)):
                return Branch(name, tip, site.base, notes, settled=True)
            notes += (f"{name} has unmerged commits by {names}, so Tenet left it as it is.",)
        raise AssertionError("the names never end")

    def _carried(self, name: str) -> Branch:
        site, (tip, fork) = self.site, self._fork(name)
        return Branch(name, tip, *onto(site.mirror, fork, tip, site.base))

    def _fork(self, name: str) -> tuple[str, str]:
        site, tip = self.site, self.site.tip_of(name)
        if not (tip and (fork := site.mirror.git("merge-base", tip, site.base, ok=(0, 1)))):
            raise ConfigError(f"{name} shares no history with {site.default_branch}. Delete it.")
        return tip, fork

    def _amend(self, offer: Offer) -> None:
        """Only `rebase` moves the base, so that a reviewer sees no more change than was asked."""
        site, steer, mirror = self.site, self.request.steer, self.site.mirror
        if steer.action is Action.REBASE:
            base, branch = site.base, self._branch(offer.agent)
        else:
            tip, base = self._fork(offer.branch)
            start, notes = onto(mirror, base, tip, base)
            start = self._without(offer, base, start) if steer.action is Action.DROP else start
            branch = Branch(offer.branch, tip, start, notes)
        loaded, evals = self._agent(base)
        agent = self._preferred(loaded).agent
        plan = Plan(
            agent=agent,
            rounds=REVISIONS * (steer.action is Action.REVISE),
            budget_usd=self._budget(agent, REVISIONS),
            task=offer.task,
            base=base,
            base_branch=site.default_branch,
            start=bare(mirror, base, branch.start),
            eval_commit=evals,
            branch=branch.name,
            branch_tip=branch.tip,
            notes=(*branch.notes, *site.submodules(base)),
        )
        record(self.log, mirror, plan, plan.start)

    def _without(self, offer: Offer, base: str, tip: str) -> str:
        mirror, wanted = self.site.mirror, self.request.steer.round
        found = commits(mirror, base, tip)
        numbers = [offer.numbers.get(commit.fingerprint) for commit in found]
        if wanted not in numbers:
            have = listing([str(number) for number in numbers if number], 30)
            raise ConfigError(f"Round {wanted} has no commit here. These rounds have: {have}.")
        at = numbers.index(wanted)
        if names := people(mirror, found[at].id, tip):
            raise ConfigError(
                f"Commits by {names} come after round {wanted}, and Tenet never rewrites a "
                "person's commit, so it stands back. Ask for the change with /tenet revise."
            )
        parent = mirror.git("rev-parse", f"{found[at].id}^")
        if not (start := replay(mirror, [commit.id for commit in found[at + 1 :]], parent)):
            raise ConfigError(
                f"A later round builds on round {wanted}. Drop that first, or use /tenet revise."
            )
        return start
