"""JavaScript and TypeScript: npm, pnpm or Yarn, and the usual test runners."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from ...config.models import Agent
from ...workspace.project import Project
from ...workspace.recipe import BuildCommands
from ...workspace.sandbox.base import Sandbox
from ..base import USUAL_TEST_NAME, EntryPoint, Language, LockFile, ScriptCommand, Suite
from ..scripts import builds_itself
from ..usage import OutputUsage
from .builds import node_builds
from .install import INSTALL_TSX, install_dependencies, lock_file
from .packages import JAVASCRIPT, TYPESCRIPT, bins_of, program_folders
from .suites import node_guards, node_suites, runner_of, suite_of

SANDBOX = Path(__file__).with_name("sandbox")
NODE_TEST = re.compile(r"((^|/)(tests?|__tests__)/.*|(^|[/._-])(test|spec))\.[cm]?[jt]sx?$")
BUILD_CACHES = (".cache", ".tmp", "*.tsbuildinfo")  # in node_modules
DEFINES_EVALUATE = re.compile(
    r"export\s+(?:default\s+)?(?:async\s+)?(?:function|const|let|var)\s+evaluate\b"
    r"|export\s+default\s+evaluate\b|exports\.evaluate\s*="
    r"|(?:export|module\.exports\s*=)\s*\{[^}]{0,2000}\bevaluate\b"
)
TITLE = re.compile(
    r"(?m)^[ \t]*(?:await\s+)?(?:it|test)(?:\.concurrent)?\(\s*"
    r"""(['"`])((?:\\.|(?!\1)[^\\\n])+)\1\s*,"""
)
BLOCK_COMMENT = re.compile(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)")
INSTALL_C8 = """# installing c8
mkdir -p "$HOME/.tenet/c8" && cd "$HOME/.tenet/c8" && npm install --prefix . c8@10"""
# Options for coverage, watching and stopping early, which would clash with Tenet's.
OWN_FLAGS = re.compile(
    r"\s--(?:coverage[.A-Z][\w.-]*(?:=\S+|\s+(?!-)\S+)?|(?:(?:no-)?coverage|watch\w*|ui|bail)(?:=\S+)?(?=\s|$))"
)


class Node(Language):
    name = "node"
    suffixes = TYPESCRIPT + JAVASCRIPT
    project_files = ("package.json",)
    workspace_files = ("pnpm-workspace.yaml",)
    manifests = (
        r"package(-lock)?\.json|npm-shrinkwrap\.json|(yarn|bun)\.lock|pnpm-(lock|workspace)\.yaml"
        r"|\.npmrc|\.yarnrc(\.yml)?|\.node-version|\.nvmrc"
    )
    test_globs = ("**/*.{test,spec}.*", "**/__{tests,snapshots}__/**")
    test_files = rf"(^|/)__(tests|snapshots)__/|{USUAL_TEST_NAME}\.[cm]?[jt]sx?$"
    runner_files = (
        r"package\.json|(jest|vitest|vite|eslint)\.[^/]*|tsconfig[^/]*\.json"
        r"|\.(mocharc|eslintrc|eslintignore)[^/]*"
    )
    dependency_folders = ("node_modules", ".yarn", ".husky")
    installing_env: ClassVar = {
        "npm_config_fund": "false",
        "npm_config_audit": "false",
        "YARN_ENABLE_GLOBAL_CACHE": "0",
    }
    offline_env: ClassVar = {"npm_config_offline": "true"}
    reporter = SANDBOX / "reporter"
    coverage_script = SANDBOX / "cover.py"
    adds_to_coverage = True

    def is_workspace_root(self, project: Project) -> bool:
        return project.has("pnpm-workspace.yaml") or "workspaces" in project.table("package.json")

    def entry_points(self, project: Project) -> Iterable[EntryPoint]:
        return [it for folder in program_folders(project) for it in bins_of(project, folder)]

    def environment(self, sandbox: Sandbox, agent: Agent, workdir: str) -> dict[str, str]:
        installed = (f"{folder}/node_modules/.bin" for folder in (workdir, sandbox.work))
        return {
            "PATH": ":".join(installed),
            "npm_config_prefix": f"{sandbox.home}/.local",
            "npm_config_cache": f"{sandbox.tmp}/npm",
            "npm_config_update_notifier": "false",
            "YARN_CACHE_FOLDER": f"{sandbox.tmp}/yarn",
            "YARN_NODE_LINKER": "node-modules",  # Plug'n'Play would need that cache after setup
        }

    def install(self, project: Project, locked: bool) -> list[str]:
        return install_dependencies(project, locked)

    def lock_file(self, project: Project) -> LockFile | None:
        return lock_file(project)

    def build(
        self, project: Project, agent: Agent, usage: OutputUsage, repeated: Sequence[str]
    ) -> BuildCommands:
        if any(builds_itself(command, project) for command in repeated):
            return BuildCommands()
        for_eval = node_builds(project, usage.of_eval(), usage.runs_programs)
        for_all = node_builds(project, usage.of_all(), usage.runs_programs)
        guards_build = all(builds_itself(guard, project) for guard in usage.guards)
        return BuildCommands(tuple(for_all), each_tree=bool(for_eval) or not guards_build)

    def build_caches(self, installed: Path) -> Iterable[Path]:
        if installed.name != "node_modules" or installed.is_symlink():
            return [installed] if "buildinfo" in installed.name else []
        return [path for pattern in BUILD_CACHES for path in installed.glob(pattern)]

    def suites(self, project: Project) -> list[Suite]:
        return node_suites(self, project)

    def test_commands(self, project: Project) -> list[str]:
        return node_guards(project, self.suites(project))

    def test_names(self, path: str, source: str) -> list[str]:
        titles = TITLE.findall(BLOCK_COMMENT.sub("", source))
        literal = (title for quote, title in titles if quote != "`" or "${" not in title)
        return [re.sub(r"""\\(['"`\\])""", r"\1", title) for title in literal]

    def eval_script(self, script: str, text: str, sandbox: Sandbox) -> ScriptCommand:
        typed = script.lower().endswith(TYPESCRIPT)
        program, tools = ("tsx", (INSTALL_TSX,)) if typed else ("node", ())
        if not DEFINES_EVALUATE.search(text):
            return ScriptCommand(shlex.join([program, script]), tools=tools)
        command = shlex.join([program, f"{sandbox.run}/evaluate.mjs", script])
        return ScriptCommand(command, SANDBOX / "evaluate.mjs", tools)

    def suite_for(self, command: str) -> Suite | None:
        return suite_of(self, command) if runner_of(command) else None

    def coverage_tools(self, suite: Suite) -> list[str]:
        if suite.runner != "vitest":
            return [INSTALL_C8] if suite.runner == "node" else []
        title, _, script = (SANDBOX / "install_vitest_coverage.sh").read_text().partition("\n")
        return [f"{title}\nfolder={shlex.quote(suite.folder)}\n{script}"]

    def plain_command(self, suite: Suite) -> str:
        if suite.runner == "node":
            return suite.command
        command = re.sub(r"\bvitest (watch|dev)\b", "vitest", OWN_FLAGS.sub("", suite.command))
        return command + (" --ci --watchAll=false" if suite.runner == "jest" else " --watch=false")
