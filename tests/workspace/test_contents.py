"""Submodules, Git LFS, line endings and partial clones."""

import hashlib
import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import pytest

from app.cli.local.checkout import Checkout
from tenet.workspace.git.lfs import LfsStore, Pointer
from tenet.workspace.git.mirror import Mirror, Remote
from tenet.workspace.submodules import public_url
from tests.support.repo import COUNTER, Repo, expect

WIN = "echo $((TENET_ROUND + 1)) > src/value.txt"
CLEAN = 'test -z "$(git status --porcelain)"'
LFS = "*.bin filter=lfs -text\n"


def pointer_to(data):
    return Pointer(len(data), hashlib.sha256(data).hexdigest())


def lfs_file(repo, data, pulled=True):
    oid = pointer_to(data).oid
    if pulled:
        repo.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": data})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(data)}\n"


def pin(repo, path, commit, url):
    repo.git("config", "-f", ".gitmodules", f"submodule.{path}.path", path)
    repo.git("config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    (repo.path / path).mkdir()
    repo.commit()


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("url", "parent", "wanted"),
    [
        ("../b.git", "https://me:token@host.test/o/a.git", "https://host.test/o/b.git"),
        ("../../p/b", "git@host.test:o/a.git", "https://host.test/p/b"),
        ("ssh://git@host.test:22/o/b", "", "https://host.test/o/b"),
        ("http://host.test:81/b", "", "http://host.test:81/b"),
        ("../b", "/srv/a", ""),
        ("file:///srv/b", "", ""),
        ("ext::true", "", ""),
        ("--option", "", ""),
    ],
)
def test_a_submodules_url_has_no_credentials_and_no_local_transport(url, parent, wanted):
    assert public_url(url, parent) == wanted


def test_nested_submodules_are_built_but_never_committed(counter, tmp_path):
    inner = Repo(tmp_path / "inner", counter.home).commit({"n": "7\n"})
    outer = Repo(tmp_path / "outer", counter.home).commit(
        {"m": "m", ".gitignore": "*.o\nset.txt\n"}
    )
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    outer.git(*submodule, "add", inner.path, "deep")
    counter.git(*submodule, "add", outer.commit().path, "src/lib")
    counter.git(*submodule, "update", "--init", "--recursive")
    counter.commit().write({"src/lib/m": "uncommitted"})
    counter.agent(
        f"{WIN}; echo 8 > src/lib/deep/new",
        f"{WIN}; rm src/lib/m",
        f"{CLEAN} && touch src/lib/m src/lib/new.o && {WIN}",
        eval={"data": "src/lib/deep/n"},
        workspace={
            "setup": [
                "git submodule update --init --recursive",
                "cp src/lib/deep/n src/lib/set.txt",
            ],
            "build": ["cp src/lib/deep/n src/lib/built.o"],
        },
        constraints={
            "guards": ["grep -x m src/lib/m", "grep 7 src/lib/set.txt && grep 7 src/lib/built.o"]
        },
    )

    expect(counter.run(), "submodule: src/lib", "submodule: src/lib", None)

    assert counter.changed() == ["src/value.txt"]


def test_a_submodule_is_fetched_only_from_where_the_network_rules_allow(counter, tmp_path):
    library = Repo(tmp_path / "library", counter.home).commit({"n": "7\n"})
    pinned = library.git("rev-parse", "HEAD")
    library.commit({"n": "8\n"}).git("update-server-info")
    with serving(partial(SimpleHTTPRequestHandler, directory=library.path)) as address:
        pin(counter, "lib", pinned, f"http://{address}/.git")
        counter.agent(eval={"script": None, "command": "cat lib/n"})
        refused = counter.tenet("check", "bump").text
        allowed = counter.tenet("check", "bump", TENET_SANDBOX_ALLOW=address).text

    assert "empty folders in Tenet's sandbox: lib" in refused
    assert "= 7" in allowed and "empty folders" not in allowed


def test_lfs_files_have_their_contents_and_stay_pointers(counter):
    files = {"src/a.bin": lfs_file(counter, b"data"), "src/b.bin": lfs_file(counter, b"b", False)}
    counter.commit(files | {".gitattributes": LFS})
    counter.agent(
        f"{WIN}; echo more >> src/a.bin",
        f"{WIN}; echo new > src/c.bin",
        f"touch src/*.bin; {CLEAN} && {WIN}",
        constraints={"guards": ["grep -x data src/a.bin"]},
    )

    expect(result := counter.run(), "LFS files", "commit: src/c.bin", None)

    assert counter.changed() == ["src/value.txt"]
    assert any("pointers in Tenet's sandbox: src/b.bin" in note for note in result["notes"])


def test_only_lfs_downloads_that_match_are_kept_and_the_token_stays_home(tmp_path):
    good, bad, tokens = pointer_to(b"good"), pointer_to(b"evil"), {}

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["objects"]
            link = {"download": {"href": f"http://{address}/file"}}
            self.answer(json.dumps({"objects": [it | {"actions": link} for it in asked]}).encode())

        def do_GET(self):
            self.answer(b"good")

        def answer(self, body):
            tokens[self.path] = "Authorization" in self.headers
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    with serving(Server) as address:
        (store := LfsStore(tmp_path)).download([bad, good], Remote(f"http://{address}/a.git", "t"))

    assert store.lacking([bad, good]) == [bad]
    assert tokens == {"/a.git/info/lfs/objects/batch": True, "/file": False}


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_line_endings_follow_the_attributes(counter, flags):
    counter.commit({"src/mixed.csv": b"a\r\nb\n", "src/a.csv": "a\n", "src/b.md": "b\n"})
    counter.write({".gitattributes": "*.csv text eol=crlf\n"}).git("add", ".gitattributes")
    counter.git("commit", "-m", "Attributes")
    counter.agent(
        rf"touch src/mixed.csv; grep -q $'\r' src/a.csv && printf 'b\r\n' >> src/a.csv && {WIN}",
        f"echo '*.md eol=crlf' > src/.gitattributes; {WIN}",
        rf"grep -q $'\r' src/b.md && {WIN}",
    )

    expect(counter.run(*flags), None, None, None)

    assert counter.changed() == ["src/.gitattributes", "src/a.csv", "src/value.txt"]
    assert counter.git("cat-file", "-s", "tenet/bump:src/a.csv") == "4"


@pytest.mark.parametrize(("omitted", "online"), [("tree:0", True), ("blob:none", False)])
def test_a_partial_clone_is_copied(counter, tmp_path, omitted, online):
    counter.commit({"src/value.txt": "2\n"}).git("config", "uploadpack.allowFilter", "true")
    counter.git("clone", f"--filter={omitted}", f"file://{counter.path}", tmp_path / "clone")
    if not online:
        counter.path.rename(tmp_path / "gone")
    mirror = Mirror(counter.home, "partial")

    commit = Checkout(tmp_path / "clone").copy(mirror, "HEAD")

    assert mirror.entries(commit).keys() == COUNTER.keys()
    assert mirror.git("rev-list", "--count", commit) == ("2" if online else "1")
