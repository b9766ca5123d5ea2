"""Every route, as each kind of visitor."""

import re

from tenet.store import repositories
from tests.web.example import add_history

REPO, LOCAL = "/repos/acme/widgets", "/local/2"
VISITORS = ("signed out", "reader", "admin elsewhere", "operator", "writer", "admin")
EVERYONE = (200,) * 6
READERS = (401, 200, 404, 401, 200, 200)
WRITERS = (401, 403, 404, 401, 303, 303)


def admins(status):
    return (401, 403, 404, 401, 403, status)


def operator(status):
    return (403, 403, 403, status, 403, 403)


EXPECTED = {
    "GET /": EVERYONE,
    "GET /static/pages.css": EVERYONE,
    "GET /healthz": (503,) * 6,  # there is no Redis here
    "GET /metrics": EVERYONE,
    "GET /login": (302,) * 6,
    "GET /login/callback": (400,) * 6,
    f"GET {REPO}": READERS,
    f"GET {REPO}/runs/1": READERS,
    f"GET {REPO}/runs/1/pulse": READERS,
    f"GET {REPO}/runs/1/rounds/2": READERS,
    f"POST {REPO}/runs": WRITERS,
    f"POST {REPO}/runs/1/stop": WRITERS,
    f"GET {REPO}/settings": admins(200),
    f"POST {REPO}/settings": admins(303),
    f"GET {LOCAL}": operator(200),
    f"GET {LOCAL}/runs/5": operator(200),
    f"GET {LOCAL}/runs/5/pulse": operator(200),
    f"GET {LOCAL}/runs/5/rounds/1": operator(200),
    "GET /local/1": operator(404),
    f"GET {LOCAL}/runs/1": operator(404),
    f"GET {REPO}/runs/5": (401, 404, 404, 401, 404, 404),
    f"GET {REPO}/runs/{2**70}": (404,) * 6,
    "GET /repos/acme/gadgets/runs/1": (401, 404, 404, 401, 404, 404),
    "POST /repos/acme/gadgets/runs/1/stop": (401, 404, 404, 401, 404, 404),
    "GET /setup": operator(200),
    "POST /setup": operator(303),
    "GET /setup/github": operator(302),
    "GET /setup/install": operator(302),
    "GET /installed": (200, 302, 302, 200, 302, 302),
    "GET /setup/callback": operator(400),
    "GET /operator": operator(200),
    "POST /operator": operator(303),
    "POST /operator/leave": operator(303),
    "POST /logout": (303,) * 6,
}
FORM = {"agent": "points", "secret_name": "A", "secret_value": "a value"}


def test_each_visitor_gets_what_is_theirs_and_no_more(site, github, tmp_path):
    admin = site.person("alice")
    admin.get("/")
    with site.store.write() as session:
        add_history(session, site.row("acme/widgets").id, 1)
        add_history(session, repositories.register(session, "checkout", str(tmp_path)).id, 1)
    github.create_repo("acme/gadgets", {"a": ""}).grant("omar", "admin")
    people = [site.visitor(), site.person("rita"), site.person("omar"), site.operator()]
    people += [site.person("will"), admin]

    for request, statuses in EXPECTED.items():
        method, path = request.split()
        for who, browser, status in zip(VISITORS, people, statuses, strict=True):
            answer = browser.get(path) if method == "GET" else browser.post(path, **FORM)
            assert answer.status_code == status, f"{request} as {who}"
            assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
            assert not re.search(r"<style|<script>| style=| on[a-z]+=", answer.text)
            if status >= 400 or (path == "/" and who in ("signed out", "admin elsewhere")):
                assert "cli-speed" not in answer.text and "onboarding" not in answer.text


def test_the_table_leaves_no_route_out(site):
    routes = site.application.url_map
    asked = [request.split() for request in EXPECTED if str(2**70) not in request]
    tested = {(m, routes.bind("").match(path, m, return_rule=True)[0].rule) for m, path in asked}
    served = {(m, r.rule) for r in routes.iter_rules() for m in r.methods - {"HEAD", "OPTIONS"}}
    assert tested == served - {("POST", "/webhook")}  # GitHub's, tested in test_webhook.py


def test_no_form_is_taken_without_its_token(site):
    browser = site.operator().sign_in("alice")
    for method, path in map(str.split, EXPECTED):
        if method == "POST":
            answer = browser.client.post(path, data=FORM)
            assert answer.status_code == 400 and "form has expired" in answer.text
