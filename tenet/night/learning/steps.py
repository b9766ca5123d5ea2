"""The steps of a night that learn: tuples, the product context and the policy head."""

from ...store.tables import TupleRow
from ..backend import Backend
from . import feedback, queries
from .advice import CONTEXT, HEAD
from .context import Sources
from .head import Head
from .history import minimizers_among
from .mining import Mined, mine_lines, mine_rounds
from .training import MOST_TUPLES, RETRAIN_AFTER, train
from .tuples import Tuple


def mine(backend: Backend) -> str:
    """Mine Tenet's rounds and TENET's files, and note what became of earlier branches."""
    mined = Mined(added=mine_rounds(backend.store, backend.repository_id))
    for path, version, lines in backend.history():
        seen = backend.recall(key := f"night/file/{path}")
        if seen.get("version") == version:
            mined += Mined(
                bad=seen["bad"], problems=tuple(seen.get("problems", [path] if seen["bad"] else []))
            )
            continue
        minimizers = minimizers_among(backend.files)
        new = mine_lines(backend.store, backend.repository_id, path, lines, minimizers)
        backend.remember(key, {"version": version, "bad": new.bad, "problems": new.problems})
        mined += new
    if decided := feedback.observe(backend):
        return f"{mined}; branches newly merged, closed or reverted: {decided}"
    return str(mined)


def catch_up(backend: Backend) -> None:
    """Bring the tuples of Tenet's own rounds up to date."""
    mine_rounds(backend.store, backend.repository_id)
    feedback.observe(backend)


def build_context(backend: Backend) -> str:
    sources = Sources.of(backend)
    if backend.recall(CONTEXT).get("digest") == sources.digest:
        return "its sources have not changed"
    text = sources.summary()
    backend.remember(CONTEXT, {"digest": sources.digest, "text": text})
    return f"rebuilt, {len(text)} characters"


def retrain(backend: Backend) -> str:
    stored = backend.recall(HEAD)
    query = queries.newest(backend.repository_id, judged=True, most=MOST_TUPLES)
    with backend.store.read() as session:
        ids = session.scalars(query.with_only_columns(TupleRow.id)).all()
        if (new := sum(id > stored.get("through", 0) for id in ids)) < RETRAIN_AFTER:
            return f"not retrained: {new} of {RETRAIN_AFTER} new tuples"
        tuples = [Tuple.model_validate(row.record) for row in session.scalars(query)]
    found = train(tuples, Head.model_validate(stored["head"]) if stored.get("head") else None)
    backend.remember(HEAD, {"through": max(ids), "head": found.head and found.head.model_dump()})
    return f"{'a new head is adopted' if found.adopted else 'not adopted'}: {found.reason}"
