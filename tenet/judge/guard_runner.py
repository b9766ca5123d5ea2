"""One run of a guard: as one command, or step by step where it is red on the base."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..languages.results import Case, Status
from ..languages.suites import run_suite
from ..text import clip
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session
from .findings import CheckerFinding
from .guard_steps import GuardStep
from .pipes import PipeWatch, broken_stage
from .regression import GuardRun

OUTPUT_KEPT = 6000


@dataclass(frozen=True)
class GuardRunner:
    session: Session
    seconds: float
    base: GuardRun | None  # unless this is the base's first run

    def whole(self, command: str) -> GuardRun:
        return self._run(command)[0]

    def stepwise(self, steps: list[GuardStep]) -> GuardRun:
        """Goes on after a step whose failure is explained, by its findings or by its tests."""
        runs = list[GuardRun]()
        for step in steps:
            runs.append(run := self._step(step))
            if run.failure and not (run.tests or run.found_no_tests):
                if any(earlier.failure for earlier in runs[:-1]):  # which would excuse this one
                    stop = CheckerFinding(
                        path="", message=step.line, text=f"{step.line} {run.failure}"
                    )
                    runs.append(runs.pop().replace(findings=(stop,)))
                break
        return _merged(runs)

    def _step(self, step: GuardStep) -> GuardRun:
        run, output = self._run(step.command)
        status = output.status or 0
        # A higher status than for the base's findings means that the tool gave up part of the way.
        gave_up = self.base and 0 < self.base.red_steps.get(step.command, 0) < status
        if run.tests or gave_up or not (found := step.findings(output, self.session.sandbox.work)):
            return run
        return run.replace(
            failure="", output="", findings=tuple(found), red_steps={step.command: status}
        )

    def _run(self, command: str) -> tuple[GuardRun, Output]:
        pipes = PipeWatch.start(self.session)
        output, cases = run_suite(pipes.command(command), self.session, self.seconds)
        stages = pipes.stages(output)
        run = GuardRun(
            failure=output.failure or broken_stage(self.base.stages if self.base else {}, stages),
            stages=stages,
            tests={name: case.status for name, case in cases.items()},
            files={name: case.file for name, case in cases.items() if case.file},
            errors=_errors(cases),
            output=clip(output.text, OUTPUT_KEPT),
            seconds=output.seconds,
        )
        return run, output


def _merged(runs: list[GuardRun]) -> GuardRun:
    tests, files = dict[str, Status](), dict[str, str]()
    for number, run in enumerate(runs, 1):
        for name, status in run.tests.items():
            unique = f"{name} ({number})" if name in tests else name  # a suite may be run twice
            tests[unique] = status
            files |= {unique: run.files[name]} if name in run.files else {}
    return GuardRun(
        failure=next((run.failure for run in reversed(runs) if run.failure), ""),
        stages={name: count for run in runs for name, count in run.stages.items()},
        tests=tests,
        files=files,
        errors="\n".join(run.errors for run in runs if run.errors),
        output=clip("\n".join(run.output for run in runs if run.output), OUTPUT_KEPT),
        seconds=sum(run.seconds for run in runs),
        findings=tuple(finding for run in runs for finding in run.findings),
        stepwise=True,
        red_steps={step: status for run in runs for step, status in run.red_steps.items()},
    )


def _errors(cases: Mapping[str, Case]) -> str:
    """Each different error once: a missing dependency fails every file alike."""
    names = {case.detail.strip(): name for name, case in reversed([*cases.items()]) if case.detail}
    return "\n".join(f"{name}: {clip(error, 600)}" for error, name in list(names.items())[-3:])
