"""Trying on the base how a project is installed, built, tested, linted and formatted."""
