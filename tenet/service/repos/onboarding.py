"""The onboarding pull request: what `tenet init` would write, with each agent tried."""

from dataclasses import dataclass

from ...agents.assemble import Subject, open_judge
from ...build.placing import commit_files
from ...config.load import AGENTS, is_config
from ...errors import TenetError
from ...github.client import Refused
from ...github.markdown import render
from ...github.writes.pull import PullRequest
from ...judge.preflight import Preflight, preflight
from ...onboard.cost import check_price, night_cost
from ...onboard.survey import Survey, survey
from ...steer.commits import people
from ...stop import Stop
from ...store.leases import Lease
from ...store.memos import Memos
from ...store.queue import outbox
from ...workspace.project import Project
from ...workspace.sandbox import check_sandbox
from .origins import fetch
from .served import Site

BRANCH, TITLE = "tenet/set-up", "Set up Tenet"
EMPTY = "The repository has no commits yet."


@dataclass(frozen=True)
class Trial:
    name: str
    metric: str = ""
    found: Preflight | None = None
    headroom: float | None = None
    notes: tuple[str, ...] = ()


@dataclass
class Onboarding:
    site: Site
    lease: Lease
    stop: Stop

    def open(self) -> None:
        site, mirror = self.site, self.site.mirror
        if not self._wanted():
            return
        fetch(mirror, site.origin)
        if site.tip_of(site.default_branch) is None:
            raise TenetError(EMPTY)
        entries, tip = mirror.entries(site.base), site.tip_of(BRANCH)
        found = survey(Project.of(mirror, entries, "."))
        if not found.files or (tip and people(mirror, site.base, tip)):
            return
        tree = mirror.tree_of(commit_files(mirror, site.base, dict(found.files)))
        head = mirror.commit(tree, site.base, f"{TITLE}\n")
        body, self.site = self._body(found, head), Site(site.service, site.repository)
        if self._wanted():  # the trials took a while
            remote = self.site.origin.remote("write")
            self.lease.renew()  # a worker that was paused stops here
            mirror.push(remote, head, BRANCH, tip)
            pull = PullRequest(
                branch=BRANCH,
                head=head,
                base_branch=site.default_branch,
                title=TITLE,
                body=body,
                scorecard="",
            )
            with self.lease.write() as session:
                outbox.put(session, site.repository.id, [pull])

    def _wanted(self) -> bool:
        """Asked without a clone. A pull request that was closed stays closed."""
        repo = self.site.repo
        try:
            listed = repo.api.get(f"{repo.path}/contents/{AGENTS}")
        except Refused as refusal:
            if refusal.status != 404:
                raise
            listed = []
        has_agents = isinstance(listed, list) and any(is_config(each["path"]) for each in listed)
        return not has_agents and self.site.pull_of(BRANCH) is None

    def _body(self, found: Survey, head: str) -> str:
        trials = [self._try(offer.name, head) for offer in found.offers if offer.applies]
        site, idle = self.site, [it.name for it in trials if not it.found or it.found.ceiling]
        files = site.mirror.agent_files(head, site.repository.name)
        with site.service.store.read() as session:
            night = night_cost(session, site.repository.id, files, idle)
        facts = {"base": site.base, "notes": site.submodules(head), "night": night}
        return render("onboarding.md", trials=trials, offers=found.offers, **facts)

    def _try(self, name: str, head: str) -> Trial:
        site, host = self.site, self.site.service.host_for(self.site.repository)
        try:
            check_sandbox(host.settings.home)
            agent = site.mirror.agent_files(head, site.repository.name).load(name).agent
            with (
                open_judge(
                    Subject(agent, head, head), site.mirror, host, Memos(self.lease), lambda _: None
                ) as judge,
                self.stop.allowed(),
            ):
                found = preflight(judge)
            if found.ceiling:
                return Trial(name, agent.agent.metric, found, 0, notes=(f"{found.ceiling}.",))
            room = None if found.best is None else abs(found.best - found.base.score)
            check_price(agent, host.settings)
        except TenetError as error:
            return Trial(name, notes=(str(error),))
        return Trial(name, agent.agent.metric, found, room, found.advice)
