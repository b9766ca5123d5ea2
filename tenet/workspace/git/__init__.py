"""Tenet's mirror of a repository, and its commits as overlay layers."""
