"""The nightly loop: plan the agents' rounds, run them, build the backlog, and learn."""
