"""Opening the database, and its short transactions.

SQLite and PostgreSQL are set up to behave alike: a reader sees one snapshot, and only one writer
works at a time. So no transaction needs a locking order, and tests on SQLite hide no races.
"""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command, config
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.orm import Session

from ..errors import ConfigError, TenetError
from ..workspace.files import locked

MIGRATIONS = Path(__file__).with_name("migrations")
WRITERS_LOCK = 0x54454E4554  # any number: advisory locks are each database's own
STALL_SECONDS = 15  # a writer that is silent for this long is cut off, and the others go on
POSTGRES = {
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "20",
    "tcp_user_timeout": "30000",
    "application_name": "tenet",
}
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|NaN')


class Store:
    def __init__(self, url: str) -> None:
        self.engine, self._writer = open_engines(parsed := parse_url(url))
        # SQLite turns a new file to WAL without waiting for others who are doing the same.
        file = Path(parsed.database or "")
        is_new = parsed.drivername == "sqlite" and _is_new(file)
        with locked(file.parent) if is_new else nullcontext():
            self._migrate()

    def read(self) -> AbstractContextManager[Session]:
        return Session(self.engine)

    @contextmanager
    def write(self, out_of_turn: bool = False) -> Iterator[Session]:
        """With `out_of_turn`, skip PostgreSQL's writers' lock.

        Only for an insert that reads nothing.
        """
        writer = self._writer.execution_options(out_of_turn=True) if out_of_turn else self._writer
        with Session(writer, expire_on_commit=False) as session, session.begin():
            yield session

    def _migrate(self) -> None:
        # Revisions are numbered, so the usual start need not take the write lock.
        newest = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        with self.engine.connect() as connection:
            current = _revision(connection)
        if current > newest:
            raise TenetError(f"A newer Tenet wrote {self.engine.url.database}. Upgrade this one.")
        if current < newest:
            with self._writer.begin() as connection:  # if several start at once, one migrates
                options = config.Config(attributes={"connection": connection})
                options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(options, "head")


def _is_new(file: Path) -> bool:
    return file.parent.is_dir() and not (file.exists() and file.stat().st_size)


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")) or "")


def parse_url(text: str) -> URL:
    """Also accepts postgres:// and URLs that name another driver, as hosts often give them."""
    scheme, _, rest = text.strip().strip("\"'").partition("://")
    kind = scheme.lower().partition("+")[0]
    if kind == "sqlite" and rest.strip("/") not in ("", ":memory:"):
        return make_url(f"sqlite://{rest}")
    if kind not in ("postgres", "postgresql"):
        raise ConfigError("DATABASE_URL should be postgresql://USER:PASSWORD@HOST/NAME.")
    address, mark, query = rest.partition("?")
    login, at, place = address.rpartition("@")
    try:
        url = make_url(f"postgresql+psycopg://{login.replace('@', '%40')}{at}{place}{mark}{query}")
    except ValueError:
        raise ConfigError("DATABASE_URL has a port that is not a number.") from None
    return url.set(query={**POSTGRES, **url.query})


def open_engines(url: URL) -> tuple[Engine, Engine]:
    """A reading and a writing engine, which share one connection pool."""
    options: dict[str, Any] = {"json_serializer": _json, "hide_parameters": True}
    if url.drivername == "sqlite":
        engine = create_engine(url, connect_args={"timeout": 60}, **options)
        event.listen(engine, "connect", _tune_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        writer = engine.execution_options(writes=True)
    else:
        engine = create_engine(
            url, isolation_level="REPEATABLE READ", pool_pre_ping=True, pool_size=2, **options
        )
        event.listen(engine, "begin", _begin_postgres)
        # A snapshot would date from before the wait for the lock.
        writer = engine.execution_options(writes=True, isolation_level="READ COMMITTED")
    event.listen(engine, "before_cursor_execute", _storable_parameters, retval=True)
    return engine, writer


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    # Without a limit, the log would stay as large as the largest transaction, such as a migration.
    log_limit = f"journal_size_limit={64 << 20}"
    for pragma in ("journal_mode=WAL", log_limit, "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns writer fails at once if another wrote first, so writers lock up front.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgres(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("writes"):
        limit = f"set_config('idle_in_transaction_session_timeout', '{STALL_SECONDS}s', true)"
        turn = "" if options.get("out_of_turn") else f", pg_advisory_xact_lock({WRITERS_LOCK})"
        connection.exec_driver_sql(f"SELECT {limit}{turn}")


def _storable_parameters(
    connection: Connection, cursor: Any, statement: str, parameters: Any, context: Any, many: bool
) -> tuple[str, Any]:
    return statement, _storable(parameters)


def _storable(value: Any) -> Any:
    """PostgreSQL refuses NUL, and no driver takes a lone surrogate. JSON has escaped both."""
    if isinstance(value, dict):
        return {name: _storable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_storable, value))
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


def _json(value: Any) -> str:
    """PostgreSQL knows no Infinity or NaN in JSON. Python reads 1e999 as infinity."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        words = {"Infinity": "1e999", "NaN": "null"}
        return NOT_FINITE.sub(lambda found: words.get(found[0], found[0]), json.dumps(value))
