"""The GitHub App: `triggers` turn events into queued work, and `runs` carries it out."""
