"""A change that maintainers have turned down is not offered again."""

from collections.abc import Mapping, Sequence

from ..store.offers import Offer, OfferState
from ..workspace.git.mirror import Mirror
from .commits import patch_id


def refused_patches(offers: Sequence[Offer]) -> dict[str, str]:
    """Why each change was turned down, by its patch id."""
    refused = {patch: "a maintainer dropped this change" for o in offers for patch in o.dropped}
    for offer in offers:
        if offer.state is OfferState.CLOSED:
            why = f"a maintainer closed pull request {offer.number}, which had this change"
            refused |= dict.fromkeys(offer.patches, why)
    return refused


def veto(mirror: Mirror, refused: Mapping[str, str], base: str, parent: str, commit: str) -> str:
    """Why a round's change, or the whole branch with it, was turned down. Empty if it was not."""
    patches = (patch_id(mirror, old, commit) for old in ({parent, base} if refused else ()))
    return next((refused[patch] for patch in patches if patch in refused), "")
