"""A change that maintainers have turned down is not offered again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..judge.judge import Standing
from ..run.brief.briefing import Brief
from ..run.coders.base import Attempt, Coder, Draft
from ..store.offers import Offer, State
from ..workspace.git.mirror import Mirror
from .commits import patch_id


def refused_patches(offers: Sequence[Offer]) -> dict[str, str]:
    """Why each change was turned down, by its patch id."""
    refused = {patch: "a maintainer dropped this change" for o in offers for patch in o.dropped}
    for offer in offers:
        if offer.state is State.CLOSED:
            why = f"a maintainer closed pull request {offer.number}, which had this change"
            refused |= dict.fromkeys(offer.patches, why)
    return refused


@dataclass(frozen=True)
class Vetoed:
    """A coder whose attempt fails where it repeats a refused change."""

    coder: Coder
    mirror: Mirror
    base: str
    refused: Mapping[str, str]  # the reason, by patch id

    def afford(self) -> None:
        self.coder.afford()

    def attempt(self, number: int, best: Standing, brief: Brief) -> Attempt:
        attempt = self.coder.attempt(number, best, brief)
        if self.refused and (commit := attempt.draft.commit):
            for old in {best.commit, self.base}:
                if reason := self.refused.get(patch_id(self.mirror, old, commit)):
                    return attempt.but(draft=Draft(None, reason))
        return attempt
