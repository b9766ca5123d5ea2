"""The names that `[eval] builtin` takes, and where each one lives."""

from ..text import resource

BUILTINS = {
    "test-coverage": "tenet.eval.test_coverage.builtin:Coverage",
    "code-quality": "tenet.eval.code_quality.builtin:Quality",
    "cli-speed": "tenet.eval.cli_speed.builtin:Speed",
    "telemetry-rl": "tenet.eval.telemetry_rl.builtin:Telemetry",
    "onboarding-success": "tenet.eval.onboarding_success.builtin:Onboarding",
    "checks": "tenet.run.build.builtin:ChecksBuiltin",
}
OFFERED = tuple(name for name in BUILTINS if name != "checks")  # by `tenet init`
# Where telemetry-rl looks for a log that git ignores.
USAGE_LOGS = [
    f"{folder}{name}.jsonl"
    for folder in (".tenet/", "", "logs/", "telemetry/", "data/")
    for name in ("usage", "telemetry")
]


def builtin_defaults(name: str) -> bytes:
    """The built-in's own agent file, whose values the repository's files override."""
    file = resource("eval") / name.replace("-", "_") / "agent.toml"
    return file.read_bytes() if name in BUILTINS and file.exists() else b""
