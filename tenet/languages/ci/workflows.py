"""Follows the GitHub workflows that check a pull request, job by job."""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..databases import database_service
from .actions import RELEASING, action_script, tool_version
from .commands import CommandReader
from .documents import UnreadableCi, as_list, as_table, as_text, as_texts, load_yaml
from .expressions import Unknown, resolve, to_text
from .matrix import OTHER_SYSTEM, chosen_combinations
from .roles import label_role
from .scope import PULL_REQUEST, StepScope
from .shell import CiCommand, statements, unquoted, with_values
from .steps import Role

WORKFLOW = re.compile(r"^\.github/workflows/[^/]+\.ya?ml$")
RELEASE_JOB = re.compile(r"(?i)^(release|deploy|publish|upload)")
WRITES_VARIABLE = re.compile(r"""echo (.+?) *>> *"?\$\{?GITHUB_(ENV|PATH)\}?"?""")
WORKSPACE = re.compile(r"\$GITHUB_WORKSPACE\b|\$\{GITHUB_WORKSPACE\}")
MOST_STEPS = 3000


@dataclass(frozen=True)
class CiJob:
    name: str
    commands: tuple[CiCommand, ...]


@dataclass
class WorkflowReader:
    shell: CommandReader
    versions: Mapping[str, str]
    remaining: int = MOST_STEPS

    def jobs(self) -> Iterator[CiJob]:
        for path in self.shell.root.matching(WORKFLOW)[:100]:
            call = CiCommand(path, path, python=self.versions.get("py", ""))
            try:
                workflow = load_yaml(self.shell.root, path)
                if _checks_pull_requests(workflow.get("on")):
                    yield from self._workflow(workflow, path, StepScope(call, PULL_REQUEST))
            except UnreadableCi as error:
                yield CiJob(path, (call.left_out(str(error)),))

    def _workflow(
        self, workflow: Mapping[str, Any], path: str, scope: StepScope
    ) -> Iterator[CiJob]:
        scope = scope.with_env(workflow.get("env"))
        for name, table in as_table(workflow, "jobs").items():
            run = as_table(workflow, "defaults", "run") | as_table(table, "defaults", "run")
            job = as_table(table) | {"defaults": {"run": run}}
            call = replace(scope.call, text=f"job {name}", source=f"{path}, job {name}")
            matrix = resolve(as_table(job, "strategy").get("matrix"), scope.contexts)
            for values in chosen_combinations(as_table(matrix), self.versions):
                inner = replace(scope, call=call).knowing(
                    matrix=matrix if isinstance(matrix, Unknown) else values
                )
                try:
                    yield from self._job(name, job, inner)
                except UnreadableCi as error:
                    yield CiJob(name, (call.left_out(str(error)),))

    def _job(self, name: str, job: Mapping[str, Any], scope: StepScope) -> Iterator[CiJob]:
        self._count()
        if why := _why_not(name, job, scope):
            raise UnreadableCi(why)
        if used := as_text(job.get("uses")):
            if not used.startswith("./"):
                raise UnreadableCi(f"it runs {used}, a workflow of another repository")
            workflow = load_yaml(self.shell.root, used)
            inputs = as_table(workflow, "on", "workflow_call", "inputs")
            yield from self._workflow(workflow, used[2:], scope.called(inputs, job.get("with")))
            return
        scope = scope.with_env(job.get("env"))
        folder = as_table(job, "defaults", "run").get("working-directory")
        commands = [*_services(job, scope), *self._steps(job.get("steps"), scope, folder)[0]]
        hosts = list(as_table(job, "services")) if job.get("container") else []
        yield CiJob(name, tuple(_on_localhost(each, hosts) for each in commands))

    def _steps(
        self, steps: object, scope: StepScope, folder: object
    ) -> tuple[list[CiCommand], StepScope]:
        found: list[CiCommand] = []
        for step in map(as_table, as_list(steps)):
            self._count()
            if scope.with_env(step.get("env")).skips(step):
                continue
            if "uses" in step:
                commands, scope = self._action(step, scope)
            else:
                commands, scope = self._run({"working-directory": folder} | step, scope)
            if resolve(step.get("continue-on-error"), scope.contexts) is True:
                guards = (Role.TEST, Role.CHECK, Role.FORMAT)
                commands = [
                    it.running(it.text).left_out("it is allowed to fail")
                    if it.role in guards
                    else it
                    for it in commands
                ]
            found += commands
        return found, scope

    def _run(self, step: Mapping[str, Any], scope: StepScope) -> tuple[list[CiCommand], StepScope]:
        own = scope.with_env(step.get("env"))
        folder = own.text(step.get("working-directory")).removeprefix(scope.checkout)
        folder = WORKSPACE.sub(".", folder).lstrip("/")
        script = WORKSPACE.sub(lambda _: _way_up(folder), own.text(step.get("run")))
        call = replace(own.call.inside(folder), text=script, label=own.text(step.get("name")))
        if not re.match(r"(ba)?sh\b|$", own.text(step.get("shell"))):
            return [call.left_out("it is not a Bash script")], scope
        for written in filter(None, map(WRITES_VARIABLE.fullmatch, statements(script))):
            text = with_values(unquoted(written[1]), call.env)
            name, _, value = (
                text.partition("=") if written[2] == "ENV" else ("PATH", "", f"{text}:$PATH")
            )
            scope = scope if "$(" in value else scope.with_env({name: value})
        commands = self.shell.read(call)
        if "${{" in folder:
            commands = [each.left_out("its folder is known only on GitHub") for each in commands]
        return [_needing_secrets(each, step) for each in commands], scope

    def _action(
        self, step: Mapping[str, Any], scope: StepScope
    ) -> tuple[list[CiCommand], StepScope]:
        used, own = as_text(step["uses"]), scope.with_env(step.get("env"))
        if used.startswith("./"):
            project = self.shell.root.at(used)
            table = load_yaml(project, "action.yml" if project.has("action.yml") else "action.yaml")
            inner = own.called(table.get("inputs"), step.get("with"))
            inner = inner.knowing(
                inputs={
                    k: it if isinstance(it, Unknown) else to_text(it)
                    for k, it in inner.contexts["inputs"].items()
                }
            )
            commands, after = self._steps(as_table(table, "runs").get("steps"), inner, None)
            return commands, replace(scope, call=after.call)
        action, _, ref = used.lower().partition("@")
        inputs = {key: own.text(value) for key, value in as_table(step, "with").items()}
        if action == "actions/checkout" and "repository" not in inputs:
            return [], replace(scope, checkout=inputs.get("path", ""))
        tool, version = tool_version(action, ref, inputs)
        if tool == "python" and version:
            scope = replace(
                scope, call=replace(scope.call, python=".".join(version.split(".")[:2]))
            )
        script = action_script(action, ref, inputs, self.shell.root)
        if script is None:
            why = "it releases" if RELEASING.search(action) else "Tenet can't run this action"
            return [own.call.running(f"uses: {action}").left_out(why)], scope
        return self.shell.read(own.call.running(script)), scope

    def _count(self) -> None:
        self.remaining -= 1
        if self.remaining < 0:
            raise UnreadableCi("the workflows have too many steps to read")


def _checks_pull_requests(on: object) -> bool:
    events = on if isinstance(on, dict) else dict.fromkeys(as_texts(on))
    if events.keys() & {"pull_request", "merge_group"}:
        types = as_texts(as_table(events, "pull_request").get("types"))
        return not types or bool({"opened", "synchronize"} & {*types})
    push = as_table(events, "push")
    branches = as_texts(push.get("branches")) or ["*"] * (
        "tags" not in push or "branches-ignore" in push
    )
    return "push" in events and any(fnmatch.fnmatch("change", each) for each in branches)


def _why_not(name: str, job: Mapping[str, Any], scope: StepScope) -> str:
    system = to_text(resolve(job.get("runs-on"), scope.contexts))
    reasons = {
        "it does not run for a pull request": scope.skips(job),
        "it releases or deploys": "environment" in job
        or (RELEASE_JOB.match(name) and not label_role(name)),
        "it tests another repository": any(map(_checks_out_another, as_list(job.get("steps")))),
        "it runs on another system": OTHER_SYSTEM.search(system),
        "it is allowed to fail": resolve(job.get("continue-on-error"), scope.contexts) is True,
    }
    return next((why for why, applies in reasons.items() if applies), "")


def _checks_out_another(step: object) -> bool:
    """In the place of this one. Workflows also name their own, or a pull request's fork."""
    inputs = as_table(as_table(step), "with")
    named = as_text(inputs.get("repository"))
    is_checkout = as_text(as_table(step).get("uses")).startswith("actions/checkout@")
    return is_checkout and bool(named) and "github." not in named and "path" not in inputs


def _services(job: Mapping[str, Any], scope: StepScope) -> Iterator[CiCommand]:
    for service in map(as_table, as_table(job, "services").values()):
        image = scope.text(service.get("image"))
        env = {key: scope.text(value) for key, value in as_table(service, "env").items()}
        if found := database_service(image, env, [*map(scope.text, as_list(service.get("ports")))]):
            yield from map(scope.call.running, found, (Role.SETUP, Role.SERVICE))
        elif image:
            yield scope.call.running(f"service {image}").left_out("Tenet can't run this service")


def _on_localhost(command: CiCommand, hosts: list[str]) -> CiCommand:
    """A job in a container reaches a service by its name."""
    for host in map(re.escape, hosts):
        in_url = rf"(?:(?<=@)|(?<=//)){host}(?=:\d|/|$)"
        command = command.with_env(
            {
                key: re.sub(rf"^{host}$" if "HOST" in key else in_url, "localhost", value)
                for key, value in command.env.items()
            }
        )
    return command


def _needing_secrets(command: CiCommand, step: Mapping[str, Any]) -> CiCommand:
    """GITHUB_TOKEN and coverage tokens are often set for a whole step that works without them."""
    secret = re.search(
        r"secrets\.(?!GITHUB_TOKEN|CODECOV|COVERALLS)(\w+)", to_text(step.get("env"))
    )
    return (
        command.left_out(f"it needs the secret {secret[1]}")
        if secret and not command.why
        else command
    )


def _way_up(folder: str) -> str:
    return "/".join(".." for part in folder.split("/") if part not in ("", ".")) or "."
