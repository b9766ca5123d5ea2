"""The steps of a night that learn: tuples, the product context and the policy head."""

import re
from contextlib import suppress
from functools import cache

from ...config.load import AgentFiles
from ...errors import ConfigError
from ...github.client import Repo
from ...github.markdown import visible
from ...store import memos
from ...store.tables import Json, TupleRow
from ...text import listing
from ...workspace.git import nul_split
from ..backend import Backend
from . import feedback
from .advice import CONTEXT, HEAD
from .context import Sources
from .head import MOST_TUPLES, RETRAIN_AFTER, Head, train
from .mining import Mined, mine_lines, mine_rounds, newest
from .tuples import Source, Tuple

README = re.compile(r"readme(\.(md|rst|txt|markdown))?", re.I)
RECENT = 50  # tuples, commits or pull requests
PULLS_READ = 5


def minimizers(files: AgentFiles) -> set[str]:
    found = set()
    for name in files.names:
        with suppress(ConfigError):
            if files.load(name).agent.sign < 0:
                found.add(name.lower())
    return found


def mine(backend: Backend) -> str:
    store, id = backend.store, backend.repository_id
    mined, bad = Mined(mine_rounds(store, id)), []
    for path, version, lines in backend.history():
        seen = _recall(backend, key := f"night/file/{path}")
        if seen.get("version") == version:
            mined.bad += seen["bad"]
        else:
            before = mined.bad
            mine_lines(store, id, lines, minimizers(backend.files), mined)
            _remember(backend, key, seen := {"version": version, "bad": mined.bad - before})
        bad += [path] * bool(seen["bad"])
    decided = observe(backend)
    where = f" (in {listing(bad)})" if bad else ""
    return f"{mined}{where}" + (f"; {decided} branches met their fate" if decided else "")


def observe(backend: Backend) -> int:
    store, id = backend.store, backend.repository_id
    return feedback.observe(store, id, backend.mirror, lambda: backend.base, backend.is_dropped)


def build_context(backend: Backend) -> str:
    sources = _sources(backend)
    if _recall(backend, CONTEXT).get("digest") == sources.digest:
        return "its sources have not changed"
    _remember(backend, CONTEXT, {"digest": sources.digest, "text": (text := sources.summary())})
    return f"rebuilt, {len(text)} characters"


def retrain(backend: Backend) -> str:
    mine_rounds(backend.store, backend.repository_id)
    stored, query = _recall(backend, HEAD), newest(backend.repository_id, True, MOST_TUPLES)
    with backend.store.read() as session:
        ids = session.scalars(query.with_only_columns(TupleRow.id)).all()
        if (new := sum(id > stored.get("through", 0) for id in ids)) < RETRAIN_AFTER:
            return f"not retrained: {new} of {RETRAIN_AFTER} new tuples"
        tuples = [Tuple.model_validate(row.record) for row in session.scalars(query)]
    found = train(tuples, Head.model_validate(stored["head"]) if stored.get("head") else None)
    _remember(backend, HEAD, {"through": max(ids), "head": found.head and found.head.model_dump()})
    return f"{'a new head is adopted' if found.adopted else 'not adopted'}: {found.reason}"


def _sources(backend: Backend) -> Sources:
    mirror, base = backend.mirror, backend.base
    names = [
        n
        for n in nul_split(mirror.git("ls-tree", "-z", "--name-only", base))
        if README.fullmatch(n)
    ]
    entries = [e for e in mirror.entries(base, *names).values() if e.is_file] if names else []
    log = mirror.raw("log", "--no-merges", f"-{RECENT}", "--format=%s", base)
    with backend.store.read() as session:
        queries = (newest(backend.repository_id, judged, RECENT) for judged in (False, True))
        found = [Tuple.model_validate(row.record) for q in queries for row in session.scalars(q)]
    found.sort(key=lambda each: -each.at)
    return Sources(
        readme=mirror.read(entries[0]).decode("utf-8-sig", "replace") if entries else "",
        commits=tuple(log.decode(errors="replace").splitlines()),
        journal=tuple(each.idea.description for each in found if each.source is Source.JOURNAL),
        lessons=tuple(each.lesson for each in found if each.lesson),
        reviews=_reviews(backend.repo) if backend.repo else (),
    )


def _reviews(repo: Repo) -> tuple[str, ...]:
    """On Tenet's newest pull requests. Only writers may steer, so only their words count."""
    pulls = repo.api.get(f"{repo.path}/pulls", state="all", per_page=RECENT)
    ours = [pull["number"] for pull in pulls if pull["head"]["ref"].startswith("tenet/")]
    may_write, said = cache(repo.may_write), []
    for number in ours[:PULLS_READ]:
        for kind in ("reviews", "comments"):
            for each in reversed(list(repo.api.pages(f"{repo.path}/pulls/{number}/{kind}"))):
                user, text = each["user"] or {}, visible(each["body"] or "")
                if text and user.get("type") == "User" and may_write(user["login"]):
                    said.append(text)
    return tuple(said)


def _recall(backend: Backend, key: str) -> Json:
    with backend.store.read() as session:
        return memos.get(session, backend.repository_id, key) or {}


def _remember(backend: Backend, key: str, value: Json) -> None:
    with backend.store.write() as session:
        memos.put(session, backend.repository_id, key, value)
