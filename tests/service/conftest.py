import json
import re

import pytest

from tenet.store import preferences, repositories
from tests.service.harness import Served, until
from tests.standins.github import FakeGitHub


@pytest.fixture(scope="session")
def shared(tmp_path_factory, database):
    """One service for all scenarios, in a home far too long for a socket's path."""
    home = tmp_path_factory.mktemp("service") / ("a long home " * 10).strip()
    env = {
        "TENET_ALLOWED_ACCOUNTS": "@Friend, other",
        "TENET_REPOSITORY_SECRETS": json.dumps({"Acme/Secretive": {"INDEX_TOKEN": "s3cr3t-value"}}),
        "SERVICE_ONLY": "not for repositories",
    }
    with FakeGitHub() as github, Served(github, home, **env, **database()) as served:
        yield served.hold_timers()


@pytest.fixture
def served(shared):
    before = len(shared.log)
    yield shared
    shared.github.faults.clear()
    print(shared.log[before:])
    assert "Traceback" not in shared.log[before:]


@pytest.fixture
def github(served):
    return served.github


@pytest.fixture
def create(github, request):
    """A repository of this test's own, whose installation Tenet does not hear of."""
    name = re.sub(r"\W", "-", request.node.name)[:90]

    def made(files, owner="acme", **how):
        url, github.webhook_url = github.webhook_url, None
        before = len(github.deliveries)
        repo = github.create_repo(f"{owner}/{name}", files, **how)
        del github.deliveries[before:]  # or Tenet would fetch them
        github.webhook_url = url
        return repo

    return made


@pytest.fixture
def prefer(served):
    def save(repo, **values):
        with served.store.write() as session:
            row = repositories.register(session, f"github-{repo.id}", repo.full_name)
            preferences.save_repository(session, row.id, "alice", **values)

    return save


@pytest.fixture
def settle(served):
    """Wait until the service owes nothing, so that what is absent will stay absent."""
    tables = ("deliveries", "tickets", "outbox", "maintenance_tasks", "nights")
    owed = " UNION ".join(f"SELECT 1 FROM {t} WHERE due_at IS NOT NULL" for t in tables)

    def is_settled():
        # A write such as a merge causes webhooks, which may arrive after the write is done.
        sent = list(served.github.deliveries)
        on_the_way = any(delivery.url and delivery.status is None for delivery in sent)
        return not (on_the_way or served.sql(owed)) and len(served.github.deliveries) == len(sent)

    return lambda: until(is_settled)
