"""The ids of the commits that Tenet has made in a repository, and of their signed copies."""

from collections.abc import Collection, Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..workspace.git.authorship import CommitRecord
from .database import Store
from .tables import OfferRow, OutboxRow, RoundRow, RunRow, StateRow

OWN, SIGNED, FORMER_HEADS = "commit:", "signed:", "former-heads"  # keys of the repository's state
IDS_PER_QUERY = 500


class StoredCommits(CommitRecord):
    def __init__(self, store: Store, repository_id: int) -> None:
        super().__init__()
        self._store, self._repository_id = store, repository_id

    def add(self, ids: Collection[str]) -> None:
        if ids:
            with self._store.write() as session:
                for id in ids:
                    StateRow.put(session, self._repository_id, OWN + id, {})

    def among(self, ids: Collection[str]) -> set[str]:
        keys, found = [OWN + id for id in ids], set[str]()
        stored = select(StateRow.key).filter_by(repository_id=self._repository_id)
        with self._store.read() as session:
            for start in range(0, len(keys), IDS_PER_QUERY):
                asked = StateRow.key.in_(keys[start : start + IDS_PER_QUERY])
                found.update(session.scalars(stored.where(asked)))
        return {key.removeprefix(OWN) for key in found}

    def former_heads(self) -> set[str]:
        """Listed once, so that a run which later builds on a forged commit can't vouch for it."""
        with self._store.write() as session:
            if (kept := StateRow.get(session, self._repository_id, FORMER_HEADS)) is None:
                kept = {"ids": sorted(set(filter(None, _heads(session, self._repository_id))))}
                StateRow.put(session, self._repository_id, FORMER_HEADS, kept)
        return super().former_heads().union(kept["ids"])

    def signed_copy(self, commit: str) -> str | None:
        with self._store.read() as session:
            return (StateRow.get(session, self._repository_id, SIGNED + commit) or {}).get("id")

    def add_signed_copy(self, commit: str, copy: str) -> None:
        with self._store.write() as session:
            StateRow.put(session, self._repository_id, OWN + copy, {})
            StateRow.put(session, self._repository_id, SIGNED + commit, {"id": copy})


def _heads(session: Session, repository_id: int) -> Iterator[str | None]:
    """Every commit that a run started from, kept, delivered or offered."""
    # A run without a plan, such as `/tenet score`, may have anybody's commit as its head.
    planned = RunRow.repository_id == repository_id, RunRow.plan.is_not(None)
    for query in (
        select(RunRow.plan["start"].as_string()).where(*planned),
        select(RunRow.result["head"].as_string()).where(*planned),
        select(RoundRow.record["commit"].as_string()).join_from(RoundRow, RunRow).where(*planned),
        select(OfferRow.record["tip"].as_string()).where(OfferRow.repository_id == repository_id),
        # The onboarding pull request has neither a run nor an offer.
        select(OutboxRow.payload["head"].as_string()).where(
            OutboxRow.repository_id == repository_id
        ),
    ):
        yield from session.scalars(query)
