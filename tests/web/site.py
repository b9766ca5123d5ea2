"""The pages in this process, and browsers without a screen that sign in through the stand-in."""

import re
from html import unescape
from urllib.parse import urlsplit

import requests
from sqlalchemy import select, update
from tenet.app.web.application import create

from tenet.admin import access
from tenet.service import context
from tenet.service.settings import ServiceSettings
from tenet.store.tables import RepositoryRow, VisitRow


class Site:
    def __init__(self, github):
        self.github, self.service = github, context.use(ServiceSettings.load())
        self.store, self.application = self.service.store, create()
        self.application.testing = True

    def visitor(self):
        return Browser(self)

    def person(self, login):
        return self.visitor().sign_in(login)

    def operator(self):
        browser = self.visitor()
        assert browser.get(access.new_operator_link(self.store)).status_code == 302
        return browser

    def row(self, name):
        with self.store.read() as session:
            return session.scalars(select(RepositoryRow).filter_by(name=name)).one()

    def let_pass(self, seconds):
        """As far as what GitHub last said of people is concerned."""
        with self.store.write() as session:
            session.execute(update(VisitRow).values(checked_at=VisitRow.checked_at - seconds))


class Browser:
    def __init__(self, site):
        self.site, self.client = site, site.application.test_client()
        self.get = self.client.get

    def through_github(self, url, **form):
        """Where GitHub sends the browser back to."""
        answer = requests.request("POST" if form else "GET", url, data=form, allow_redirects=False)
        back = urlsplit(answer.headers["Location"])
        return f"{back.path}?{back.query}"

    def sign_in(self, login):
        self.site.github.sign_in(login)
        back = self.through_github(self.get("/login?moved=1").location)
        assert self.get(back).status_code == 302
        return self

    def post(self, path, **form):
        from flask import session
        from flask_wtf.csrf import generate_csrf

        with (
            self.client.session_transaction() as kept,
            self.site.application.test_request_context(),
        ):
            session.update(kept)
            token = generate_csrf()
            kept.update(session)
        return self.client.post(path, data={"csrf_token": token} | form)

    def send(self, path, page, **changes):
        """Send a page's form as a browser would, after these changes. None unticks a box."""
        return self.post(path, **filled_in(page) | changes)

    def text(self, path):
        answer = self.get(path)
        assert answer.status_code == 200, answer.text
        return words(answer.text)


def filled_in(html):
    found = {}
    for tag in re.findall(r"<input[^>]*>", html):
        if " disabled" not in tag and ("checkbox" not in tag or " checked" in tag):
            value = attribute(tag, "input", "value")
            found.setdefault(attribute(tag, "input", "name"), []).append(value)
    return found | {"csrf_token": found["csrf_token"][:1]}


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def attribute(html, element, name):
    """Of the first element whose tag holds the text `element`."""
    tag = re.search(rf"<[^>]*{re.escape(element)}[^>]*>", html)[0]
    return unescape(re.search(rf' {name}="([^"]*)"', tag)[1])


def beside(html, field):
    """The error that stands with a field."""
    return words(
        re.search(rf'<div id="{field}-about">\s*<p class="error">(.*?)</p>', html, re.S)[1]
    )
