"""Plain names in tables and in stored JSON, and tables for the records that `memos` held."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Json = dict[str, Any]
JSON = sa.JSON(none_as_null=True)
BATCH = 200  # rows in memory at a time


def upgrade() -> None:
    op.alter_column("tickets", "asker", new_column_name="reply_to")
    _replace_errands()
    _rewrite("runs", "request", _request)
    _rewrite("runs", "result", _result)
    _rewrite("rounds", "record", _round)
    _rewrite("nights", "state", _night)
    _rewrite("outbox", "payload", _write)
    _create_tables()
    _empty_memos()


def _renamed(record: Json, **names: str) -> Json:
    return {names.get(name, name): value for name, value in record.items()}


def _request(request: Json) -> Json:
    if shift := request.get("shift"):
        request = request | {"shift": _renamed(shift, night="night_id", seat="position")}
    return _renamed(request, shift="night_context")


def _round(round: Json) -> Json:
    return _renamed(round, footing="files_digest")


def _result(result: Json) -> Json:
    return result | {"rounds": [_round(round) for round in result["rounds"]]}


def _night(night: Json) -> Json:
    builds = [build | {"request": _request(build["request"])} for build in night["builds"]]
    return _renamed(night, seats="planned_runs") | {"builds": builds}


def _write(payload: Json) -> Json:
    return _renamed(payload, asker="reply_to")


def _saved_candidate(unjudged: Json) -> Json:
    candidate = dict(unjudged)
    place = {name: candidate.pop(name) for name in ("number", "parent", "bundle")}
    draft = candidate.pop("draft")
    return place | {"candidate": candidate | draft}


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _batches(table: sa.Table, *columns: str) -> Iterator[Sequence[Any]]:
    """Each row's primary key, followed by these columns."""
    key = list(table.primary_key)
    query = first = sa.select(*key, *table.c[columns]).order_by(*key).limit(BATCH)
    while rows := op.get_bind().execute(query).all():
        yield rows
        query = first.where(sa.tuple_(*key) > tuple(rows[-1][: len(key)]))


def _rewrite(name: str, column: str, change: Callable[[Json], Json]) -> None:
    table = _table(name)
    key = {f"old_{each.name}": each for each in table.primary_key}
    update = table.update().where(*(each == sa.bindparam(old) for old, each in key.items()))
    for rows in _batches(table, column):
        changed = [
            dict(zip(key, place, strict=True)) | {column: new}
            for *place, value in rows
            if value and (new := change(value)) != value
        ]
        if changed:
            op.get_bind().execute(update, changed)


def _replace_errands() -> None:
    """A copy, since a renamed table would keep the old name in its constraints and sequence."""
    op.create_table(
        "maintenance_tasks",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("repository_id", sa.Integer(), sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), index=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("waits", sa.Integer(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        sa.UniqueConstraint("repository_id", "kind"),
    )
    columns = "repository_id, kind, asked_at, due_at, attempts, waits, problem"
    op.execute(f"INSERT INTO maintenance_tasks ({columns}) SELECT {columns} FROM errands")
    op.drop_table("errands")


def _create_tables() -> None:
    op.create_table(
        "checkpoints",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("kind", sa.String(), primary_key=True),
        sa.Column("record", JSON, nullable=False),
    )
    _create_for_repository("former_names", sa.Column("name", sa.String(), primary_key=True))
    _create_for_repository(
        "approved_issues",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.Column("approver", sa.String(), nullable=False),
    )
    _create_for_repository(
        "seen_events",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("reconciled", sa.Boolean(), nullable=False),
    )
    _create_for_repository(
        "repository_state",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("value", JSON, nullable=False),
    )


def _create_for_repository(table: str, *columns: sa.Column[Any]) -> None:
    key = sa.ForeignKey("repositories.id")
    op.create_table(
        table, sa.Column("repository_id", sa.Integer(), key, primary_key=True), *columns
    )


def _empty_memos() -> None:
    """Records move to their tables. The rest is measurements, which are made again."""
    tables: dict[str, sa.Table] = {}
    for rows in _batches(_table("memos"), "value"):
        for repository_id, key, value in rows:
            if moved := _moved(repository_id, key, value):
                name, row = moved
                if name not in tables:
                    tables[name] = _table(name)
                op.get_bind().execute(tables[name].insert(), row)
    op.execute("DELETE FROM memos")


def _moved(repository_id: int, key: str, value: Json) -> tuple[str, Json] | None:
    """The table and the row that a memo becomes."""
    own = {"repository_id": repository_id}
    match key.split("/"):
        case ["run", run_id, kind]:
            if kind == "Unjudged":
                kind, value = "SavedCandidate", _saved_candidate(value)
            return "checkpoints", {"run_id": int(run_id), "kind": kind, "record": value}
        case ["former-name", *name]:
            return "former_names", own | {"name": "/".join(name)}
        case ["night", "labelled", number]:
            issue = {"number": int(number), "body": value["body"] or ""}
            return "approved_issues", own | _renamed(value, by="approver") | issue
        case ["facts", "watched"]:
            return "repository_state", own | {"key": "events/watched", "value": value}
        case ["facts", *name]:
            return "seen_events", own | {"name": "/".join(name)} | value
        case ["night", *_]:
            return "repository_state", own | {"key": key, "value": value}
        case [digest] if "questions" in value:  # the checks that a model wrote for a build
            return "repository_state", own | {"key": f"checks/{digest}", "value": value}
    return None
