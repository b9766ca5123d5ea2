import json
import os
import re
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from tenet.app.cli import cli

from tenet.admin import access, doctor, registration
from tenet.errors import ConfigError
from tenet.service.context import Service
from tenet.service.nights import schedules
from tenet.service.settings import ServiceSettings
from tenet.store.queue import maintenance_tasks
from tests.web.site import attribute, beside, words

CLONE = Path(__file__).parents[2]


def create_app(browser, github, path="/setup", **form):
    page = browser.get(browser.post(path, github_url=github.url, **form).location).text
    action, manifest = attribute(page, "data-send", "action"), attribute(page, "manifest", "value")
    assert browser.get(browser.through_github(action, manifest=manifest)).status_code == 302
    return json.loads(manifest)


def test_a_link_works_once_and_a_new_one_moves_the_operator(start):
    site = start()
    first, second, link = site.visitor(), site.visitor(), access.new_operator_link(site.store)
    assert first.get("/setup?token=guess").status_code == 403
    assert first.get(link).status_code == 302 and second.get(link).status_code == 403
    assert "Set up Tenet" in first.text("/setup") and "tenet demo" in first.text("/")

    second.get(re.search(r"/setup\S+", CliRunner().invoke(cli, ["serve", "--link"]).output)[0])
    assert [each.get("/setup").status_code for each in (first, second)] == [403, 200]


def test_only_the_operator_is_shown_the_servers_paths(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # as after `make serve`
    site, paths = start(), (str(tmp_path), str(Path(sys.executable).parent))
    for path in ("/", "/installed", "/operator", "/setup?token=guess", "/local/1"):
        page = words(site.visitor().get(path).text)
        assert not any(each in page for each in paths), path
        assert " tenet serve --link" in page and " .venv/bin/tenet serve --link" in page
    assert "TENET_HOME={} {}/tenet serve --link".format(*paths) in site.operator().text("/operator")


def test_faults_are_explained_beside_their_fields(start, claude):
    site = start(ANTHROPIC_BASE_URL=claude.url)
    browser = site.operator()
    typed = {"public_url": "192.168.1.4:8000", "month_budget_usd": "lots", "organisation": "a b"}
    page = browser.post("/setup", anthropic_api_key="sk-ant-wrong", **typed).text
    assert "does not accept" in beside(page, "anthropic_api_key") and "sk-ant-wrong" not in page
    assert "GitHub can't reach https://192.168.1.4:8000" in beside(page, "public_url")
    for name, value in typed.items():
        assert beside(page, name) and attribute(page, f'name="{name}"', "value") == value
    assert site.service.configured().anthropic_api_key is None

    page = browser.post("/setup", anthropic_api_key=f' "{claude.key}"\r\n', **typed).text
    assert "Nothing was saved" in page and claude.key not in page
    good = {"public_url": "tenet.example.com", "month_budget_usd": "9", "organisation": ""}
    assert browser.send("/setup", page, **good).status_code == 303
    assert site.service.configured().anthropic_api_key.get_secret_value() == claude.key


def test_another_process_has_the_new_app_at_once_and_the_environment_wins(start, github):
    site = start()
    worker = Service(site.service.settings)
    assert worker.webhook_secret() is None
    manifest = create_app(site.operator(), github, public_url="Tenet.Example.com/webhook")
    assert manifest["hook_attributes"]["url"] == "https://tenet.example.com/webhook"
    assert manifest["default_events"] == registration.app_yml()["default_events"]
    assert worker.app().owner == "alice"
    assert worker.webhook_secret() == github.app.webhook_secret.encode()

    assert start(TENET_WEBHOOK_SECRET="mine").service.webhook_secret() == b"mine"
    assert start(TENET_APP_ID="1").service.configured().private_key is None


def test_a_wrong_key_is_named_and_loses_nothing(start, github, tmp_path, monkeypatch):
    create_app(start().operator(), github)
    assert stat.S_IMODE((tmp_path / "secret.key").stat().st_mode) == 0o600
    monkeypatch.setenv("TENET_SECRET_KEY", "another")
    wrong = Service(ServiceSettings.load())
    with pytest.raises(ConfigError, match="TENET_SECRET_KEY is not the key"):
        wrong.configured()
    with pytest.raises(ConfigError), wrong.store.write() as session:
        wrong.vault.put(session, 0, "me", "private_key", "over it")
    assert start(TENET_SECRET_KEY=(tmp_path / "secret.key").read_text()).service.app().owner


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.acme.example", "https://git.acme.example/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api(web, api):
    assert registration.api_url(web) == api


def test_the_doctor_and_the_operators_page_agree(site, github, widgets, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql:///the-developers-own")
    github.webhook_url = "http://127.0.0.1/webhook"
    github.installations["acme"].permissions["checks"] = "read"
    ran = CliRunner().invoke(cli, ["doctor", "--json"])
    checks = {check["name"]: check for check in json.loads(ran.stdout)["checks"]}
    failed = {name for name, check in checks.items() if check["state"] == "failed"}
    assert ran.exit_code == 1 and failed - {"Disk"} == {"Permissions", "Last delivery", "Workers"}
    assert checks["Permissions"]["detail"] == "acme has yet to approve checks: write."

    page = site.operator().text("/operator")
    for name in checks.keys() - {"Disk"}:
        assert words(checks[name]["detail"].split("`")[0]) in page


def test_the_doctor_finds_no_fault_with_a_machine_that_only_uses_the_cli(start):
    start()
    ran = CliRunner().invoke(cli, ["doctor"])
    assert ran.exit_code == 0 and "No GitHub App yet" in ran.output
    assert os.environ["TENET_HOME"] in ran.output


def test_a_new_app_is_public_and_setup_says_how_to_change_a_private_one(start, github):
    browser = start().operator()
    create_app(browser, github)
    assert github.app.public and "Make public" not in browser.text("/setup")
    github.app.public = False
    assert f"{github.url}/settings/apps/tenet/advanced" in browser.text("/setup")
    assert "Make public" in browser.text("/operator")


def test_a_deleted_app_is_replaced_only_once_the_new_one_exists(start, github):
    site = start()
    browser, worker = site.operator(), Service(site.service.settings)
    create_app(browser, github)
    old = worker.webhook_secret()
    github.delete_app()
    page = browser.get("/setup").text
    assert "Was it deleted?" in page

    again = attribute(page, "replace=", "href")
    browser.post(again, github_url=github.url)
    assert worker.configured().app_id == "4242"
    create_app(browser, github, again)
    assert worker.configured().app_id == str(github.app.id) != "4242"
    assert "is ready" in browser.text(again)
    time.sleep(1)
    assert worker.webhook_secret() == github.app.webhook_secret.encode() != old


def test_setup_ends_at_the_public_address_with_the_operators_access(start, github):
    browser, public = start().operator(), "https://tenet.example.com"
    create_app(browser, github, public_url=public)
    github.create_repo("alice/toys", {"a": ""}, install=False)
    github.create_repo("stranger/toys", {"a": ""})
    assert "Not installed yet" in browser.text("/installed?installation_id=1")
    assert browser.get(f"{public}/operator").status_code == 403

    hop = browser.get("/setup/install").location
    on_github = browser.get(public + browser.get(hop).location).location
    page = browser.text(public + browser.through_github(on_github))
    assert "Tenet is set up" in page and "doctor --live OWNER/NAME" in page
    assert "installed on alice." in page and "does not serve stranger" in page
    assert browser.site.visitor().get(hop).status_code == 403
    assert "stranger" not in browser.site.visitor().text("/installed")
    assert browser.get("/setup").status_code == 200
    browser.post("/operator/leave")
    assert browser.get(f"{public}/setup").status_code == 403


def test_an_account_that_is_allowed_after_installing_is_onboarded_once(site, github, monkeypatch):
    github.create_repo("friend/toys", {"a": ""})
    schedules.survey(site.service)
    monkeypatch.setattr(site.service.queues, "enqueue", (queued := []).append)
    site.operator().post("/operator", accounts="friend")
    assert [job.label() for job in queued] == ["night_survey"]
    for expected in (["onboard"], []):
        schedules.survey(site.service)
        with site.store.write() as session:
            tasks = maintenance_tasks.due(session)
            assert [task.kind for task in tasks] == expected
            for task in tasks:
                assert task.repository_id == site.row("friend/toys").id
                task.close("")


def test_the_command_that_a_page_prescribes_works_without_tenet_on_path(start):
    site = start(PATH="/usr/bin:/bin")
    command = re.findall("<code>([^<]*--link)</code>", site.visitor().get("/operator").text)[1]
    env = {name: os.environ[name] for name in ("PATH", "TENET_HOME")}
    printed = subprocess.check_output(command, shell=True, env=env, cwd=CLONE, text=True)
    assert site.visitor().get(re.search(r"/setup\S+", printed)[0]).status_code == 302


def test_the_operators_pages_answer_in_plain_words_while_github_hangs(start, github, monkeypatch):
    monkeypatch.setattr(doctor, "PAGE_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = f"http://127.0.0.1:{silent.getsockname()[1]}"
        browser = start(**github.env | {"TENET_GITHUB_API_URL": api}).operator()
        assert browser.text("/operator").count("No answer within 1 seconds") == 5
        assert "did not answer within 1 seconds" in browser.text("/setup")
    monkeypatch.setattr(doctor, "PAGE_SECONDS", 30)
    assert "GitHub did not answer GET /app: Connection refused." in browser.text("/setup")
