"""A first day with Tenet, in a real browser, against a real `tenet serve`."""

import re
import threading

from playwright.sync_api import expect

from tests.service.harness import AGENT, Served, project, until
from tests.standins.anthropic import bash, say, structured
from tests.web.chromium import chromium

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
SECRET = "index_token-0123456789"
expect.set_options(timeout=60_000)


def test_from_the_first_link_to_a_finished_run(github, claude, tmp_path):
    agent = AGENT.partition("[coder]")[0].replace("rounds = 1", "rounds = 2")
    repo = github.create_repo(
        "acme/widgets", project(agent=agent) | {"notes": SECRET}, install=False
    )
    watched = threading.Event()
    claude.on("<diff-", structured(findings=[]))
    claude.script(
        bash(f"echo 2 > points; echo '{MARKUP}' > page.html; cat notes"),
        say(f"Add {MARKUP}"),
        lambda _: watched.wait(200) and bash("echo 0 > points"),
        say("Lose the points"),
    )
    served = Served(github, tmp_path, ANTHROPIC_BASE_URL=claude.url)
    served.env = {name: value for name, value in served.env.items() if name not in github.env}
    with served, chromium() as page:
        page.goto(until(lambda: re.search(r"http://\S+/setup\?token=\S+", served.log))[0])
        page.get_by_label("Anthropic API key").fill(claude.key)
        page.get_by_label("Monthly cap").fill("$120")
        page.get_by_label("Organisation").fill("acme")
        page.get_by_label("GitHub's address").fill(github.url)
        page.get_by_role("button", name="Create the GitHub App").click()
        page.get_by_role("link", name="Install on GitHub").click()

        page.get_by_role("link", name="Sign in with GitHub").click()
        page.get_by_role("link", name="acme/widgets").click()
        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Time zone").fill("berlin")
        page.get_by_label("Model").fill("Claude-Opus-5-6")
        page.get_by_label("Each run").fill("3")
        page.get_by_label("Each run").press("Enter")
        expect(page.get_by_text("Did you mean Europe/Berlin?")).to_be_visible()
        expect(page.get_by_label("Time zone")).to_be_focused()
        page.get_by_label("Time zone").fill("europe/berlin")
        page.get_by_role("button", name="Save settings").click()
        expect(page.locator(".upcoming")).to_contain_text("02:00 CE")
        expect(page.locator("#changes")).to_contain_text("alice changed the budget for each run")
        page.get_by_label("Name", exact=True).fill("INDEX_TOKEN")
        page.get_by_label("Value").fill(SECRET)
        page.get_by_role("button", name="Save settings").click()
        expect(page.locator("#changes")).to_contain_text("alice set the secret INDEX_TOKEN")

        page.get_by_role("link", name="Overview").click()
        page.get_by_role("button", name="Run points").click()
        first = page.locator("#round-1")
        expect(first.get_by_role("heading")).to_contain_text("<b>bold</b>")
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        first.get_by_text("Transcript").click()
        watched.set()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Open")
        expect(page.locator("#round-2")).to_contain_text("Reverted")
        expect(first.locator(".transcript")).to_be_visible()  # so the page was never loaded anew
        expect(first.locator(".transcript")).to_contain_text(MARKUP)
        expect(first.locator(".transcript")).to_contain_text("[secret]")
        expect(first.locator(".diff .added").first).to_contain_text(MARKUP)
        assert page.locator("main img").count() == page.locator("b:text-is('bold')").count() == 0
        assert claude.requests[0]["model"] == "claude-opus-5-6"

        [pull] = github.wait_for(lambda: repo.pulls)
        expect(page.get_by_role("link", name="Pull request")).to_have_attribute(
            "href", f"{repo.html_url}/pull/{pull.number}"
        )
        assert f"({page.url})" in github.wait_for(lambda: pull.comments)[0].body

        page.get_by_role("link", name="Operator").click()
        for name in (
            "credentials",
            "Anthropic",
            "Permissions",
            "Last delivery",
            "Workers",
            "Sandbox",
        ):
            expect(page.locator(".checks li", has_text=name).first.locator(".badge")).to_have_text(
                "OK"
            )
        expect(page.locator("#installation")).to_contain_text("of $120.00 this month")

    assert "Traceback" not in served.log
    written = served.log.encode() + b"".join(f.read_bytes() for f in tmp_path.glob("tenet.db*"))
    for secret in (SECRET, claude.key, github.app.client_secret, "PRIVATE KEY"):
        assert secret.encode() not in written
