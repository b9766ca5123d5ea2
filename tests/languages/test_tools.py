"""Reading a project's pinned versions and its services, and fetching what the machine lacks."""

import io
import json
import tarfile
from dataclasses import replace

import pytest

from tenet.errors import ConfigError
from tenet.languages.databases import database_service
from tenet.languages.tools import install_tool, pinned_tools
from tenet.workspace.sandbox.registries import RegistryAccess, conda_channel
from tenet.workspace.sandbox.toolchain import Toolchain
from tenet.workspace.tools.catalog import requested_tools
from tests.eval.support import project_of
from tests.support.repo import COUNTER


@pytest.mark.parametrize(
    ("written", "accepted", "refused"),
    [
        ("v20", "20.1.0", "200.0.0"),
        ("3.1.x", "3.1.4", "3.10.0"),
        ("lts/iron", "20.9.0", "22.0.0"),
        ("^18.17 || >=22", "18.20.0", "20.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("~=3.9", "3.13.0", "4.0.0"),
        (">= 3.8, != 3.9.*, <4", "3.10.0", "3.9.1"),
        ("16 - 20", "20.5.0", "21.0.0"),
    ],
)
def test_each_ecosystem_s_way_to_write_a_version(written, accepted, refused):
    (request,) = requested_tools([install_tool("node", written)])

    assert request.accepts(accepted) and not request.accepts(refused)


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (
            {"package.json": '{"engines": {"node": ">=18"}}', ".nvmrc": "# x\nv22.1.0"},
            "node 22.1.0",
        ),
        ({"package.json": '{"volta": {"node": "20.1.0"}}', ".nvmrc": "lts/*"}, "node 20.1.0"),
        ({"package.json": "{}", ".tool-versions": "ruby 3\nnodejs 18.1.0"}, "node 18.1.0"),
        ({"package.json": "{}", ".nvmrc": "$(reboot)"}, "node"),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.12'"}, "python '>=3.12'"),
        ({"setup.py": "", ".python-version": "pypy3.10"}, "python"),
        ({"go.mod": "go 1.9\ntoolchain go1.22.3"}, "go '>=1.22.3'"),
        ({"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel = '1.80'"}, "rust 1.80"),
        ({"Cargo.toml": "[workspace.package]\nrust-version = '1.70'"}, "rust '>=1.70'"),
    ],
)
def test_the_pin_is_found(files, wanted, tmp_path):
    bare = replace(Toolchain.find(tmp_path), path=())

    assert pinned_tools(project_of(files), bare) == [f"tenet-install {wanted}"]
    assert pinned_tools(project_of(files), bare, [install_tool(wanted.split()[0], "1")]) == []


@pytest.mark.parametrize("arguments", ["", "node $V", "../x 1", "node 1 2", "go >=1 <2", "a 'b"])
def test_a_malformed_line_is_explained(arguments):
    with pytest.raises(ConfigError, match="needs a name and at most one version"):
        requested_tools([f"true && tenet-install {arguments}"])


@pytest.mark.parametrize(
    "settings",
    [
        "channel_alias: https://m.example/",
        "custom_channels: {conda-forge: https://m.example}",
        "channels: [defaults, https://m.example/conda-forge]",
    ],
)
def test_conda_s_mirror_settings_are_read(settings, tmp_path):
    (file := tmp_path / "condarc").write_text(settings)

    found = conda_channel(RegistryAccess({"CONDARC": str(file)}, ()))

    assert found == "https://m.example/conda-forge"


def test_a_service_container_becomes_two_commands():
    env = {"POSTGRES_PASSWORD": "a b", "LD_PRELOAD": "x"}

    assert database_service("docker.io/postgres:16.2-alpine", env, ["5433:5432"]) == (
        "tenet-install postgresql 16 && tenet-database create postgresql 5433 'POSTGRES_PASSWORD=a b'",
        "tenet-database start postgresql 5433",
    )
    assert database_service("elasticsearch:8", {}, []) is None


@pytest.fixture
def mirror(tmp_path):
    """A channel whose only package is a Node 99.1.0 that prints 7."""
    index = {"name": "nodejs", "version": "99.1.0", "build": "0", "build_number": 0, "depends": []}
    files = {
        "bin/node": "#!/bin/sh\necho 7",
        "info/index.json": json.dumps(index),
        "info/files": "bin/node",
    }
    (folder := tmp_path / "mirror/conda-forge/noarch").mkdir(parents=True)
    with tarfile.open(folder / "nodejs-99.1.0-0.tar.bz2", "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    packages = {"nodejs-99.1.0-0.tar.bz2": index | {"subdir": "noarch"}}
    (folder / "repodata.json").write_text(json.dumps({"packages": packages}))
    return {"CONDA_CHANNEL_ALIAS": f"file://{tmp_path}/mirror"}


def test_a_pinned_version_is_fetched_and_cannot_be_changed(repo, mirror):
    files = {"package.json": "{}", ".nvmrc": "99.0.3", "eval/score.sh": "node"}
    setup = [
        '! echo >> "$(command -v node)"',
        "tenet-install redis && tenet-database create redis 7000",
    ]
    workspace = {"setup": setup, "services": ["tenet-database start redis 7000"]}
    guards = {"guards": [": < /dev/tcp/127.0.0.1/7000"]}
    repo.commit(COUNTER | files).agent("true", workspace=workspace, constraints=guards)

    assert repo.run(**mirror)["baseline"] == 7

    missing = repo.commit({".nvmrc": "98"}).tenet("check", "bump", **mirror)
    assert "needs node 98, which this machine lacks" in missing.stdout + missing.stderr
