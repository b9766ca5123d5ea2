"""Opening the database, and its short transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from alembic import command, config
from sqlalchemy import Connection, inspect, text
from sqlalchemy.orm import Session

from ..errors import TenetError
from ..workspace.files import locked
from .engines import open_engines, parse_url

MIGRATIONS = Path(__file__).with_name("migrations")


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
        """`out_of_turn` is for an insert that reads nothing, and must not wait."""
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
