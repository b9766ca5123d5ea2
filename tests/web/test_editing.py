"""No change is lost: not to another admin, a file, a fault, an expired sign-in or an outage."""

import pytest

from tenet.admin import agent_files
from tenet.service.settings import KEY
from tenet.store import preferences
from tests.service.harness import AGENT
from tests.web.site import beside, filled_in, words
from tests.web.test_settings import URL, chosen


@pytest.fixture
def admins(site, widgets):
    widgets.push({".tenet/agents/stars.toml": AGENT.replace('name = "points"', 'name = "stars"')})
    widgets.grant("bob", "admin")
    return site.person("alice"), site.person("bob")


def test_two_admins_changes_both_stand(site, admins):
    alice, bob = admins
    page = bob.get(URL).text
    alice.send(URL, alice.get(URL).text, paused="y", night_budget_usd="5", agents_on="stars")
    assert bob.send(URL, page, max_open_pulls="1", agents_on="points").status_code == 303
    assert chosen(site).model_dump(exclude_unset=True) == {
        "paused": True,
        "night_budget_usd": 5,
        "agents_off": ("points", "stars"),
        "max_open_pulls": 1,
    }
    assert bob.text(URL).count("bob changed") == 2


def test_a_conflict_is_shown_and_saving_again_settles_it(site, admins):
    alice, bob = admins
    page = bob.get(URL).text
    alice.send(URL, alice.get(URL).text, night_budget_usd="5", max_open_pulls="1", paused="y")
    answer = bob.send(URL, page, night_budget_usd="30", max_open_pulls="1", linear_team="ENG")
    assert "changed from $15 to $5" in beside(answer.text, "night_budget_usd")
    assert answer.text.count('class="error"') == 1 and chosen(site).linear_team == ""
    assert bob.send(URL, answer.text).status_code == 303
    now = chosen(site)
    assert (now.night_budget_usd, now.linear_team, now.paused) == (30, "ENG", True)


def test_an_old_page_pins_nothing_over_the_file(site, widgets, monkeypatch):
    monkeypatch.setattr(agent_files, "FRESH_SECONDS", 0)
    page = (alice := site.person("alice")).get(URL).text
    widgets.push({".tenet/config.toml": "[night]\nbudget_usd = 7\n"})
    alice.send(URL, page, max_open_pulls="1")
    assert chosen(site).model_dump(exclude_unset=True) == {"max_open_pulls": 1}


def test_an_old_page_of_the_operators_keeps_the_newer_cap(site):
    page = (operator := site.operator()).get("/operator").text
    operator.post("/setup", month_budget_usd="50")
    assert operator.send("/operator", page, accounts="friend").status_code == 303
    with site.store.read() as session:
        assert preferences.of_installation(session).month_budget_usd == 50


def test_the_operator_can_remove_the_anthropic_key_and_no_other_secret(site, claude):
    with site.store.write() as session:
        site.service.vault.put(session, 0, "me", "client_secret", "the app's")
    (operator := site.operator()).post("/operator", anthropic_api_key=claude.key)
    assert "Remove the Anthropic key?" in operator.post("/operator", remove=KEY).text
    operator.post("/operator", confirmed="client_secret")
    assert site.service.stored(0).keys() == {KEY, "client_secret"}
    operator.post("/operator", confirmed=KEY)
    assert site.service.stored(0).keys() == {"client_secret"}


def test_a_fault_saves_nothing_and_typed_secrets_need_no_retyping(site, claude):
    alice = site.person("alice")
    typed = {"anthropic_api_key": claude.key, "linear_key": "lin-key", "secret_value": "s3cret"}
    page = alice.send(URL, alice.get(URL).text, **typed, night_budget_usd="5").text
    id = site.row("acme/widgets").id
    assert "both a name and a value" in beside(page, "secret_name")
    assert not site.service.stored(id) and not chosen(site).model_fields_set
    assert not any(secret in page for secret in typed.values())

    alice.send(URL, page, secret_name="A")
    assert set(site.service.stored(id).values()) == set(typed.values())
    assert chosen(site).night_budget_usd == 5


def test_an_edit_outlasts_an_outage_and_an_expired_sign_in(site, github):
    page = (alice := site.person("alice")).get(URL).text
    site.let_pass(120)
    github.faults.fail("/user/installations", 502, times=6)
    for answer in (alice.send(URL, page, model="claude-opus-5-6"), alice.get(URL)):
        assert answer.status_code == 503 and "changes are kept" in answer.text
    page = alice.get(URL).text
    assert "not saved yet" in words(page) and not chosen(site).model_fields_set

    site.let_pass(120)
    github.expire_tokens("user")
    answer = alice.send(URL, page, linear_key="lin-key")
    assert answer.status_code == 401 and "changes are kept" in answer.text
    alice.sign_in("alice").send(URL, alice.get(URL).text)
    assert chosen(site).model == "claude-opus-5-6"
    assert site.service.linear_key(site.row("acme/widgets")) == "lin-key"
    assert "not saved yet" not in alice.text(URL)


def test_a_form_can_be_sent_after_the_browser_was_closed(site):
    page = (alice := site.person("alice")).get(URL).text
    if alice.client.get_cookie("tenet_session").expires is None:
        alice.client.delete_cookie("tenet_session")
    assert alice.client.post(URL, data=filled_in(page) | {"paused": "y"}).status_code == 303
    assert chosen(site).paused


def test_a_kept_edit_is_not_handed_to_the_next_person_at_that_browser(site, admins):
    page = (browser := admins[0]).get(URL).text
    browser.post("/logout")
    assert browser.send(URL, page, linear_key="lin-key").status_code == 401
    assert "linear_key-kept" not in browser.sign_in("bob").get(URL).text
