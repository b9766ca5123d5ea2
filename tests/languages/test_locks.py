"""Lock files follow their manifests, and name nothing of the machine that updated them."""

import json

import pytest

from tenet.languages.locks import lock_files, with_public_urls
from tenet.workspace.project import Project
from tests.support.repo import COUNTER, expect

MIRROR = "https://mirror.example:8443"
WHEEL = f"ab/cd/{'e' * 60}/six-1.17.0-py3-none-any.whl"


def found(files, *changed):
    return lock_files(Project(files, lambda path: files[path].encode()), changed)


@pytest.mark.parametrize(
    ("changed", "wanted"),
    [
        ("packages/a/package.json", ["pnpm-lock.yaml"]),
        ("pnpm-workspace.yaml", ["pnpm-lock.yaml"]),
        ("site/package.json", ["site/package-lock.json"]),
        ("crates/a/Cargo.toml", ["Cargo.lock"]),
        ("go.mod", ["go.sum"]),
        ("pyproject.toml", []),
        ("Cargo.lock", []),
    ],
)
def test_a_manifest_has_the_nearest_lock_file_of_its_language(changed, wanted):
    names = ["pnpm-lock.yaml", "site/package-lock.json", "Cargo.lock", "go.sum"]
    assert list(found(dict.fromkeys(names, ""), changed)) == wanted


@pytest.mark.parametrize(
    ("name", "path", "public"),
    [
        ("package-lock.json", "npm/@a/b/-/b-1.0.tgz", "registry.npmjs.org/@a/b/-/b-1.0.tgz"),
        ("yarn.lock", "npm/ms/-/ms-2.1.3.tgz#ab", "registry.yarnpkg.com/ms/-/ms-2.1.3.tgz#ab"),
        ("uv.lock", "pypi/simple/", "pypi.org/simple"),
        ("uv.lock", f"pypi/packages/{WHEEL}", f"files.pythonhosted.org/packages/{WHEEL}"),
    ],
)
def test_a_mirror_is_named_only_where_the_project_already_uses_it(name, path, public):
    lock, new = found({name: ""}, "package.json", "pyproject.toml")[name], f'"{MIRROR}/{path}"'
    signed_in = new.replace("://", "://ci:hunter2@")
    assert with_public_urls(lock, "", signed_in, [MIRROR]) == f'"https://{public}"'
    assert with_public_urls(lock, f'"{MIRROR}/other"', new, [MIRROR]) == new
    with pytest.raises(ValueError, match="mirror"):
        with_public_urls(lock, "", f'"{MIRROR}/files/1234"', [MIRROR])


def test_a_round_that_changes_a_manifest_comes_with_its_lock_file(repo):
    lock = {"name": "shop", "lockfileVersion": 3, "packages": {"": {"name": "shop"}}}
    files = {"package.json": '{"name": "shop"}', "package-lock.json": json.dumps(lock)}
    manifest = {"name": "shop", "version": "2.0.0", "scripts": {"prepare": "exit 1"}}
    repo.commit(COUNTER | files).agent(
        "echo 2 > src/value.txt; echo { > package.json",
        f"echo 2 | tee src/value.txt *lock.json; echo '{json.dumps(manifest)}' > package.json",
        constraints={"files_in_scope": ["src/**", *files], "guards": []},
        workspace={"setup": [], "build": []},
    )
    expect(repo.run(), "package-lock.json could not be updated", None)
    assert json.loads(repo.git("show", "tenet/bump:package-lock.json"))["version"] == "2.0.0"
