"""Runs in a developer's checkout, with no Redis and no GitHub App."""
