"""Which of a package's features the project's own test commands turn on."""

from collections.abc import Iterable

from ...workspace.project import Project
from ..ci.shell import option, words

ALL, NO_DEFAULT = "--all-features", "--no-default-features"


def feature_options(project: Project, commands: Iterable[str]) -> list[str]:
    """The options of the command that compiles most of the package around the working folder.

    Those of several commands are not joined, since features may exclude each other.
    """
    manifest = project.nearest("Cargo.toml") or "Cargo.toml"
    own = f"{project.table(manifest, 'package').get('name')}/"
    known = {*project.table(manifest, "features"), *project.table(manifest, "dependencies")}

    def options(arguments: list[str]) -> list[str]:
        given = " ".join(option(arguments, "--features", "-F")).replace(",", " ").split()
        # In a workspace, a command may name the features of other packages too.
        names = (name.removeprefix(own) for name in given)
        features = [f"--features={name}" for name in names if name.partition("/")[0] in known]
        return [*(flag for flag in (ALL, NO_DEFAULT) if flag in arguments), *features]

    found = (options(words(command)) for command in commands)
    return max(found, key=lambda it: (ALL in it, NO_DEFAULT not in it, len(it)), default=[])
