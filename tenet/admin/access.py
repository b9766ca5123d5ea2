"""Who may use the pages: people who sign in with GitHub, and the operator.

The operator is whoever opened a one-time link, which only the machine's owner can print.
"""

import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from github import GithubException
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..errors import ConfigError, TenetError
from ..github.app import InstalledRepository
from ..github.client import Api, Refused, Unavailable, network_fault
from ..service.context import Service, register_repository
from ..service.settings import ServiceSettings
from ..settings import Settings
from ..store import visits
from ..store.database import Store
from ..store.tables import VisitRow
from ..store.visits import VisitKind
from ..text import one_line
from .registration import post_without_token

SIGNED_IN_SECONDS = 8 * 3600  # as long as GitHub's token lasts
LINK_SECONDS = 86_400
REDIRECT_SECONDS = 60
OPERATOR_SECONDS = 365 * 86_400


class AccessRole(IntEnum):
    READER = 1
    WRITER = 2
    ADMIN = 3


class RepositoryAccess(BaseModel):
    repository_id: int
    name: str
    role: AccessRole
    default_branch: str


class Person(BaseModel):
    login: str
    grants: dict[str, RepositoryAccess]  # by OWNER/NAME in lower case

    def access_to(self, repository_id: int) -> RepositoryAccess | None:
        return next((g for g in self.grants.values() if g.repository_id == repository_id), None)


def authorize_url(settings: ServiceSettings, callback: str, state: str) -> str:
    if not (settings.client_id and settings.client_secret):
        raise ConfigError(
            "Signing in needs a GitHub App. The operator can create one on the setup page, "
            "or set TENET_CLIENT_ID and TENET_CLIENT_SECRET."
        )
    query = {"client_id": settings.client_id, "redirect_uri": callback, "state": state}
    return f"{settings.github_url}/login/oauth/authorize?{urlencode(query)}"


def sign_in(service: Service, code: str, callback: str) -> str:
    """Exchange GitHub's code for a token, and return the id of the new visit."""
    settings = service.configured()
    token = _exchange(settings, code, callback)
    login = Api(settings.github_api_url, token).get("/user")["login"]
    with service.store.write() as session:
        sealed = service.vault.seal(token)
        return visits.begin(session, VisitKind.PERSON, SIGNED_IN_SECONDS, login=login, token=sealed)


def person(service: Service, visit_id: str, max_age: float) -> Person | None:
    """Raises while GitHub is unavailable: access that is older than `max_age` may be revoked."""
    with service.store.read() as session:
        visit = visits.find(session, VisitKind.PERSON, visit_id)
    if visit is None:
        return None
    if visit.access and time.time() - visit.checked_at < max_age:
        return Person.model_validate(visit.access)
    try:
        return _ask_github(service, visit, visit_id)
    except Unavailable as trouble:
        if "/user/installations with 401:" not in str(trouble):
            raise
    with service.store.write() as session:  # the token was revoked
        visits.end(session, VisitKind.PERSON, visit_id)
    return None


def _ask_github(service: Service, visit: VisitRow, visit_id: str) -> Person:
    api = Api(service.configured().github_api_url, service.vault.open(visit.token or b""))
    asked_at = time.time()  # before the listing, which can take long
    found, grants = list(_readable(service, api)), {}
    with service.store.write() as session:
        for installation_id, repo in found:
            row = register_repository(
                session, InstalledRepository(installation_id, repo["id"], repo["full_name"])
            )
            grants[row.name.lower()] = RepositoryAccess(
                repository_id=row.id,
                name=row.name,
                role=_role(repo["permissions"]),
                default_branch=repo["default_branch"],
            )
        known = Person(login=visit.login, grants=grants)
        if stored := visits.find(session, VisitKind.PERSON, visit_id):
            stored.access, stored.checked_at = known.model_dump(mode="json"), asked_at
    return known


def _readable(service: Service, api: Api) -> Iterator[tuple[int, Any]]:
    """Each repository that the person may read and Tenet serves, with its installation's id."""
    app = service.app()
    for installation in api.pages("/user/installations", "installations"):
        account = installation["account"].get("login", "")
        if installation["suspended_at"] or not service.serves(app, account):
            continue
        path = f"/user/installations/{installation['id']}/repositories"
        try:
            listed = list(api.pages(path, "repositories"))
        except Refused:  # for example by one organisation's single sign-on
            continue
        yield from ((installation["id"], repo) for repo in listed if repo["permissions"]["pull"])


def _role(may: dict[str, bool]) -> AccessRole:
    return (
        AccessRole.ADMIN
        if may["admin"]
        else AccessRole.WRITER
        if may["push"]
        else AccessRole.READER
    )


def _exchange(settings: ServiceSettings, code: str, callback: str) -> str:
    secret = settings.client_secret.get_secret_value() if settings.client_secret else ""
    form = {"client_id": settings.client_id, "client_secret": secret, "code": code}
    try:
        answer = post_without_token(
            settings.github_url, "/login/oauth/access_token", **form, redirect_uri=callback
        )
    except GithubException as error:  # its text is the response's whole body
        raise Unavailable(f"GitHub answered the sign-in with {error.status}. Try again.") from None
    except (OSError, ValueError) as error:
        raise Unavailable(f"GitHub did not answer the sign-in: {network_fault(error)}") from None
    if "access_token" not in answer:  # a failure comes with status 200 too
        said = one_line(str(answer.get("error_description") or answer.get("message")))
        raise TenetError(f"GitHub refused the sign-in: {said.rstrip('.')}. Sign in again.")
    return str(answer["access_token"])


def new_operator_link(store: Store) -> str:
    """Return the path of a new one-time link. Earlier links stop working."""
    with store.write() as session:
        visits.end_all(session, VisitKind.LINK)
        return f"/setup?token={visits.begin(session, VisitKind.LINK, LINK_SECONDS)}"


def second_address_token(store: Store) -> str:
    """For a redirect that makes the operator's browser the operator at another address too."""
    with store.write() as session:
        return visits.begin(session, VisitKind.SECOND_ADDRESS, REDIRECT_SECONDS)


def claim_operator(store: Store, kind: VisitKind, token: str) -> str | None:
    """Use up the token and return the new visit's id. A printed link ends the previous operator."""
    with store.read() as session:  # so that a stranger's guess takes no write lock
        if visits.find(session, kind, token) is None:
            return None
    with store.write() as session:
        if not visits.end(session, kind, token):
            return None
        if kind is VisitKind.LINK:
            end_operator(session)
        return visits.begin(session, VisitKind.OPERATOR, OPERATOR_SECONDS)


def end_operator(session: Session) -> None:
    visits.end_all(session, VisitKind.OPERATOR)
    visits.end_all(session, VisitKind.SECOND_ADDRESS)


def own_command(settings: Settings) -> str:
    """What to type on the server to run this Tenet. After `make serve` it is not on PATH."""
    program, on_path = Path(sys.executable).with_name("tenet"), shutil.which("tenet")
    is_found = not program.exists() or (on_path and program.samefile(on_path))
    command = "tenet" if is_found else shlex.quote(str(program))
    if "home" in settings.model_fields_set:
        return f"TENET_HOME={shlex.quote(str(settings.home))} {command}"
    return command


def has_operator(store: Store) -> bool:
    live = (
        select(VisitRow).filter_by(kind=VisitKind.OPERATOR).where(VisitRow.expires_at > time.time())
    )
    with store.read() as session:
        return session.scalar(live.limit(1)) is not None
