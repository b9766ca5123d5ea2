"""A project whose rounds are files, and the steps that its scenarios share."""

from contextlib import suppress

import psutil

from tests.service.harness import AGENT, alive, project

COUNTING = AGENT.replace("cat points", "ls gems | wc -l").replace(
    "test -s points", "! test -e bomb"
)
# A gem a round, under the first free name; or what a maintainer asks for.
MINER = """
if grep -q 'please[:] ' $TENET_BRIEF; then eval "$(sed -n 's/.*please[:] //p' $TENET_BRIEF)"; echo Revise
else for n in a b c d e f; do [ -e gems/$n ] || break; done; echo $n > gems/$n; echo "Add $n"; fi
"""


def mine(coder=MINER):
    return project(coder, COUNTING) | {"gems/0": "0\n"}


def gems(repo, ref):
    return "".join(repo.git("ls-tree", "--name-only", f"{ref}:gems").split())


def opened(repo, settle, rounds=1):
    repo.dispatch("tenet-run", {"agent": "points", "rounds": rounds})
    settle()
    return repo.pulls[-1]


def ask(issue, text, settle, **how):
    issue.comment(text, **how)
    settle()
    return issue.comments[-1].body


def sleepers(served):
    with suppress(psutil.NoSuchProcess):  # one ended meanwhile, and the caller looks again
        return [p for p in served.family() if alive(p) and p.name() == "sleep"]
