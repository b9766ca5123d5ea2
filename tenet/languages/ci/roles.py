"""Tells what a command line is for, from the program that it runs."""

import re

from .shell import ASSIGNMENT, unquoted, words
from .steps import Role

# Programs that only start another one.
LAUNCHER = re.compile(
    r"(python[\d.]*(?> -[WX] ?\S+| -[a-zA-Z]+)*? -[a-zA-Z]*m|npx|(pnpm|npm|yarn) exec"
    r"|cross-env|env|time"
    r"|xvfb-run|exec|xargs|(uv|poetry|pdm|pipenv) run|(c8|nyc)(?! report| check))( -\S+)* (?=\S)"
)
INSTALLED_PATH = re.compile(r"^\S*(node_modules/\.bin|venv/bin|env/bin)/")
TESTS = re.compile(
    r"(py\.?test|unittest|nose2|nosetests|(twisted\.)?trial|stestr|ward|doctest|jest|vitest|_?mocha"
    r"|ava|tap|tape|uvu|jasmine|borp|lab|(bun|deno|go|react-scripts) test|ginkgo"
    r"|cargo( \+\S+)? (test|t)|(django|django-admin|(python[\d.]* )?.*(manage|setup)\.py) test"
    r"|.*django-admin\S* test|(node|tsx) (.* )?--test|node .*bin/(jest|_?mocha)\S*"
    r"|((python[\d.]*|node|tsx|ts-node|bash|sh)( -\S+)* |\./)"
    r"(\S*[/_.-])?(run_?)?tests?([/_.-]\S*)?)( |$)"
)
CHECKS = re.compile(
    r"(ruff|p?flake8|flake518|pylint|pyflakes|pycodestyle|pydocstyle|black|blue|isort|mypy|ty"
    r"|(based)?pyright|pyrefly|bandit|codespell|vulture|yamllint|yapf|autopep8|lint-imports"
    r"|eslint|oxlint|oxfmt|xo"
    r"|(semi|neo|ts-)?standard|prettier|biome|dprint|tslint|jshint|stylelint|tsd|tstyche|knip|flow"
    r"|markdownlint\S*|(vue-)?tsc (.* )?--noEmit|gofmt|gofumpt|goimports|go (vet|fmt)|staticcheck"
    r"|golangci-lint|golint|revive|cargo( \+\S+)? (clippy|fmt|check)|rustfmt|deno (lint|fmt|check)"
    r"|.*(manage\.py|django|django-admin) (check|makemigrations .*--check\S*))( |$)"
)
INSTALLS = re.compile(
    r"((uv )?pip3? (-\S+ )*(install|uninstall)|uv (sync|add|tool install)|pipx (install|inject)"
    r"|(poetry|pdm|pipenv|flit) (install|sync|add|config|self)|(npm|pnpm|yarn|bun) "
    r"(ci|i|install|add)|yarn(?= --|$)|go (mod download|get|install)"
    r"|cargo (fetch|install|generate-lockfile)"
    r"|python[\d.]* setup\.py (develop|install)|tenet-install|cp|mkdir|ln|touch|chmod)( |$)"
)
BUILDS = re.compile(
    r"((go|cargo( \+\S+)?|vite|next|meson) build|go generate|tsc|tsup|tsdown|rollup|webpack|esbuild"
    r"|unbuild|babel|cmake|ninja|cythonize|maturin develop|.*setup\.py build\w*"
    r"|.* compilemessages)( |$)"
)
PREPARES_DATABASE = re.compile(
    r"(alembic upgrade|.*manage\.py migrate|\S+ (db )?migrate|psql|createdb|mysql)( |:|$)"
)
# What only prints, or prepares what the sandbox already has.
IGNORED = re.compile(
    r"((echo|printf|ls|cat|pwd|env|printenv|which|set|true|:|sleep|uname|tee|rm|rimraf|df|date|shopt"
    r"|venv|virtualenv|uv (venv|python|cache|tree)|(uv )?pip3? (list|freeze|show|cache|debug|check)"
    r"|(npm|pnpm|yarn) (ls|list|config|cache|store)|go (env|version)|rustup|nvm|corepack|poetry env"
    r"|git (config|status|log|fetch|submodule|lfs)|coverage erase|(source|\.) \S*activate)( |$)"
    r"|\S+( \S+)? (--version|-V+|-vV|version)( --verbose)?$|(node|npm|yarn|pnpm) -v$)"
)
RELEASES = re.compile(
    r"((npm|pnpm|yarn|cargo|uv|poetry|pdm|hatch|flit|lerna|changeset|jsr) publish(?!.*--dry-run)"
    r"|twine upload|(git|docker) push|git (commit|tag)|gh release|semantic-release|goreleaser"
    r"|mkdocs gh-deploy|\S+ deploy)( |$)"
)
REFUSED = {
    "it releases or changes the repository": RELEASES.pattern,
    "the sandbox has no root user, so it can't install system packages": (
        r"(sudo|apt|apt-get|apk|yum|dnf|brew|choco|snap) "
    ),
    "the sandbox can't run containers": r"(docker|docker-compose|podman|cross) ",
    "it only reports or uploads coverage": (
        r"(coverage (?!run)|codecov|coveralls|goveralls|(nyc|c8) (report|check)|go tool cover"
        r"|diff-cover|cargo llvm-cov (report|clean))"
    ),
    "it needs the network": (
        r"(curl|wget|gh|git clone|(npm|pnpm|yarn) audit|pip[-_]audit|safety|govulncheck"
        r"|cargo (audit|deny|semver-checks|publish)|go mod (tidy|verify)|(uv|poetry|pdm) lock)( |$)"
    ),
    "it needs git's history, or looks for files that an earlier step rewrote": (
        r"(git (diff|describe)|check-manifest|commitlint)( |$)"
    ),
    "it builds documentation or packages": (
        r"(sphinx\S*|mkdocs|typedoc|build|twine|cibuildwheel|(uv|poetry|pdm|hatch|flit) build"
        r"|.*setup\.py [sb]dist\S*|cargo( \+\S+)? (doc|package)|(npm|pnpm) pack)( |$)"
    ),
    "it needs a browser": r"(playwright|cypress|karma|wdio)( |$)",
    "it runs benchmarks or a fuzzer": r"(cargo( \+\S+)? (bench|fuzz|miri)|go test .*-(bench|fuzz))",
}
PROGRAM_ROLES = {Role.SETUP: INSTALLS, Role.TEST: TESTS, Role.CHECK: CHECKS, Role.BUILD: BUILDS}
LABEL_ROLES = {
    Role.SETUP: re.compile(r"\b(install|bootstrap|dependencies|deps)\b"),
    Role.CHECK: re.compile(r"lint|type-?check|\b(types?|typing|typescript|style|check)\b"),
    Role.BUILD: re.compile(r"\b(build|compile|generate|codegen)\b"),
    Role.TEST: re.compile(r"\b(unit|tests?)\b"),
    Role.FORMAT: re.compile(r"^(format|fmt)$"),
}
# A program, the option that makes it check, and the option that makes it rewrite files.
FORMATTERS = (
    (r"ruff format|black|blue|cargo( \+\S+)? fmt|rustfmt|deno fmt|oxfmt", "--check", ""),
    (r"isort", "--check-only", ""),
    (r"prettier", "--check", "--write"),
    (r"biome format", "", "--write"),
    (r"yapf", "--diff", "--in-place"),
    (r"gofmt|gofumpt|goimports", "-l", "-w"),
)
MODE_OPTIONS = re.compile(
    r" (--check(-only)?|--diff|--list-different|--write|--in-place|--exit-non-zero-on-\w+)(?= |$)"
)
SHORT_MODES = {"isort": "c", "prettier": "clw", "yapf": "di", "go": "dlw"}
FIX_OPTIONS = re.compile(
    r" (--fix|--write|--apply|--unsafe(-fixes)?|--exit-non-zero-on-fix)(?= |$)"
)


def program(line: str) -> str:
    """The command line from the name of the program that does the work."""
    text = " ".join(map(unquoted, words(line)))
    while True:
        first, _, rest = (text := INSTALLED_PATH.sub("", text)).partition(" ")
        if launcher := LAUNCHER.match(text):
            text = text[launcher.end() :]
        elif rest and ASSIGNMENT.match(first):
            text = rest
        else:
            return text


def refusal(line: str) -> str:
    text = program(line)
    return next((why for why, pattern in REFUSED.items() if re.match(pattern, text)), "")


def program_role(line: str) -> Role | None:
    text = program(line)
    return next((role for role, pattern in PROGRAM_ROLES.items() if pattern.match(text)), None)


def label_role(label: str) -> Role | None:
    text = label.lower().replace("_", " ")
    return next((role for role, pattern in LABEL_ROLES.items() if pattern.search(text)), None)


def only_lists(line: str) -> bool:
    """Whether it is a Go formatter that prints its findings and exits with 0."""
    return bool(re.match(r"(gofmt|gofumpt|goimports)(?!.* -w\b).* -l\b", program(line)))


def check_and_fix(line: str) -> tuple[str, str]:
    """A linter's command made to change no file, and for a formatter the command that does."""
    line = re.sub(r"^go fmt\b.*", "gofmt .", line)
    text = program(line)
    if re.match(r"dprint (check|fmt)", text):
        return line.replace(" fmt", " check", 1), line.replace(" check", " fmt", 1)
    for name, checks, fixes in FORMATTERS:
        if re.match(rf"({name})( |$)", text):
            return _formatter_modes(line, name, checks, fixes)
    check = FIX_OPTIONS.sub("", line)
    biome = re.sub(r"biome (ci|check)\b.*", "biome format --write .", check)
    return check, biome if biome != check else ""


def _formatter_modes(line: str, name: str, checks: str, fixes: str) -> tuple[str, str]:
    bare = MODE_OPTIONS.sub("", line).removesuffix(" --")
    for start, letters in SHORT_MODES.items():
        bare = re.sub(rf" -[{letters}](?= |$)", "", bare) if name.startswith(start) else bare
    check, fix = (
        re.sub(rf"\b({name})(?= |$)", rf"\g<0> {mode}".rstrip(), bare, count=1)
        for mode in (checks, fixes)
    )
    if checks == "-l":  # these list the files and still exit with 0
        return f'test -z "$({check} | tee /dev/stderr)"', fix
    return line if checks in words(line) and fixes not in words(line) else check, fix
