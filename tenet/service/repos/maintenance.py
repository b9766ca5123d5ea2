"""Looking after open pull requests: mending conflicts, merging, and letting the next one in."""

import logging
from dataclasses import dataclass

from ...agents.branch import holds
from ...agents.records import Request
from ...github import pulls
from ...github.client import Refused
from ...github.markdown import render
from ...github.pulls import Pull
from ...github.writes.asker import Asker
from ...github.writes.comment import Comment
from ...steer.action import Action, Steer
from ...store import offers
from ...store.leases import Lease
from ...store.offers import Offer, State
from ...store.queue import outbox, tickets
from ..context import installed
from ..runs import stopping
from .origins import fetch
from .served import Site

log = logging.getLogger(__name__)


@dataclass
class Tender:
    site: Site
    lease: Lease

    def tend(self) -> None:
        if idle := self._idle(State.OPEN, State.READY):
            fetch(self.site.mirror, self.site.origin)
        for each in (offer for offer in idle if offer.state is State.OPEN):
            offer, pull = self.site.offer_of(each.agent)
            if offer and pull and self.site.retargeted(offer, pull):
                continue
            if offer and pull and self._is_stale(pull):
                self._rebase(offer, pull.head.sha)
            elif offer and pull and self.site.chosen.auto_merge:
                self._merge(offer, pull)
        with self.lease.store.read() as session:
            count = offers.scheduled_open(session, self.site.repository.id)
        room = self.site.chosen.max_open_pulls - count
        for offer in reversed(self._idle(State.READY)):
            if not offer.scheduled or room > 0:
                room -= self._rebase(offer, offer.head) and offer.scheduled

    def _idle(self, *states: State) -> list[Offer]:
        """An agent's run ends with another look."""
        id = self.site.repository.id
        with self.lease.store.read() as session:
            busy = {request.agent.lower() for request in tickets.unfinished(session, id).values()}
            found = [o for o in offers.find(session, id, states) if o.agent.lower() not in busy]
            return [offer for offer in found if not stopping.refusal(session, id, offer.agent)]

    def _is_stale(self, pull: Pull) -> bool:
        """In conflict, or with nothing that the base lacks, or against a former default branch."""
        mirror, base, tip = self.site.mirror, self.site.base, pull.head.sha
        if not mirror.resolve(tip):
            return False  # pushed since the fetch
        if pull.base.ref != self.site.default_branch:
            return True
        fork = mirror.git("merge-base", tip, base, ok=(0, 1))
        return bool(fork) and fork != base and holds(mirror, base, fork, tip) is not False

    def _rebase(self, offer: Offer, tip: str) -> bool:
        """Once for each base. With a pull request, once for each commit that it failed on."""
        if (tried := tip if offer.number else f"{self.site.base}-{tip}") == offer.tried:
            return False
        steer = Steer(action=Action.REBASE, pull=offer.number)
        asker = Asker(
            name=f"rebase-{offer.id}-{offer.run_id}",
            agent=offer.agent,
            issue=offer.number or offer.issue,
            on_pull=bool(offer.number),
            quiet=True,
        )
        with self.lease.write() as session:
            offers.amend(session, offer, tried=tried)
            request = Request(agent=offer.agent, steer=steer)
            tickets.add(session, self.site.repository.id, request, asker.model_dump(mode="json"))
        return True

    def _merge(self, offer: Offer, pull: Pull) -> None:
        where, app = installed(self.site.repository), self.site.service.app()
        if not where or offer.held or offer.draft or pull.draft or pull.head.sha != offer.head:
            return
        reader = app.repo(where, statuses="read")
        green = pulls.is_green(reader, offer.head, app.identity["id"])
        if not green or pulls.objected(reader, pull.number):
            return
        try:
            pulls.merge(app.repo(where, contents="write"), pull.number, offer.head)
        except Refused as refusal:
            log.warning("#%s is not merged: %s", pull.number, refusal)
            body = render("unmerged.md", message=str(refusal))
            with self.lease.write() as session:
                said = Comment(issue=pull.number, name="auto-merge", body=body)
                outbox.put(session, self.site.repository.id, [said])
