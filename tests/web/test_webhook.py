"""What the webhook has stored by the time that it answers."""

import hmac
import json
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select, text

from tenet.store.queue import deliveries
from tenet.store.tables import DeliveryRow

BODY = json.dumps(
    {
        "action": "tenet-run",
        "installation": {"id": 1},
        "repository": {"id": 1, "full_name": "a/b"},
        "sender": {"login": "alice", "type": "User"},
        "padding": "x" * 300_000,
    }
).encode()


def deliver(site, guid, body=BODY, **options):
    digest = hmac.digest(site.service.webhook_secret(), body, "sha256")
    headers = {
        "X-GitHub-Event": "repository_dispatch",
        "X-GitHub-Delivery": guid,
        "X-Hub-Signature-256": f"sha256={digest.hex()}",
    }
    client = site.application.test_client()
    return client.post("/webhook", data=body, headers=headers, **options).status_code


def test_each_is_stored_once_and_before_its_answer(site):
    def deliver_and_look(number):
        status = deliver(site, guid := str(number // 2))
        with site.store.read() as session:
            assert session.scalars(select(DeliveryRow).filter_by(guid=guid)).one().body == BODY
        return status

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(deliver_and_look, range(60))) == [200] * 30 + [202] * 30
    with site.store.read() as session:
        assert len(deliveries.due(session)) == 30


def test_one_that_could_not_be_stored_is_an_error(site):
    site.application.testing = False
    with site.store.write() as session:
        session.execute(text("DROP TABLE deliveries"))
    assert deliver(site, "1") == 500


def test_one_that_is_cut_off_is_refused(site):
    assert deliver(site, "1", environ_overrides={"CONTENT_LENGTH": str(len(BODY) + 1)}) == 400
    assert deliver(site, "1") == 202
