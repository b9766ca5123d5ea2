"""Who is asking, and what they may see. Every page gets its subject through here."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, urlsplit

from flask import abort, g, request
from werkzeug import Response

from tenet.admin import access
from tenet.admin.access import Person, Role
from tenet.service.context import current
from tenet.store import visits
from tenet.store.tables import RepositoryRow, VisitRow
from tenet.store.visits import Kind

from . import tokens

READ_SECONDS, WRITE_SECONDS = 120, 10  # how old GitHub's word on a person's access may be
OPERATOR = "operator"


class Visitor:
    @cached_property
    def is_operator(self) -> bool:
        return self._visit(Kind.OPERATOR) is not None

    @cached_property
    def login(self) -> str:
        visit = self._visit(Kind.PERSON)
        return visit.login if visit else ""

    @cached_property
    def person(self) -> Person | None:
        # GitHub adds `setup_action` when it sends someone back from installing the app.
        fresh = request.method == "POST" or "setup_action" in request.args
        id = visit_id(Kind.PERSON)
        return (
            access.person(current(), id, WRITE_SECONDS if fresh else READ_SECONDS) if id else None
        )

    @property
    def operator_name(self) -> str:
        return f"{self.login} ({OPERATOR})" if self.login else f"the {OPERATOR}"

    def _visit(self, kind: Kind) -> VisitRow | None:
        if (id := visit_id(kind)) is None:
            return None
        with current().store.read() as session:
            return visits.find(session, kind, id)


@dataclass(frozen=True)
class Seen:
    """A repository, as this visitor has it."""

    row: RepositoryRow
    role: Role
    url: str
    github_url: str = ""  # empty for a checkout on this machine
    default_branch: str = ""

    @property
    def title(self) -> str:
        return self.row.name if self.github_url else self.row.name.rpartition("/")[2]

    def file_url(self, path: str) -> str:
        return (
            self.github_url and f"{self.github_url}/blob/{quote(f'{self.default_branch}/{path}')}"
        )


def visitor() -> Visitor:
    found: Visitor = g.setdefault("visitor", Visitor())
    return found


def require_operator() -> None:
    if not visitor().is_operator:
        abort(403, "This page is the operator's. To become that, run `tenet serve --link`.")


def repository(role: Role, owner: str = "", name: str = "", local: int | None = None) -> Seen:
    """One that a person may not read looks like one that does not exist."""
    if local is not None:
        return _on_this_machine(local)
    if (person := visitor().person) is None:
        abort(401)
    if (grant := person.grants.get(f"{owner}/{name}".lower())) is None:
        abort(404)
    if grant.role < role:
        needed = "admin" if role is Role.ADMIN else "write"
        abort(403, f"This needs {needed} access to {grant.name} on GitHub.")
    with current().store.read() as session:
        row = session.get_one(RepositoryRow, grant.repository_id)
    on_github = f"{current().configured().github_url}/{grant.name}"
    return Seen(row, grant.role, f"/repos/{grant.name}", on_github, grant.default_branch)


def _on_this_machine(id: int) -> Seen:
    require_operator()
    with current().store.read() as session:
        row = session.get(RepositoryRow, id)
    if row is None or row.github_id is not None:
        abort(404)
    return Seen(row, Role.READER, f"/local/{id}")


def visit_id(kind: Kind) -> str | None:
    return tokens.read(kind, request.cookies.get(f"tenet_{kind}", ""))


def remember(response: Response, kind: Kind, id: str, seconds: int) -> Response:
    token, secure = tokens.sign(kind, id, seconds), over_tls()
    response.set_cookie(
        f"tenet_{kind}", token, seconds, secure=secure, httponly=True, samesite="Lax"
    )
    return response


def forget(response: Response, kind: Kind) -> Response:
    with current().store.write() as session:
        visits.end(session, kind, visit_id(kind) or "")
    response.delete_cookie(f"tenet_{kind}")
    return response


def over_tls() -> bool:
    """A proxy usually ends it, and not every proxy says so."""
    said = request.headers.get("X-Forwarded-Proto", request.scheme)
    public = urlsplit(current().configured().public_url or "")
    return said == "https" or (public.scheme, public.netloc) == ("https", request.host)


def own_url() -> str:
    """Where the browser thinks that it is."""
    return request.origin or f"{'https' if over_tls() else 'http'}://{request.host}"
