"""Each tree is measured as built from its own source."""

import json

import pytest

from tenet.config.models import Agent
from tenet.languages.recipe import detect_build, guard_commands
from tenet.languages.usage import Mention, OutputUsage
from tenet.workspace.installs import command_name
from tenet.workspace.project import Project
from tests.support.repo import COUNTER, expect

BUILD, PREPARE = "npm run --if-present build", "npm run --if-present prepare"
COPY = "mkdir -p out && cp -n src/* out/"
COPIED = COUNTER | {"eval/score.sh": "cat out/* | awk '{s += $1} END {print s}'"}


def package(main="dist/a.js", name="shop", needs=(), **scripts):
    manifest = {"name": name, "main": main, "dependencies": dict.fromkeys(needs, "*")}
    return json.dumps(manifest | {"scripts": {"test": "node --test"} | scripts})


def detected(files, imports, made=(), programs=False, **workspace):
    files = {"src/a.ts": "", "src/b.js": "", "test/a.test.js": ""} | files
    project = Project(files, lambda path: files[path].encode())
    mentions = [Mention("test/a.test.js", text, True) for text in imports]
    agent = Agent(eval={"builtin": "code-quality"}, workspace=workspace)
    guards = guard_commands(agent, project)
    usage = OutputUsage(project, lambda: mentions, guards=guards, made=made, runs_programs=programs)
    found = detect_build(agent, project, usage)
    return list(map(command_name, found.commands)) if found.each_tree else []


@pytest.mark.parametrize(
    ("manifest", "imported", "wanted"),
    [
        (package(build="tsc"), "..", [BUILD]),
        (package(build="tsc"), "shop", [BUILD]),
        (package(build="tsc"), "../out/a.js", [BUILD]),
        (package(build="tsc"), "../src/a.js", [BUILD]),
        (package(build="tsc"), "../src/b", []),
        (package("src/b.js", build="webpack"), "..", []),
        (package(build="tsc", prepare="npm run build"), "..", [PREPARE]),
        (package(build="tsc", prepare="husky"), "..", [BUILD]),
        (package(prepare="husky && tsc"), "..", [PREPARE]),
        (package(build="tsc", pretest="npm run build"), "..", []),
        (package(build="tsc", pretest="tsc --noEmit"), "..", [BUILD]),
    ],
)
def test_a_script_is_run_only_if_its_output_is_used(manifest, imported, wanted):
    assert detected({"package.json": manifest}, [imported]) == wanted


@pytest.mark.parametrize(
    ("manifest", "more", "wanted"),
    [
        (
            {"bin": "dist/cli.js", "scripts": {"build": "tsc"}},
            {"yarn.lock": ""},
            ["yarn run build"],
        ),
        ({"bin": "src/b.js", "scripts": {"build": "tsc"}}, {}, [BUILD]),
        ({"bin": "dist/cli.js"}, {"tsconfig.json": "{}"}, ["tsc"]),
        ({"bin": "src/a.ts", "scripts": {"build": "tsc"}}, {}, []),
    ],
)
def test_programs_are_built_for_an_eval_that_runs_them(manifest, more, wanted):
    files = {"package.json": json.dumps(manifest)} | more

    assert detected(files, [], programs=True) == wanted
    assert detected(files, []) == []


def test_members_are_built_after_those_that_they_need():
    files = {
        "package.json": json.dumps({"workspaces": ["p/*"], "scripts": {"test": "node --test"}}),
        "p/app/package.json": package(name="app", needs=["lib"], build="tsc"),
        "p/lib/package.json": package(name="lib", prepare="tsc"),
        "p/site/package.json": package(name="site", build="vite build"),
    }
    assert detected(files, ["app", "lib"]) == [f"cd p/lib && {PREPARE}", f"cd p/app && {BUILD}"]


@pytest.mark.parametrize(
    ("command", "repeated"),
    [
        ("npm ci && make", True),
        ("cat src/*.js > all.js", True),
        ("bash bundle.sh", True),
        ("python data.py", False),
        ("pip install build -r requirements.txt", False),
        ("initdb ~/data", False),
    ],
)
def test_only_the_building_commands_of_setup_are_repeated(command, repeated):
    files = {"bundle.sh": "cp src/b.js x", "data.py": "print(1)", "requirements.txt": ""}
    assert detected(files, [], ("x",), setup=command) == [command] * repeated


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_what_setup_built_is_built_again_and_not_committed(repo, flags):
    repo.commit(COPIED | {"src/value.txt": "1\n", "src/debt.txt": "-5\n"})
    repo.agent(
        "rm src/debt.txt", "echo 3 > src/value.txt; touch out/new", workspace={"setup": COPY}
    )

    result = repo.run(*flags)

    expect(result, None, None)
    assert (result["baseline"], result["final"]) == (-4, 3)
    assert repo.changed() == ["src/debt.txt", "src/value.txt"]


def test_a_cached_setup_does_not_hold_the_base_back(repo):
    repo.commit(COPIED | {"src/value.txt": "1\n"}).agent("true", workspace={"setup": COPY})
    assert repo.run()["baseline"] == 1
    assert repo.commit({"src/value.txt": "7\n"}).run()["baseline"] == 7


def test_a_build_rewrites_a_tracked_output_but_not_the_eval(repo):
    build = "grep -x '[0-9]' src/value.txt > out/value.txt && echo 'echo 99' > eval/score.sh"
    repo.commit(COPIED | {"src/value.txt": "1\n", "out/value.txt": "0\n"})
    rounds = "echo x > src/value.txt", "grep -x 0 out/value.txt && echo 2 > src/value.txt"
    repo.agent(*rounds, workspace={"build": build}, constraints={"files_in_scope": ["src/*.txt"]})

    result = repo.run()

    expect(result, "the build `grep", None)
    assert (result["baseline"], result["final"], repo.changed()) == (1, 2, ["src/value.txt"])


def test_a_build_that_fails_on_the_base(counter):
    ran = counter.agent("true", workspace={"build": "echo no compiler; false"}).tenet("run", "bump")
    assert ran.status and "[workspace] build" in ran.text and "no compiler" in ran.text

    counter.commit({"package.json": package(build="false"), "a.test.js": "'dist'"})
    ran = counter.agent("true").tenet("check", "bump")
    assert not ran.status and f"Not rebuilding with `{BUILD}`" in ran.text


def test_incremental_typescript_loses_the_output_of_a_deleted_file(repo):
    manifest = json.loads(package(prepare="tsc")) | {"devDependencies": {"typescript": "5.9"}}
    options = {"outDir": "dist", "incremental": True, "tsBuildInfoFile": "a.tsbuildinfo"}
    options |= {"types": [], "lib": ["es5"], "skipLibCheck": True}
    files = {
        "package.json": json.dumps(manifest),
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/a.ts": "export const a = 1;",
        "src/b.ts": "export const b = 1;",
        "eval/score.sh": "test -f dist/a.js && ls dist | wc -l",
    }
    repo.commit(files).agent("rm src/b.ts", agent={"direction": "minimize"})

    assert repo.run()["final"] == 1


def test_a_c_extension_is_compiled_from_the_candidate(repo):
    source = """#include <Python.h>
        static PyModuleDef def = {PyModuleDef_HEAD_INIT, "fast"};
        PyMODINIT_FUNC PyInit_fast(void) {
            PyObject *module = PyModule_Create(&def);
            PyModule_AddIntConstant(module, "VALUE", 1);
            return module;
        }"""
    setup = "setup(name='fast', packages=[], ext_modules=[Extension('fast', ['src/fast.c'])])"
    files = {"setup.py": f"from setuptools import *\n{setup}", "src/fast.c": source}
    repo.commit(files | {"eval/score.sh": "python -c 'import fast; print(fast.VALUE)'"})
    repo.agent("sed -i 's/, 1)/, 2)/' src/fast.c")

    assert repo.run()["final"] == 2
    assert repo.changed() == ["src/fast.c"]
