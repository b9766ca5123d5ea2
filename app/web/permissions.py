"""Who may open which page. Every view gets its repository through `needs`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import quote, urlencode

from flask import abort, redirect, request
from flask.typing import ResponseReturnValue

from tenet.admin.access import AccessRole
from tenet.service.context import current
from tenet.store import repositories
from tenet.store.tables import RepositoryRow, RunRow
from tenet.text import render

from .visitor import visitor

ID = "int(max=2147483647)"  # PostgreSQL refuses to compare an id with more
ON_GITHUB = "/repos/<owner>/<name>"
LOCAL = f"/local/<{ID}:local>"
View = Callable[..., ResponseReturnValue]


@dataclass(frozen=True)
class VisibleRepository:
    """A repository and the visitor's role in it."""

    row: RepositoryRow
    role: AccessRole
    url: str
    github_url: str = ""  # empty for a checkout on this machine
    default_branch: str = ""

    @property
    def title(self) -> str:
        return self.row.name if self.github_url else self.row.name.rpartition("/")[2]

    def file_url(self, path: str) -> str:
        return f"{self.github_url}/blob/{quote(f'{self.default_branch}/{path}')}"


def link_advice() -> str:
    """How to become the operator. Anyone may read it, so it names no path on the server."""
    return render("messages/operator_link.md")


def require_operator() -> None:
    if not visitor().is_operator:
        abort(403, f"This page is for the operator. {link_advice()}")


def needs(role: AccessRole) -> Callable[[View], View]:
    """For a route under ON_GITHUB or LOCAL: check the visitor, and pass the view its repository."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(
            owner: str = "", name: str = "", local: int | None = None, **rest: Any
        ) -> ResponseReturnValue:
            full_name = f"{owner}/{name}"
            repo = _on_github(full_name, rest.get("run_id")) if local is None else _checkout(local)
            if repo.role < role:
                needed = "admin" if role is AccessRole.ADMIN else "write"
                abort(403, f"This needs {needed} access to {repo.title} on GitHub.")
            is_renamed = local is None and repo.row.name.lower() != full_name.lower()
            if is_renamed and request.method != "POST":
                return redirect(_renamed_url(repo.url))
            return view(repo, **rest)

        return checked

    return decorate


def _on_github(name: str, run_id: int | None) -> VisibleRepository:
    """Answers 404 both for a missing repository and for one that the person may not read."""
    if (person := visitor().person) is None:
        abort(401)
    with current().store.read() as session:
        rows = repositories.ever_named(session, name)
        # Another repository may have taken the name since a scorecard linked to its run.
        if run_id and (run := session.get(RunRow, run_id)):
            rows = [row for row in rows if row.id == run.repository_id]
    readable = [(row, grant) for row in rows if (grant := person.access_to(row.id))]
    if not readable:
        abort(404)
    row, grant = readable[0]
    github_url = f"{current().configured().github_url}/{row.name}"
    return VisibleRepository(
        row, grant.role, f"/repos/{row.name}", github_url, grant.default_branch
    )


def _checkout(id: int) -> VisibleRepository:
    require_operator()
    with current().store.read() as session:
        row = session.get(RepositoryRow, id)
    if row is None or row.github_id is not None:
        abort(404)
    return VisibleRepository(row, AccessRole.READER, f"/local/{id}")


def _renamed_url(repository_url: str) -> str:
    """The requested address, with the repository's current /repos/OWNER/NAME."""
    path = "/".join([repository_url, *request.path.split("/")[4:]])
    return f"{path}?{urlencode(request.args)}" if request.args else path
