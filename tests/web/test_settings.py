import json
import logging
import re
import time

from tenet.github.markdown import plain
from tenet.service.nights import schedules
from tenet.service.redaction import RedactingFormatter
from tenet.store import ledger, preferences
from tenet.store.tables import ScheduleRow
from tests.service.harness import Served, until
from tests.web.site import attribute, beside, words

REPO = "/repos/acme/widgets"
URL = f"{REPO}/settings"


def chosen(site):
    with site.store.read() as session:
        return preferences.of_repository(session, site.row("acme/widgets").id)


def test_settings_are_taken_as_people_type_them(site):
    alice = site.person("alice")
    typed = {
        "schedule": " 30  3 * * MON-fri ",
        "time_zone": "america/new york",
        "run_budget_usd": "$2.50",
        "night_budget_usd": "\ufeff20 USD",
        "month_budget_usd": "1,200",
        "model": "Claude-Opus-5-6 ",
        "max_open_pulls": "0",
        "linear_label": "<i>tenet</i>",
    }
    assert alice.post(URL, **typed, auto_merge="y", hold_ci="y", agents="points").status_code == 303
    assert chosen(site).model_dump(exclude_unset=True) == {
        "schedule": "30 3 * * mon-fri",
        "time_zone": "America/New_York",
        "run_budget_usd": 2.5,
        "night_budget_usd": 20,
        "month_budget_usd": 1200,
        "model": "claude-opus-5-6",
        "max_open_pulls": 0,
        "linear_label": "<i>tenet</i>",
        "auto_merge": True,
        "hold_ci": True,
        "repair_pulls": False,  # its box was not ticked
        "agents_off": ("points",),
    }
    page = alice.text(URL)
    assert page.count("03:30 E") == 3 and "the Linear label from none to <i>tenet</i>" in page
    assert "the budget for each night from $15.00 to $20.00" in page and "_usd" not in page
    assert "turned off" in alice.text(REPO)
    assert alice.post(f"{REPO}/runs", agent="POINTS").status_code == 409
    alice.post(URL, paused="y", agents="points", agents_on="points")
    assert "paused" in alice.post(f"{REPO}/runs", agent="points").text


def test_the_schedule_and_the_budgets_take_effect_at_once(site):
    schedules.survey(site.service)
    alice, id = site.person("alice"), site.row("acme/widgets").id
    alice.post(URL, schedule="0 5 * * *", time_zone="asia/tokyo", month_budget_usd="40")
    site.operator().post("/operator", month_budget_usd="90")
    with site.store.read() as session:
        assert time.gmtime(session.get_one(ScheduleRow, id).next_at).tm_hour == 20
        assert [cap.usd for cap in ledger.month_caps(session, id, time.time())] == [90, 40]
    alice.post(URL, paused="y")
    with site.store.read() as session:
        assert session.get(ScheduleRow, id) is None


def test_faults_stand_beside_their_fields_and_nothing_is_saved(site):
    typed = {
        "schedule": "0 2 30 2 *",
        "time_zone": '"><b>',
        "run_budget_usd": "-1",
        "night_budget_usd": "",
        "month_budget_usd": "nan",
        "model": "no-such-model",
        "max_open_pulls": "2.5",
    }
    answer = site.person("alice").post(URL, **typed, linear_team="ENG", agents="points")
    assert answer.status_code == 422 and not chosen(site).model_fields_set
    for name, value in (typed | {"linear_team": "ENG"}).items():
        assert attribute(answer.text, f'name="{name}"', "value") == value
        assert name == "linear_team" or beside(answer.text, name)
    assert 'value="points" checked' not in answer.text


def test_what_the_files_say_is_linked_and_not_stored(site, widgets):
    widgets.push({".tenet/config.toml": "[night]\nbudget_usd = 7\n"})
    alice = site.person("alice")
    page = alice.get(URL).text
    assert attribute(page, 'name="night_budget_usd"', "value") == "7"
    for path in ("config.toml", "agents/points.toml"):
        assert f"{widgets.html_url}/blob/main/.tenet/{path}" in page
    for typed, stored in (("7", {}), ("15", {"night_budget_usd": 15}), ("$7", {})):
        alice.send(URL, alice.get(URL).text, night_budget_usd=typed)
        assert chosen(site).model_dump(exclude_unset=True) == stored


def test_secrets_reach_their_repositorys_runs_and_nothing_else(start, github, widgets, claude):
    github.create_repo("acme/gadgets", {"a": ""})
    given = json.dumps({"Acme/Widgets": {"B": "from the environment"}})
    env = {"ANTHROPIC_API_KEY": "everyone's", "TENET_REPOSITORY_SECRETS": given}
    site = start(**github.env, **env, ANTHROPIC_BASE_URL=claude.url)
    alice, service, value = site.person("alice"), site.service, "_two*lines@of\nsecret text"
    alice.post(URL, anthropic_api_key=claude.key, linear_key=" linear-key ")
    for name in "AB":
        alice.post(URL, secret_name=name, secret_value=value.replace("\n", "\r\n"))
    row, other = site.row("acme/widgets"), site.row("acme/gadgets")

    host, others = service.host_for(row), service.host_for(other)
    assert host.secrets == {"A": value, "B": "from the environment"} and not others.secrets
    keys = [each.settings.anthropic_api_key.get_secret_value() for each in (host, others)]
    assert keys == [claude.key, "everyone's"]
    assert (service.linear_key(row), service.linear_key(other)) == ("linear-key", None)

    secrets = [*value.split("\n"), claude.key, "linear-key", github.app.client_secret]
    page, refused = (
        alice.get(URL).text,
        alice.post(URL, secret_name="1", secret_value=value),
    )
    assert beside(refused.text, "secret_name")
    for secret in secrets:
        assert secret not in page + refused.text
        posted = service.redactor(row).payload({"body": f"a {plain(secret)}", "branch": secret})
        assert posted == {"body": "a [secret]", "branch": secret}
        assert (
            RedactingFormatter().format(logging.makeLogRecord({"msg": f"a {secret}"}))
            == "a [secret]"
        )
    assert service.redactor(other).text("secret text") == "secret text"

    assert "Remove the secret A ?" in words(alice.post(URL, remove="env:A").text)
    assert "A" in service.host_for(row).secrets
    alice.post(URL, confirmed="env:A")
    assert "A" not in service.host_for(row).secrets and "removed the secret A" in alice.text(URL)


def test_an_agent_that_is_off_can_be_turned_on_after_its_name_changes_case(site):
    alice = site.person("alice")
    alice.post(URL, agents=["Points", "gone"])
    assert 'value="points" checked' not in alice.get(URL).text
    alice.post(URL, agents="points", agents_on="points")
    assert chosen(site).agents_off == ("gone",)
    assert 'value="points" checked' in alice.get(URL).text


def test_next_runs_are_shown_only_where_a_night_is_scheduled(site, github):
    github.create_repo("acme/gadgets", {"a": ""})
    alice = site.person("alice")
    assert "Next runs" in alice.text(URL)
    pages = {"has no agents": alice.text("/repos/acme/gadgets/settings")}
    for why, form in (("is off", {"schedule": "off"}), ("is paused", {"paused": "y"})):
        alice.post(URL, **form)
        pages[why] = alice.text(URL)
    for why, page in pages.items():
        assert why in page and "Next runs" not in page


def test_the_page_governs_budgets_and_pull_requests(site, github, widgets, tmp_path):
    alice = site.person("alice")

    def night(**settings):
        assert alice.post(URL, **settings).status_code == 303
        widgets.dispatch("tenet-nightly", {})
        settle()

    def settle():
        tables = ("deliveries", "tickets", "outbox", "maintenance_tasks", "nights")
        work = " UNION ".join(f"SELECT 1 FROM {t} WHERE due_at IS NOT NULL" for t in tables)
        until(lambda: not served.sql(work))

    github.deliveries.clear()  # or Tenet would fetch them
    with Served(github, tmp_path) as served:
        night(run_budget_usd="0.25", night_budget_usd="3", max_open_pulls="0")
        assert re.search(r"The last night [^·]+ · \$0\.00 of \$3\.00", alice.text(REPO))
        assert "Cost $0.00 of $0.25" in alice.text(f"{REPO}/runs/1")
        assert widgets.pulls == [] and "waits its turn" in widgets.issues[0].body

        night(max_open_pulls="1", hold_ci="y", auto_merge="y")
        [pull] = widgets.pulls
        assert pull.draft and "[skip ci]" in widgets.log(pull.head)[0]
        pull.comment("/tenet ci")
        settle()
        assert not (pull.draft or pull.merged)
        widgets.run_ci(pull.head_sha)
        settle()
        assert pull.merged_by == "tenet[bot]"
