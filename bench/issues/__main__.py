"""Real closed issues, each built by Tenet at the commit before its fix.

    .venv/bin/python -m bench.issues validate [NAME ...]   try the commands on the base and the fix
    .venv/bin/python -m bench.issues run NAME --relay DIR --relay-tool PATH
    .venv/bin/python -m bench.issues judge [NAME ...]

`PATH serve DIR` must start a Messages API on loopback and print ANTHROPIC_BASE_URL=ITS_ADDRESS.
Runs and logs are kept in ~/.cache/tenet-bench/issues/NAME.

TENET_BENCH_ISSUES names a folder. OWNER+NAME+NUMBER.md in it stands in for the text on GitHub.
OWNER+NAME+NUMBER.toml has shell commands taken from the project's CI: `install`, `upstream_tests`
and a table of `checks`. They run outside any sandbox, on the model's code too.
"""

import argparse
import os
import sys
from pathlib import Path

from . import ClosedIssue, load_issues
from .attempt import attempt
from .judge import judge, validate


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m bench.issues", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add, tool = parser.add_argument, os.environ.get("TENET_BENCH_RELAY_TOOL")
    add("action", choices=("validate", "run", "judge"))
    add("names", nargs="*", metavar="NAME", help=", ".join(load_issues()))
    add("--relay", type=Path, metavar="DIR", help="a new folder, for requests and replies")
    add("--relay-tool", type=Path, default=tool, metavar="PATH", help="or TENET_BENCH_RELAY_TOOL")
    return parser


def run_one(issue: ClosedIssue, relay_tool: Path, relay: Path) -> None:
    if not relay_tool.is_file():
        sys.exit(f"--relay-tool: {relay_tool} is no file.")
    for folder in (issue.run_folder, relay):
        if folder.exists() and any(folder.iterdir()):
            sys.exit(f"{folder} holds an earlier run. Move or delete it.")
    status = attempt(issue, relay_tool, relay)
    print(f"{issue.name}: Tenet exited with {status}. See {issue.run_folder}.")
    sys.exit(status)


def main() -> None:
    parser, known = create_parser(), load_issues()
    given = parser.parse_args()
    if unknown := set(given.names) - known.keys():
        parser.error(f"no issue {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    issues = [known[name] for name in given.names or known]
    if given.action == "validate":
        sys.exit(bool([issue for issue in issues if not validate(issue)]))
    elif given.action == "judge":
        judge(issues)
    elif len(given.names) == 1 and given.relay and given.relay_tool:
        run_one(issues[0], given.relay_tool, given.relay)
    else:
        parser.error("run needs one NAME, --relay and --relay-tool")


if __name__ == "__main__":
    main()
