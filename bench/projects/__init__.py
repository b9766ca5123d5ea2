"""Real projects at pinned commits, for trials. projects.toml lists them.

TENET_BENCH_MIRRORS may name a folder with a git repository at OWNER+NAME/repo for each project.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.repo import IDENTITY

WORK = Path(__file__).parents[1] / ".work/projects"
# Outside this repository, whose settings pytest and ruff would otherwise find.
OWN_COPIES = Path.home() / ".cache/tenet-bench"
TABLES = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
COUNTS, PROJECTS = TABLES["counts"], TABLES["projects"]
TENET = Path(sys.executable).with_name("tenet")


def run(command, cwd, check=True, **env):
    env = os.environ | IDENTITY | env
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, input="")
    if check and done.returncode:
        raise RuntimeError(
            f"{command} failed in {cwd}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
        )
    return done.stdout


def url_of(repo):
    if mirrors := os.environ.get("TENET_BENCH_MIRRORS"):
        return str(Path(mirrors, repo.replace("/", "+"), "repo").resolve())
    return f"https://github.com/{repo}"


def prepare(name, folder, projects=PROJECTS):
    """The pinned tree with its submodules, as a repository with one commit and no remote."""
    project = projects[name]
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        sys.exit(f"{folder} is not empty.")
    run(["git", "clone", "-qn", url_of(project["repo"]), "."], folder)
    run(["git", "read-tree", project["commit"]], folder)
    run(["git", "checkout-index", "-a"], folder, check=False)  # a mirror may lack large images
    for path, repo in project.get("submodules", {}).items():
        pinned = run(["git", "rev-parse", f":{path}"], folder).strip()
        run(["git", "clone", "-qn", url_of(repo), path], folder)
        run(["git", "checkout", "-q", pinned], folder / path)
    shutil.rmtree(folder / ".git")
    run(["sh", "-c", "git init -qb main && git add -Af && git commit -qm Import"], folder)
    return folder
