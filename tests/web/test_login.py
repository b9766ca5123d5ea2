import time

from jose import jwt

from tenet.admin import access
from tests.web.site import words

REPO = "/repos/acme/widgets"
NESTED = "W1tb" * 900 + ".e30.AA"  # its header is [[[...


def test_access_that_github_withdraws_ends(site, widgets, github):
    will, rita = site.person("will"), site.person("rita")
    assert "Run points" in will.get(REPO).text and "Run points" not in rita.get(REPO).text

    widgets.grant("will", "read")
    site.let_pass(10)
    assert will.post(f"{REPO}/runs", agent="points").status_code == 403
    widgets.grant("will", None)
    site.let_pass(120)
    assert will.get(REPO).status_code == 404

    github.faults.fail("/user/installations", 502, times=3)
    assert rita.get(REPO).status_code == 503  # and not what was true two minutes ago
    github.expire_tokens("user")
    assert rita.get(REPO).status_code == 401 and "Sign out" not in rita.text("/")


def test_only_a_whole_token_of_the_right_kind_counts(site):
    browser, key = site.person("alice"), site.service.vault.derived("tokens")
    good = jwt.get_unverified_claims(token := browser.client.get_cookie("tenet_person").value)

    def status(token, cookie="tenet_person", path=REPO):
        other = site.visitor()
        other.client.set_cookie(cookie, token)
        return other.get(path).status_code

    assert status(jwt.encode(good, key)) == 200
    lacking = [{k: v for k, v in good.items() if k != name} for name in good]
    for claims in (*lacking, good | {"exp": time.time() - 5}, good | {"aud": "login"}):
        assert status(jwt.encode(claims, key)) == 401
    for bad in (
        jwt.encode(good, key, "HS512"),
        jwt.encode(good, "another key"),
        "a.b.c",
        "é",
        NESTED,
    ):
        assert status(bad) == 401
    assert status(token, "tenet_operator", "/operator") == 403
    browser.post("/logout")
    assert status(token) == 401


def test_a_sign_in_ends_in_the_browser_that_began_it_and_on_this_site(site):
    browser, other = site.visitor(), site.visitor()
    other.get("/login")
    for wanted, reached in ((REPO, REPO), ("//example.com", "/"), ("https://example.com/", "/")):
        back = browser.through_github(browser.get(f"/login?next={wanted}").location)
        assert other.get(back).status_code == 400
        assert browser.get(back).location == reached
    assert "GitHub refused the sign-in" in words(browser.get(back).text)


def test_behind_tls_the_cookies_say_so(start, github):
    browser = start(**github.env, TENET_PUBLIC_URL="https://Tenet.example.com/").visitor()
    assert browser.get("/login").location.startswith("https://tenet.example.com/login?")
    answer = browser.get("/login", base_url="http://tenet.example.com")
    assert "Secure; HttpOnly" in answer.headers["Set-Cookie"]


def test_an_account_shows_once_the_operator_allows_it(site, github):
    github.create_repo("friend/toys", {"a": ""})
    alice = site.person("alice")
    assert "toys" not in alice.text("/")
    site.operator().post("/operator", accounts=" @Friend;\r\nother ")
    site.let_pass(120)
    assert "toys" in alice.text("/")


def test_signing_in_again_ends_the_earlier_visit(site):
    browser, copy = site.person("alice"), site.visitor()
    copy.client.set_cookie("tenet_person", browser.client.get_cookie("tenet_person").value)
    assert copy.get(REPO).status_code == 200
    browser.sign_in("alice").post("/logout")
    assert copy.get(REPO).status_code == 401


def test_cookies_are_secure_whatever_the_proxies_make_of_the_request(start, github):
    site = start(**github.env, TENET_PUBLIC_URL="https://tenet.example.com")
    browser = site.person("alice")  # with another Host, and no X-Forwarded-Proto
    assert browser.client.get_cookie("tenet_person").secure
    browser.get(access.new_operator_link(site.store), headers={"X-Forwarded-Proto": "HTTPS, http"})
    assert browser.client.get_cookie("tenet_operator").secure


def test_a_form_from_another_origin_is_refused_even_with_a_good_token(site):
    will = site.person("will")
    for origin, status in (("same-site", 403), ("cross-site", 403), ("same-origin", 303)):
        will.client.environ_base["HTTP_SEC_FETCH_SITE"] = origin
        assert will.post(f"{REPO}/runs", agent="points").status_code == status
        assert will.get(REPO).status_code == 200
