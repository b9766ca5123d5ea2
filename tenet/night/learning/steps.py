"""The steps of a night that learn: tuples, the product context and the policy head."""

from ...store.tables import TupleRow
from ..backend import NightBackend
from . import feedback, queries
from .advice import CONTEXT, HEAD
from .context import ContextSources
from .head import MOST_TUPLES, RETRAIN_AFTER, PolicyHead, train
from .history import minimizers_among
from .mining import ImportCounts, mine_lines, mine_rounds
from .tuples import TrainingTuple


def mine(backend: NightBackend) -> str:
    """Mine Tenet's rounds and TENET's files, and note what became of earlier branches."""
    mined = ImportCounts(added=mine_rounds(backend.store, backend.repository_id))
    for path, version, lines in backend.history():
        seen = backend.load_state(key := f"night/file/{path}")
        if seen.get("version") == version:
            mined += ImportCounts(
                bad=seen["bad"], problems=tuple(seen.get("problems", [path] if seen["bad"] else []))
            )
            continue
        minimizers = minimizers_among(backend.files)
        new = mine_lines(backend.store, backend.repository_id, path, lines, minimizers)
        backend.save_state(key, {"version": version, "bad": new.bad, "problems": new.problems})
        mined += new
    if decided := feedback.observe(backend):
        return f"{mined}; branches newly merged, closed or reverted: {decided}"
    return str(mined)


def catch_up(backend: NightBackend) -> None:
    """Bring the tuples of Tenet's own rounds up to date."""
    mine_rounds(backend.store, backend.repository_id)
    feedback.observe(backend)


def build_context(backend: NightBackend) -> str:
    sources = ContextSources.of(backend)
    if backend.load_state(CONTEXT).get("digest") == sources.digest:
        return "its sources have not changed"
    text = sources.summary()
    backend.save_state(CONTEXT, {"digest": sources.digest, "text": text})
    return f"rebuilt, {len(text)} characters"


def retrain(backend: NightBackend) -> str:
    stored = backend.load_state(HEAD)
    query = queries.newest(backend.repository_id, judged=True, most=MOST_TUPLES)
    with backend.store.read() as session:
        ids = session.scalars(query.with_only_columns(TupleRow.id)).all()
        if (new := sum(id > stored.get("through", 0) for id in ids)) < RETRAIN_AFTER:
            return f"not retrained: {new} of {RETRAIN_AFTER} new tuples"
        tuples = [TrainingTuple.model_validate(row.record) for row in session.scalars(query)]
    found = train(tuples, PolicyHead.model_validate(stored["head"]) if stored.get("head") else None)
    backend.save_state(HEAD, {"through": max(ids), "head": found.head and found.head.model_dump()})
    return f"{'a new head is adopted' if found.adopted else 'not adopted'}: {found.reason}"
