"""What the built-ins' tests share."""

from tenet.workspace.project import Project
from tests.support.repo import by_round, toml


def project_of(files, workdir="."):
    return Project(files, lambda path: files[path].encode(), workdir)


def writes(path, text):
    """A command coder's round."""
    return f"cat > {path} <<'END'\n{text}\nEND"


def write_command_agent(builtin, repo, *rounds, **options):
    """For a built-in that runs the project's commands, which need no setup."""
    tables = {
        "agent": {"rounds": len(rounds) or 1},
        "eval": {"builtin": builtin, **options},
        "workspace": {"setup": []},
        "coder": {"command": by_round(*rounds)},
    }
    repo.write({".tenet/agents/bump.toml": toml(tables)})
