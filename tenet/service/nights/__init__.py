"""Nights in the service: their schedules and their backlog."""
