from tenet.records import Action, Request, RequestDetails
from tenet.store.queue import tickets


def test_the_last_request_on_an_issue_is_a_persons_and_not_tenets_own_rebase(store):
    asked = Request(agent="a", sender="alice", rounds=3)
    rebase = Request(agent="a", steer=RequestDetails(action=Action.REBASE))
    with store.write() as session:
        for request in (asked, rebase):
            tickets.add(session, 1, request, {"issue": 7})
        assert tickets.last_asked(session, 1, 7) == asked

        tickets.add(session, 1, rebase.replace(sender="bob"), {"issue": 7})
        assert tickets.last_asked(session, 1, 7).sender == "bob"
