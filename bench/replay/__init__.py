"""Commits that maintainers merged, and a faulty twin of each, as the round of a build agent."""
