"""What cli-speed, telemetry-rl and onboarding-success share: running a project's commands."""
