"""The pull request of onboarding or of `/tenet setup`. It holds no gain, and so has no offer."""

from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..records import Record
from .tables import OutboxRow, StateRow

BRANCH, KEY = "tenet/set-up", "setup-pull"


class SetupPull(Record):
    number: int
    is_open: bool
    to_delete: str = ""  # the commit that was merged, until its branch has been dealt with


def of_repositories(session: Session, repository_ids: Collection[int]) -> dict[int, SetupPull]:
    query = select(StateRow).filter_by(key=KEY).where(StateRow.repository_id.in_(repository_ids))
    rows = session.scalars(query)
    return {row.repository_id: SetupPull.model_validate(row.value) for row in rows}


def find(session: Session, repository_id: int) -> SetupPull | None:
    return of_repositories(session, [repository_id]).get(repository_id)


def save(session: Session, repository_id: int, pull: SetupPull) -> None:
    """Late news of an earlier pull request changes nothing, unless that is the open one."""
    known = find(session, repository_id)
    if known is None or pull.is_open or pull.number >= known.number:
        StateRow.put(session, repository_id, KEY, pull.model_dump(mode="json"))


def unnoticed(session: Session, repository_id: int) -> int | None:
    """The number of one that Tenet has opened, if no webhook has told of it."""
    own = OutboxRow.repository_id == repository_id, OutboxRow.kind == "PullRequest"
    on_branch = OutboxRow.payload["branch"].as_string() == BRANCH
    number: int | None = session.scalar(
        select(func.max(OutboxRow.remote_id)).where(*own, on_branch)
    )
    known = find(session, repository_id)
    return None if known and known.number >= (number or 0) else number
