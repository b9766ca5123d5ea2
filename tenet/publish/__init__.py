"""Changing and measuring a pull request on request: `revise`, `drop`, `rebase` and `score`."""
