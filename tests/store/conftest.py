import pytest

from tenet.store import repositories
from tenet.store.database import Store


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    """Of an empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def store(url):
    with (store := Store(url)).write() as session:
        repositories.register(session, "key", "acme/widgets")
    yield store
    store.engine.dispose()
