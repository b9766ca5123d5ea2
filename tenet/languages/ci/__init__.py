"""Reads how a project checks its pull requests. Nothing here runs anything."""
