"""Photograph the pages, filled with an invented history: `python -m scripts.screenshots`.

It writes the manual's pictures to docs/images/. With a folder as its argument it writes every
page there instead, in light and dark and at a phone's width, for checking a change of style.
"""

import logging
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page
from werkzeug.serving import make_server

from tenet.admin import access
from tests.service.harness import clean_env
from tests.standins.github import FakeGitHub
from tests.web import example
from tests.web.chromium import chromium
from tests.web.site import Site

IMAGES = Path(__file__).parents[1] / "docs/images"
REPO, NIGHTS = "/repos/acme/widgets", 8
RUN = f"{REPO}/runs/{NIGHTS * len(example.AGENTS) - 3}"
PAGES = {
    "home": "/",
    "repository": REPO,
    "empty": "/repos/acme/gadgets",
    "run": RUN,
    "round": f"{RUN}/rounds/1",
    "settings": f"{REPO}/settings",
    "install": "/setup",
    "operator": "/operator",
    "missing": "/missing",
}
LOOKS = {"light": ("light", 1200), "dark": ("dark", 1200), "phone": ("light", 390)}


@contextmanager
def serving(github: FakeGitHub, **env: str) -> Iterator[tuple[Site, str]]:
    with tempfile.TemporaryDirectory() as home:
        wanted = clean_env(TENET_HOME=home, **env)
        os.environ.clear()
        os.environ.update(wanted)
        site = Site(github)
        server = make_server("127.0.0.1", 0, site.application, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield site, f"http://127.0.0.1:{server.port}"
        server.shutdown()


def photograph(page: Page, path: Path, look: str, height: int | None = None) -> None:
    scheme, width = LOOKS[look]
    page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
    page.set_viewport_size({"width": width, "height": height or 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{path} is too wide"
    page.screenshot(path=path, full_page=height is None)


def every_look(page: Page, url: str, folder: Path, name: str) -> None:
    page.goto(url)
    for look in LOOKS:
        photograph(page, folder / f"{name}-{look}.png", look)


def main(folder: Path | None) -> None:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with FakeGitHub() as github, chromium() as page:
        github.create_repo("acme/widgets", example.FILES)
        github.create_repo("acme/gadgets", {"README.md": ""})
        if folder:
            with serving(github) as (site, url):
                every_look(page, url + access.new_operator_link(site.store), folder, "setup")
        with serving(github, **github.env) as (site, url):
            if folder:
                every_look(page, url, folder, "welcome")
            page.goto(f"{url}/login")
            example.fill(site.store, site.row("acme/widgets").id, NIGHTS)
            with site.store.write() as session:
                example.add_troubles(session, site.row("acme/widgets").id)
            if folder:
                page.goto(url + access.new_operator_link(site.store))
                for name, path in PAGES.items():
                    every_look(page, url + path, folder, name)
                return
            for name, look, height in (("repository", "light", 1100), ("run", "dark", 958)):
                page.goto(url + PAGES[name])
                photograph(page, IMAGES / f"{name}.png", look, height)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
