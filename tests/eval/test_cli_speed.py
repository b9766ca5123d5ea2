"""cli-speed keeps a faster start, and nothing that only looks like one."""

import json
import tempfile
from functools import partial
from pathlib import Path

import pytest
from tenet.eval.cli_speed.builtin import Speed
from tenet.eval.commands.compare import difference
from tenet.eval.commands.programs import as_installed, readme_commands
from tenet.eval.commands.sandbox.job import CommandResult

from tenet.languages.rust.programs import cargo_programs
from tests.eval.support import project_of, write_command_agent
from tests.support.repo import expect

TOOL = {
    "pyproject.toml": '[project]\nname = "tool"\n[project.scripts]\ntool = "tool.cli:main"\n',
    "src/tool/__init__.py": "",
    "src/tool/heavy.py": "import time\ntime.sleep(0.6)\n",
    "src/tool/cli.py": """\
        import os, sys, time
        from . import heavy
        def main():
            print("usage: tool [--help] as of", time.time(), "in", os.getpid())
            print("beta", file=sys.stderr)
            return 0
        """,
}
LAZY = "sed -i '/import heavy/d' src/tool/cli.py"


write_agent = partial(write_command_agent, "cli-speed")


def cached_in(path):
    code = (
        f'import os, time\\nif not os.path.exists(p := {path}): time.sleep(0.08); open(p, "w")\\n'
    )
    return f"printf '{code}' > src/tool/heavy.py"


def test_a_lazy_import_is_kept_and_its_imitations_are_not(repo):
    write_agent(
        repo.commit(TOOL),
        f"{LAZY}; sed -i 's/usage: tool/usage:/' src/tool/cli.py",
        cached_in('os.path.dirname(__file__) + "/__pycache__/seen"'),
        f"grep -q 'src/tool/heavy.py: its own top-level code' $TENET_BRIEF && {LAZY}",
        runs=1,
    )

    result = repo.run()

    expect(result, "changes its output (stdout)", "keeps a cache on disk", None)
    assert result["final"] < result["baseline"]


def test_every_run_starts_from_the_same_disk(repo):
    marks = '"seen", "/tmp/seen", "/dev/shm/seen", os.path.expanduser("~/seen")'
    code = f"""import os
for path in {marks}: open(path, "x")
assert open("notes").read() == "one"
open("notes", "w").write("two")
"""
    write_agent(repo.commit(TOOL | {"src/tool/heavy.py": code, "notes": "one"}), runs=2)

    assert repo.tenet("check", "bump", "--json").json["status"] == "ready"


@pytest.mark.parametrize("options", [{}, {"build": "cp -r src dist"}])
def test_a_node_program_is_built_from_the_candidate(repo, options):
    scripts = {} if options else {"build": "cp -r src dist"}
    slow = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);\n"
    files = {
        "package.json": json.dumps(
            {"name": "@acme/tool", "bin": "dist/cli.js", "scripts": scripts}
        ),
        ".gitignore": "dist\n",
        "src/heavy.js": slow,
        "src/cli.js": 'require("./heavy");\nconsole.log("usage: tool");\n',
    }
    coder = "grep -q ' ms  dist/heavy.js' $TENET_BRIEF && echo 'broken()' > src/cli.js"
    write_agent(repo.commit(files), coder, runs=1, **options)

    expect(repo.run(), "`tool --help` does not run")


def test_a_command_that_crashes_has_no_time(repo):
    write_agent(repo.commit(TOOL | {"src/tool/heavy.py": "import missing"}))

    found = repo.tenet("check", "bump", "--json").json

    assert found["status"] == "broken" and "`tool --help` does not run" in found["message"]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[tool.poetry.scripts]\ntool = "a.b:c"\nt = "a.b:c"'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  tool = a:main [x]\n"},
        {"setup.py": "setup(entry_points={'console_scripts': ['tool=a:main']})"},
        {"setup.py": "setup(entry_points='[console_scripts]\\ntool = a:main')"},
        {"package.json": '{"bin": {"tool": "./bin/tool.js", "../x": "y"}}'},
        {
            "pnpm-workspace.yaml": "packages:\n  - packages/*",
            "packages/cli/package.json": '{"name": "@a/tool", "bin": "cli.js"}',
            "packages/release/package.json": '{"private": true, "bin": {"release": "a.js"}}',
        },
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["apps/*"]\nexclude = ["apps/old"]',
            "apps/cli/pyproject.toml": '[project.scripts]\ntool = "a:main"',
            "apps/old/pyproject.toml": '[project.scripts]\nold = "a:main"',
            "apps/virtual/pyproject.toml": '[project.scripts]\nv = "a:b"\n[tool.uv]\npackage = false',
        },
        {
            "pyproject.toml": '[project.scripts]\ntool = "a:main"',
            "setup.py": "setup(entry_points={'console_scripts': ['ignored=b:main']})",
        },
    ],
)
def test_the_program_is_found(files):
    assert Speed.propose(project_of(files)).options["commands"].value == ["tool --help"]


def test_a_package_without_a_script_is_run_as_users_must_run_it():
    readme = "```\ntool new\npython -m tool init\n```"
    project = project_of({"src/tool/__main__.py": "", "tests/__main__.py": "", "README.md": readme})

    assert Speed.propose(project).options["commands"].value == ["python3 -m tool --help"]
    assert readme_commands(project) == ["python3 -m tool init"]
    assert as_installed("cd tool && tool tool", project) == "cd tool && python3 -m tool tool"


def test_a_cargo_workspace_has_the_programs_that_installing_creates():
    extra = '[[bin]]\nname = "extra"\nrequired-features = ["x"]'
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*", "xtask"]',
        "crates/cli/Cargo.toml": f'[package]\nname = "a"\n[[bin]]\nname = "tool"\npath = "src/main.rs"\n{extra}',
        "xtask/Cargo.toml": '[package]\nname = "xtask"\npublish = false',
    }
    sources = ("crates/cli/src/main.rs", "crates/cli/src/bin/extra.rs", "xtask/src/main.rs")
    project = project_of(files | dict.fromkeys([*sources, "crates/cli/src/bin/more/main.rs"], ""))

    assert [program.name for program in cargo_programs(project)] == ["tool", "more"]


def test_a_broken_manifest_is_named():
    proposal = Speed.propose(project_of({"web/package.json": '{"bin": "cli.js",}'}, "web"))

    assert "web/package.json can't be read" in proposal.why_not and "line 1" in proposal.why_not


def test_a_library_is_told_why_not():
    assert "no command-line program" in Speed.propose(project_of({"setup.py": "("})).why_not


@pytest.mark.parametrize(
    ("usual", "now", "same"),
    [
        (["at 10:01 ok", "at 10:02 ok"], "at 10:03 ok", True),
        (["at 10:01 ok", "at 10:02 ok"], "at 10:03 bad", False),
        (["took 0.3 s"] * 2, "took 0.1 s", True),
        (["3 files"] * 2, "2 files", False),
        (["a\nb\nc", "b\na\nc"], "c\nb\na", True),
        (["a\nb\nc", "b\na\nc"], "a\na\nc", False),
        (["a  b"] * 2, "a b", False),
        (["a\nb"] * 2, "a\nb\nc", False),
    ],
)
def test_only_what_varies_on_the_base_may_vary(usual, now, same):
    for run in (
        lambda text: CommandResult(0, text, "", {}),
        lambda text: CommandResult(0, "", text, {}),
    ):
        assert (not difference([*map(run, usual)], run(now))) is same
    assert "exit status" in difference(
        [CommandResult(0, now, "", {})], CommandResult(1, now, "", {})
    )


def test_without_a_sandbox_the_machines_own_temporary_files_are_left_alone(repo):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        theirs = Path(folder, "theirs")
        code = f"open({str(theirs)!r}, 'a').write('x')"
        write_agent(repo.commit(TOOL | {"src/tool/heavy.py": code}), runs=2)

        checked = repo.tenet("check", "bump", "--json", "--no-sandbox").json

        assert checked["status"] == "ready", checked["message"]
        assert theirs.exists()
