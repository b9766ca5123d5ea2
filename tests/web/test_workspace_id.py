"""A workspace's id goes with the key that it was typed beside, and with no other."""

from tests.web.site import attribute, beside

URL, FIELD = "/repos/acme/widgets/settings", "anthropic_workspace_id"


def test_setup_asks_for_the_workspace_of_a_key_that_needs_one(start, claude):
    site, claude.workspace = start(ANTHROPIC_BASE_URL=claude.url), "wrkspc_01"
    browser, public = site.operator(), {"public_url": "tenet.example.com"}
    for typed, fault in {"": "is required", "Default": "wrkspc_", "wrkspc_02": "not found"}.items():
        page = browser.post("/setup", anthropic_api_key=claude.key, **{FIELD: typed}).text
        assert fault in beside(page, FIELD)
    assert claude.refusals and site.service.configured().anthropic_api_key is None

    browser.post("/setup", anthropic_api_key=claude.key, **public, **{FIELD: " wrkspc_01 "})
    assert site.service.configured().anthropic_workspace_id == "wrkspc_01"
    assert attribute(browser.get("/setup").text, f'name="{FIELD}"', "value") == "wrkspc_01"
    assert start(ANTHROPIC_API_KEY="another").service.configured().anthropic_workspace_id is None


def test_a_repositorys_key_never_gets_the_operators_workspace(start, github, widgets, claude):
    operators = {"ANTHROPIC_API_KEY": "everyone's", "ANTHROPIC_WORKSPACE_ID": "wrkspc_operator"}
    site = start(**github.env, **operators, ANTHROPIC_BASE_URL=claude.url)
    alice = site.person("alice")

    def after(**form):
        alice.post(URL, **form)
        return site.service.host_for(site.row("acme/widgets")).settings.anthropic_workspace_id

    assert after(**{FIELD: "wrkspc_own"}) == "wrkspc_operator"
    assert after(anthropic_api_key=claude.key) is None
    claude.workspace = "wrkspc_own"
    assert after(**{FIELD: "wrkspc_own"}) == "wrkspc_own"
    assert after(confirmed="anthropic_api_key") == "wrkspc_operator"
    assert "wrkspc_" not in attribute(alice.get(URL).text, f'name="{FIELD}"', "value")
