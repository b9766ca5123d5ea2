"""SQLite and PostgreSQL, made to behave alike: a reader sees one moment, and writers take turns.

So no transaction needs a locking order, and none can lose a race that a test on SQLite would hide.
"""

import json
import re
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url

from ..errors import ConfigError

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


def parse_url(text: str) -> URL:
    """Hosts hand out postgres://, and other projects' files name other drivers."""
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
    """One pool, as a reader and as a writer."""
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
