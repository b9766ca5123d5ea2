"""What only a browser shows: its history, the Enter key, and which fields a button sends."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tenet.admin import access
from tests.web.chromium import chromium
from tests.web.test_settings import URL, chosen


@pytest.fixture(scope="module")
def page():
    with chromium() as page:
        yield page


@pytest.fixture
def serve():
    servers = []

    def serve(site):
        servers.append(server := make_server("127.0.0.1", 0, site.application, threaded=True))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{server.port}"

    yield serve
    for server in servers:
        server.shutdown()


def test_back_from_github_finds_the_form_as_it_was_left(page, serve, start, github):
    page.route(f"{github.url}/organizations/**", lambda route: route.fulfill(body="Create it?"))
    site = start()
    page.goto(serve(site) + access.new_operator_link(site.store))
    page.get_by_label("GitHub's address").fill(github.url)
    for organisation in ("not a name", "acme"):  # the fault makes the form the answer to a POST
        page.get_by_label("Organisation").fill(organisation)
        page.get_by_role("button", name="Create the GitHub App").click()
        page.wait_for_load_state()
    page.wait_for_url(f"{github.url}/organizations/**")
    page.go_back()
    if "/setup/github" in page.url:  # a browser may or may not keep this step in its history
        page.go_back()
    expect(page.get_by_label("Organisation")).to_have_value("acme")
    expect(page.get_by_label("GitHub's address")).to_have_value(github.url)


def test_no_button_drops_an_edit_and_removing_asks_first(page, serve, site):
    page.goto(f"{serve(site)}/login?next={URL}")
    id = site.row("acme/widgets").id
    page.get_by_label("Linear API key").fill("lin-key")
    page.get_by_label("Name", exact=True).fill("A")
    page.get_by_label("Value").fill("a value")
    page.get_by_role("button", name="Save settings").click()
    page.get_by_role("button", name="Remove the secret A").wait_for()
    page.get_by_label("Each night").fill("5")
    page.get_by_label("Each night").press("Enter")
    expect(page.locator("#changes")).to_contain_text("from $15.00 to $5.00", timeout=30_000)

    page.get_by_label("Each run").fill("2")
    for answer in ("Keep it", "Yes, remove it"):
        page.get_by_role("button", name="Remove the secret A").click()
        page.get_by_role("button", name=answer).wait_for()
        assert "env:A" in site.service.stored(id)
        with page.expect_navigation():
            page.get_by_role("button", name=answer).click()
    assert site.service.stored(id) == {"linear_key": "lin-key"}
    assert chosen(site).run_budget_usd == 2
